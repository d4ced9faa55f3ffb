"""Against the real library."""

import collections
import copy
import pickle
import re
import warnings

import numpy as np
import pytest

import president_env as pe
from president_env.options import make_rules
from tests.helpers import slow
from tests.witness import Fickle

pyspiel = pytest.importorskip("pyspiel")
from open_spiel.python import policy  # noqa: E402
from open_spiel.python.algorithms import (  # noqa: E402
    exploitability,
    generate_playthrough,
    get_all_states,
    ismcts,
    mcts,
    mmd_dilated,
)

from president_env.envs import openspiel  # noqa: E402

PRESET_NAMES = "classic", "drinking", "daihinmin"
THREE = pe.Rules(players=3, ranks=2, exchange=(0, 0), max_hands=1)
TABLES = {
    "small": make_rules("small"),
    "three with odd cards": THREE,
    "jokers": make_rules("small", jokers=2, ranks=2, hand_size=2),
    "suits": make_rules("small", equal_rank="higher_suit", ranks=2, hand_size=2),
}
# A deck of 3s, 4s and the joker still has sequences, below the 3.
DAIHINMIN = make_rules("daihinmin", players=2, ranks=2, exchange=(0, 0), max_hands=1, points=(1,))


@pytest.mark.parametrize("rules", [*TABLES.values(), *PRESET_NAMES], ids=[*TABLES, *PRESET_NAMES])
def test_random_sim_test(rules):
    pyspiel.random_sim_test(pe.openspiel_game(rules), num_sims=3, serialize=True, verbose=False)


def test_a_game_loads_by_name_and_its_states_pickle():
    game = pe.openspiel_game(players=3, exchange=(1, 0), points=(1,))
    assert pyspiel.load_game(str(game)).rules == game.rules
    state = game.new_initial_state()
    while state.is_chance_node() or state.current_player() == 0:
        state.apply_action(state.legal_actions()[0])
    assert (
        pickle.loads(pickle.dumps(state)).information_state_string()
        == state.information_state_string()
    )
    assert state.action_to_string(state.legal_actions()[-1]) == "pass"


@pytest.mark.parametrize("rules", TABLES.values(), ids=TABLES)
@pytest.mark.slow
def test_strings_and_tensors_tell_the_same_information_sets_apart(rules):
    states = get_all_states.get_all_states(
        pe.openspiel_game(rules), include_terminals=False
    ).values()
    told = {
        (s.information_state_string(), bytes(np.int8(s.information_state_tensor()))) for s in states
    }
    assert len(told) == len(dict(told)) == len({tensor for _, tensor in told})
    assert len(told) == pe.exploitability("random", rules).information_sets


@pytest.mark.parametrize(
    "agent", [*slow("random", "tips"), Fickle()], ids=["random", "tips", "history"]
)
@pytest.mark.parametrize("rules", [TABLES["small"], *slow(*[*TABLES.values()][1:])], ids=TABLES)
def test_our_nash_conv_is_openspiels(rules, agent):
    game, ours = pe.openspiel_game(rules), pe.exploitability(agent, rules)
    table = pe.openspiel_policy(agent, game).to_tabular()
    theirs = exploitability.nash_conv(game, table, return_only_nash_conv=False)
    assert ours.nash_conv == pytest.approx(theirs.nash_conv, abs=1e-7)
    assert np.subtract(ours.best_responses, ours.values) == pytest.approx(
        theirs.player_improvements, abs=1e-7
    )


@pytest.mark.slow
def test_cfr_approaches_the_equilibrium_and_its_policy_sits_in_the_arena():
    game = pe.openspiel_game("small")
    solver, found = pyspiel.CFRPlusSolver(game), []
    for iterations in (3, 37):
        for _ in range(iterations):
            solver.evaluate_and_update_policy()
        agent = pe.openspiel_agent(solver.tabular_average_policy(), game)
        found.append(pe.exploitability(agent))
    assert found[1].nash_conv == pytest.approx(pyspiel.nash_conv(game, solver.average_policy()))
    assert found[1].nash_conv < 0.005 < 0.05 < found[0].nash_conv
    assert found[1].values[0] == pytest.approx(0.547398, abs=0.005)
    assert pe.run_arena([agent, "random"], "small", 400).agents[0].win_rate_ci[0] > 0.55


@pytest.mark.parametrize("rules", TABLES.values(), ids=TABLES)
def test_an_agent_is_the_same_after_a_round_trip(rules):
    game = pe.openspiel_game(rules)
    back = pe.openspiel_agent(pe.openspiel_policy(Fickle(), game), game)
    assert pe.exploitability(back, rules).values == pytest.approx(
        pe.exploitability(Fickle(), rules).values
    )


def test_a_policy_refuses_a_later_hand():
    game = pe.openspiel_game("classic")
    with pytest.raises(pe.PresidentError, match="max_hands=1"):
        pe.run_arena(
            [pe.openspiel_agent(policy.UniformRandomPolicy(game), game), "tips"], matches=1
        )


def test_resampling_keeps_what_a_player_knows_and_deals_the_rest_anew():
    state, sampler = (
        pe.openspiel_game(THREE).new_initial_state(),
        pyspiel.UniformProbabilitySampler(0, 0, 1),
    )
    while state.is_chance_node() or state.current_player() == 0:
        state.apply_action(state.legal_actions()[0])
    worlds = [state.resample_from_infostate(1, sampler) for _ in range(50)]
    assert {world.information_state_string(1) for world in worlds} == {
        state.information_state_string(1)
    }
    assert len(collections.Counter(map(str, worlds))) > 1


@pytest.mark.slow
def test_ismcts_plays_a_classic_hand():
    game, rng = pe.openspiel_game("classic"), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 6, random_state=rng)
    state = game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            actions, odds = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choice(actions, p=odds))
        else:
            state.apply_action(bot.step(state))
    assert sorted(state.returns()) == [0, 0, 1, 2]


def test_what_a_state_hands_out_is_the_callers_own():
    game = pe.openspiel_game("small")

    def play_and_spoil():
        state, told = game.new_initial_state(), []
        while True:
            told.append(str(lists := (state.returns(), state.chance_outcomes())))
            for one in lists:
                one.clear()
            if state.is_terminal():
                return told
            state.apply_action(state.legal_actions()[0])

    assert play_and_spoil() == play_and_spoil()


def test_few_positions_keep_their_engines_and_the_others_make_theirs_again(monkeypatch):
    monkeypatch.setattr(openspiel, "ENGINES", 2)
    monkeypatch.setattr(openspiel, "_with_engines", collections.deque())
    state, states, tensors = pe.openspiel_game(THREE).new_initial_state(), [], []
    while not state.is_terminal():
        states.append(state := state.child(state.legal_actions()[0]))
        tensors.append(state.observation_tensor(0))
    assert sum(state.node._engine is not None for state in states) == 2
    assert [state.observation_tensor(0) for state in states] == tensors


@pytest.mark.slow
def test_a_game_and_its_agent_travel_to_other_processes(small_blocks):
    game = pe.openspiel_game("small", zero_sum=True)
    for other in (copy.deepcopy(game), pickle.loads(pickle.dumps(game))):
        assert (str(other), other.new_initial_state().is_chance_node()) == (str(game), True)
    agents = [pe.openspiel_agent(policy.UniformRandomPolicy(game), game), "tips"]
    with warnings.catch_warnings(action="error"):
        assert pe.run_arena(agents, "small", 32, jobs=2) == pe.run_arena(agents, "small", 32)
    with pytest.raises(pe.PresidentError, match="made for 'small'"):
        pe.run_arena(agents, "small", 4, forbidden_finish=False)


def test_a_playthrough_has_public_and_private_observations():
    text = generate_playthrough.playthrough(str(pe.openspiel_game("small")), None, seed=0)
    public = re.findall(r'PublicObservationString\(\) = "(.*)"', text)
    assert re.fullmatch(r"the table of \[3, 3\]:  \|( \w+)+", public[-1])
    assert re.search(r'PrivateObservationString\(1\) = "player 1: [345]{3}"', text)
    assert "player 2" not in text


def test_a_finished_deal_names_no_further_player():
    state = pe.openspiel_game("small").new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    assert state.action_to_string(pyspiel.PlayerId.CHANCE, 1) == "chance outcome 1"


def test_an_algorithm_for_zero_sum_games_runs_and_our_agents_are_measured_alike():
    rules = make_rules("small", ranks=2, hand_size=2)
    game = pe.openspiel_game(rules, zero_sum=True)
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)
    theirs = exploitability.nash_conv(game, pe.openspiel_policy("random", game))
    assert theirs == pytest.approx(pe.exploitability("random", rules).nash_conv)
    solver = mmd_dilated.MMDDilatedEnt(game, alpha=0.01, stepsize=1.0)
    for _ in range(100):
        solver.update_sequences()
    solved = pe.openspiel_agent(solver.get_policies(), game)
    assert pe.exploitability(solved, rules).nash_conv < theirs / 4


def dealt(game, seed):
    state, rng = game.new_initial_state(), np.random.default_rng(seed)
    while state.is_chance_node():
        outcomes, chances = zip(*state.chance_outcomes(), strict=True)
        state.apply_action(rng.choice(outcomes, p=chances))
    return state


def test_a_stalemate_pays_what_its_lots_are_worth():
    state = dealt(pe.openspiel_game(DAIHINMIN), 0)
    for _ in range(20):
        state.apply_action(195)
    assert (state.is_terminal(), state.returns()) == (True, [0.5, 0.5])


def test_an_information_state_tells_what_a_joker_was_declared_as():
    game = pe.openspiel_game(DAIHINMIN)
    state = next(s for seed in range(20) if 211 in (s := dealt(game, seed)).legal_actions())
    after = [state.child(action) for action in state.legal_actions()]
    assert len({tuple(s.information_state_tensor(1)) for s in after}) == len(after) > 12
    assert "3D" in state.information_state_string(0)


def test_agents_cross_over_at_daihinmin():
    game = pe.openspiel_game("daihinmin")
    agent = pe.openspiel_agent(pe.openspiel_policy("tips", game), game)
    engine, tips = pe.Engine(1, game.rules, 0, history=True), pe.make_agent("tips", game.rules)
    other = engine[0]
    assert np.array_equal(engine.play([agent], [0] * 5)[0], other.play([tips], [0] * 5)[0])
