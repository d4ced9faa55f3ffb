import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from president_env.agents.registry import fingerprint
from president_env.agents.search import match_chances, styles
from president_env.agents.search.determinized import DeterminizedSearch, Estimates
from president_env.agents.search.expert import plays_for_points
from president_env.agents.search.match_chances import MatchChances, PointsToCome
from president_env.agents.search.policies import Tempering
from president_env.agents.seating import Seating
from president_env.engine.game import match_of
from president_env.inference.beliefs import believed_worlds
from tests.helpers import play, some_looks, table
from tests.strategies import rule_sets, seeds


def look(env):
    return [array[None] for array in env.observe(env.agent_selection).values()]


@settings(max_examples=5)
@given(rule_sets, seeds)
def test_the_expert_plays_any_table_and_repeats_from_a_seed(rules, seed):
    agent = pe.make_agent("expert[budget=1000]", rules, seed)
    observations, masks = some_looks(
        rules, every=25, games=2, turns=80, seed=seed, version=agent.version
    )
    actions, values = agent.act(observations, masks), agent.values(observations, masks)
    agent.seed(seed)
    assert np.array_equal(actions, agent.act(observations, masks))
    assert masks[np.arange(len(masks)), actions].all()
    assert np.array_equal(np.isfinite(values), masks)
    most = max(rules.points) if plays_for_points(rules) else 1
    assert -0.2 * most <= np.nanmin(values) <= np.nanmax(values) <= 1.2 * most


def test_the_experts_values_are_the_chance_of_the_match():
    env = table("3 2", "K", "A", "Q", scores=[9, 9, 9, 9])
    values = pe.make_agent("expert", seed=0).values(*look(env))[0]
    assert values[env.game.action("2")] == pytest.approx(1)
    assert values[env.game.action("3")] < 0.01


class Passer(pe.Policy):
    """It passes whenever it may, and notes the ranks that it is ever shown in its own hand."""

    def __init__(self):
        self.ranks = set()

    def evaluate_moves(self, observations, legal):
        self.ranks |= set((observations[:, :52].nonzero()[1] // 4).tolist())
        return np.where(legal < 0, -np.inf, 1000.0 * (legal == 52)), None


@pytest.mark.parametrize("with_context", [False, True])
def test_others_plays_the_other_seats_and_the_policy_the_experts_own(with_context):
    engine = pe.Engine(1, history=True)
    deal = ["3C 3D 4C 5C", "KC KD", "AC AD", "QC QD"]
    engine.reset(0, {"deals": [deal], "scores": [9] * 4, "leader": 0})
    context = pe.Context([0], [True], engine.history) if with_context else None
    given = engine.observe(), engine.action_mask(), context
    policy, others = Passer(), Passer()
    expert = pe.make_agent("expert", seed=0, policy=policy, others=others, budget=2000)
    expert.leaf_value = lambda places, *_: places[:, 0] == 0
    assert expert.values(*given)[0, 0] > 0.7
    assert (policy.ranks, others.ranks) == ({0, 1, 2}, {9, 10, 11})
    assert pe.make_agent("expert[budget=2000]", seed=0).values(*given)[0, 0] < 0.3


def test_others_needs_logits_and_tells_experts_apart():
    with pytest.raises(pe.PresidentError, match="`others` needs a `probabilities`"):
        pe.make_agent("expert[others=tips]")
    plain, modelling = (fingerprint(pe.make_agent(f"expert{x}")) for x in ("", "[Others = novice]"))
    assert modelling.pop("others")
    assert modelling == plain


def test_the_expert_sees_no_hidden_card():
    found = []
    for others in (("5 6 K", "7 8 A", "9 T 2"), ("5 T 2", "7 6 K", "9 8 A")):
        env = table("3 4 J Q", *others)
        play(env, "3, 5, 7, 9")
        found.append(pe.make_agent("expert[budget=2000]", seed=1).values(*look(env)))
    assert np.array_equal(*found, equal_nan=True)


def test_match_chances_in_a_game_whose_future_is_certain():
    rules = pe.Rules(players=3, opening="draw", exchange=(0, 0), points=(1,), target=2, hand_size=1)
    chances = MatchChances(rules, pe.make_agent("greedy[temperature=0]", rules), "numpy")
    scores, places = (
        np.array([[1, 0, 0], [1, 1, 0], [2, 1, 1]]),
        np.array([[0, 1, 2], [1, 0, 2], [0, 2, 1]]),
    )
    # With one card each the President leads, and so wins every later hand.
    assert chances(places, scores, np.zeros(3, int)).tolist() == [1, 0, 1]
    assert chances(places, scores, np.ones(3, int)).tolist() == [1, 0.5, 1]
    tied = places[:1], np.array([[2, 2, 0]]), np.zeros(1, int)
    assert chances(*tied).tolist() == [1], "a tie at the target plays on"


def test_points_to_come_count_the_title_for_as_long_as_the_match_lasts(monkeypatch):
    # The President stays, and the two others change places after every hand.
    monkeypatch.setattr(match_chances, "_observed_shuffles", lambda *_: np.array([[0, 2, 1]]))
    worth = PointsToCome(pe.Rules(players=3, points=(2, 1, 0)), None, "numpy")
    places = np.arange(3)[:, None]
    last_hand, two_hands, no_limit = (worth(places, None, np.full(3, left)) for left in (1, 2, 0))
    assert last_hand == pytest.approx([1, 0, -1])
    assert two_hands == pytest.approx(np.array([2, -1, -1]) / 3**0.5), "4, 1 and 1 points in all"
    assert no_limit == pytest.approx(two_hands, abs=0.05)


def test_a_folder_does_not_hide_a_built_in_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "expert").mkdir()
    pe.save_agent("expert", [(np.zeros((53, 270)), np.arange(53))])
    assert [hasattr(pe.make_agent(name), "budget") for name in ("expert", "./expert")] == [1, 0]


@pytest.mark.slow
@settings(max_examples=8)
@given(rule_sets, seeds)
def test_with_history_it_plays_any_table(rules, seed):
    network = pe.make_agent("expert", rules).policy
    engine = pe.Engine(6, rules, seed, history=True, skip_forced=True, version=network.version)
    agent, games = pe.make_agent("expert[budget=1000]", rules, seed), np.arange(6)
    for turn in range(61):
        looks = engine.observe(), engine.action_mask()
        if turn % 20:
            engine.step(network.act(*looks))
            continue
        actions = agent.act(*looks, pe.Context(games, games >= 0, engine.history))
        assert looks[1][games, actions].all()
        engine.step(actions)


def late_in_a_hand(others, size):
    """Games in which nobody is out, half of the cards are played, and champion 0 is to act."""
    engine = pe.Engine(size, seed=3, history=True, skip_forced=True, autoreset=False, max_hands=1)
    champion, others = pe.make_agent("champion"), pe.make_agent(others)
    while True:
        cards = engine.hands().sum(axis=2)
        ready = (cards.sum(axis=1) <= 26) & (engine.player == 0)
        if not len(games := (~ready & cards.all(axis=1)).nonzero()[0]):
            return engine[cards.all(axis=1)]
        looks, ours = (
            (engine.observe(None, games), engine.action_mask(games)),
            engine.player[games] == 0,
        )
        engine.step(np.where(ours, champion.act(*looks), others.act(*looks)), games)


def act_with_history(engine, agent=None):
    agent = agent or pe.make_agent("expert[budget=4000]", engine.rules, 0)
    games = np.arange(engine.num_games)
    context = pe.Context(games, games >= 0, engine.history)
    return agent.act(engine.observe(), engine.action_mask(), context)


@pytest.mark.slow
def test_its_moves_win_hands_that_the_champions_own_lose():
    engine, champion = late_in_a_hand("champion", 1200), pe.make_agent("champion")

    def wins(actions):
        copy = engine[:]
        copy.step(actions)
        while len(games := (~copy.finished()).nonzero()[0]):
            copy.step(champion.act(copy.observe(None, games), copy.action_mask(games)), games)
        return copy.scores()[:, 0] == 2

    ours = wins(act_with_history(engine))
    theirs = wins(champion.act(engine.observe(), engine.action_mask()))
    assert (ours & ~theirs).sum() > 3 + 2 * (theirs & ~ours).sum()


def test_its_moves_do_not_depend_on_the_back_end():
    engine, states = late_in_a_hand("champion", 30), []
    for backend in ("auto", "numpy"):
        agent = pe.make_agent("expert[budget=1000]", engine.rules, 0, backend=backend)
        actions = act_with_history(engine, agent)
        states.append([actions, agent.values(engine.observe(), engine.action_mask())])
    np.testing.assert_equal(*states)


@pytest.mark.slow
def test_it_learns_each_players_style_and_follows_them_from_seat_to_seat():
    rules = pe.Rules(reseat=True, max_hands=6, target=99)
    engine = pe.Engine(2, rules, 0, history=True, autoreset=False)
    expert = pe.make_agent("expert[budget=1500]", rules, 0)
    with pytest.warns(UserWarning, match="trained for"):
        champion = pe.make_agent("champion", rules)
    while len(games := (~engine.finished()).nonzero()[0]):
        engine.play([expert, champion, pe.make_agent("greedy", rules)], [0, 1, 2, 1], games)
    logs = sum(found.earlier + found.latest for found in expert.evidence.values())
    assert len(expert.evidence) == 2
    assert logs[[1, 3]].argmax(axis=1).max() <= 1
    assert logs[2].argmax() >= 3


def test_evidence_counts_once_a_hand_and_speaks_for_the_whole_table():
    memory, key, seats = {}, np.array([7]), np.array([[2, 0, 1]])

    def weigh(events, likelihoods):
        found = styles.Styles(memory, key, seats, np.array([events]))
        posteriors = found.priors * [np.ones(5), likelihoods, np.ones(5)]
        found.note(np.array([0]), posteriors / posteriors.sum(axis=2, keepdims=True))
        return found.priors[0]

    fresh, sure = weigh(5, [9, 1, 1, 1, 1]), [9, 1, 1, 1, 1]
    assert fresh == pytest.approx(np.tile(styles.PRIOR, (3, 1)), abs=0.002)
    same_hand = weigh(9, sure)
    assert same_hand[1] == pytest.approx(fresh[1], abs=1e-4), "its moves are weighed anew"
    assert same_hand[2, 0] == pytest.approx(0.9 * 2.7 / 3.4 + 0.1 * 0.3, abs=0.01)
    assert weigh(3, sure)[1, 0] == pytest.approx(2.7 / 3.4, abs=0.01)
    assert memory[7].earlier.argmax() == 0, "player 0 sat in seat 1"


def test_rollouts_draw_moves_at_each_seats_temperature_and_copies_share_their_luck():
    engine, champion = pe.Engine(1), pe.make_agent("champion")
    engine.reset(4, {"leader": 1})
    engine, games, rng = engine[np.zeros(4000, int)], np.arange(4000), np.random.default_rng(0)
    tempering = Tempering.drawn(np.tile(np.eye(5)[3], (4000, 4, 1)), rng)
    seating = Seating(engine, [(champion, "")])
    moves = [tempering.take(games).moves(seating, games, 0 * games) for _ in range(2)]
    expected = champion.probabilities(engine[0].observe(), engine[0].action_mask())[0] ** (1 / 4)
    assert np.array_equal(*moves)
    assert expected.max() < 0.9 * expected.sum()
    assert np.bincount(moves[0], minlength=53) / 4000 == pytest.approx(
        expected / expected.sum(), abs=0.03
    )


def test_with_a_context_its_values_are_nearer_to_what_happens():
    engine, champion = late_in_a_hand("champion", 150), pe.make_agent("champion")
    looks, games = (engine.observe(), engine.action_mask()), np.arange(engine.num_games)
    context = pe.Context(games, games >= 0, engine.history)
    expert, own = pe.make_agent("expert[budget=4000]", engine.rules, 0), champion.act(*looks)
    values = [expert.values(*looks, *given)[games, own] for given in ([], [context])]
    engine.play([champion], [0, 0, 0, 0])
    without, with_context = (np.square(v - (engine.scores()[:, 0] == 2)).mean() for v in values)
    assert with_context < without


def test_believed_worlds_hold_what_the_network_believes():
    beliefs = np.zeros((1, 2, 14, 5))
    beliefs[..., 0] = 1
    beliefs[0, :, [1, 2], :2] = [[[0.1, 0.9], [0.9, 0.1]], [[0.9, 0.1], [0.1, 0.9]]]
    env = table("3", "4", "5")
    dealt = pe.sample_worlds(look(env)[0], 200, env.rules, 0)
    worlds = believed_worlds(dealt, beliefs, np.array([2]), np.random.default_rng(0))
    holds_the_4 = worlds.engine.hands()[:, 1, 4:8].sum(axis=1)
    weights = worlds.first(np.array([0]), worlds.counts)[0][0]
    assert weights @ holds_the_4 == pytest.approx(0.9, abs=0.02)


def test_values_go_by_the_true_scores_or_refuse():
    env = table("2", "K 3", "A 3", "Q 3", scores=[199, 150, 150, 150], target=200)
    engine, expert = match_of(env.game).engine, pe.make_agent("expert[budget=1000]", env.rules, 0)
    newer = pe.make_agent("expert[budget=1000]", env.rules, 0, version=1)
    assert np.nanmax(newer.values(engine.observe(version=1), engine.action_mask(version=1))) == 1
    assert np.nanmax(expert.values(*look(env), scores=engine.scores())) == 1
    with pytest.raises(pe.PresidentError, match="true scores="):
        expert.values(*look(env))


def test_a_long_match_is_simulated_to_its_end():
    rules = pe.Rules(
        players=3, opening="draw", exchange=(0, 0), points=(1,), target=99, hand_size=1
    )
    chances = MatchChances(rules, pe.make_agent("greedy[temperature=0]", rules), "numpy")
    # The President wins every hand, and so overtakes a lead of 60 points.
    assert chances(np.array([[0, 1, 2]]), np.array([[1, 61, 0]]), np.array([0])) == 1


@pytest.mark.parametrize(("regret", "overrules"), [(0.0, True), (8.0, False)])
def test_a_move_that_the_policy_dislikes_needs_a_wider_margin(regret, overrules, monkeypatch):
    """The second move gains 1.4 standard errors: more than 1, and less than 1 + 8 / 10."""

    class Prefers(pe.Policy):
        def evaluate_moves(self, observations, legal):
            return -(regret + 1e-3) * np.arange(legal.shape[1]) + 0 * legal, None

    env = table("3 K", "4", "A")
    found = Estimates(*np.full((2, 1, 53), np.nan))
    found.values[0, [0, 40]], found.errors[0, [0, 40]] = (0, 0.14), (0, 0.1)
    monkeypatch.setattr(DeterminizedSearch, "estimates", lambda *_: found)
    expert = pe.make_agent("expert", env.rules, 0, policy=Prefers(), leaf_value=len)
    assert expert.act(*look(env)).tolist() == [40 * overrules]
