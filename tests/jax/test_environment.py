"""The JAX back end, in an ordinary 32-bit program and against the real libraries."""

import copy
import functools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import president_env as pe
from president_env.encoding.lists import random_listed
from president_env.options import PRESETS, make_rules
from tests.helpers import ROOT, SAMPLES, slow, some_looks
from tests.strategies import rule_sets, seeds

jax = pytest.importorskip("jax")
import jax.numpy as jnp  # noqa: E402

import president_env.jax as pj  # noqa: E402

EVERYTHING = pe.Rules(
    players=3,
    jokers=2,
    decrees=True,
    eights_clear=True,
    jack_back=True,
    forbidden_finish=True,
    equal_rank="any",
    ranks=9,
    target=4,
)
SMALL = functools.cache(lambda: pj.make("small"))
WITH_AUTORESET = functools.cache(lambda: pj.make("small", autoreset=True))
KEYS = jax.random.split(jax.random.PRNGKey(0), 16)


def check_against_engine(rules, seed, turns=250, passive=False, **how):
    engine, env = pe.Engine(8, rules, seed, "numpy", **how), pj.make(rules, autoreset=True, **how)
    state, rng = (
        jax.vmap(env.init_from_seed, (None, 0))(seed, jnp.arange(8)),
        np.random.default_rng(0),
    )
    step, matches = jax.jit(jax.vmap(env.step)), 0
    for turn in range(turns):
        assert np.array_equal(state.observation, engine.observe())
        assert np.array_equal(state.legal_action_mask, engine.action_mask())
        assert np.array_equal(state.current_player, engine.player)
        if how.get("history") and turn % 20 == 0:
            assert np.array_equal(jax.vmap(env.history, (0, None))(state, 1), engine.history(1))
        actions = random_listed(engine.legal_actions(), rng).clip(0)
        if passive and turn % 80 > 55:
            actions[engine.action_mask()[:, 195] == 1] = 195
        (rewards, done), state = engine.step(actions), step(state, actions)
        assert np.array_equal(state.rewards, rewards)
        assert np.array_equal(state.terminated, done)
        assert np.array_equal(state.hand_ended, engine.outcome.hand_ended)
        matches += done.sum()
    assert np.array_equal(jax.vmap(env.observe, (0, None))(state, 1), engine.observe(1))
    return matches


# Each example compiles for most of a minute. PRESIDENT_JAX_EXAMPLES asks for more, and
# none is shrunk.
@pytest.mark.slow
@settings(
    max_examples=int(os.environ.get("PRESIDENT_JAX_EXAMPLES", "2")),
    phases=[Phase.explicit, Phase.generate],
)
@given(rule_sets, seeds, st.sampled_from(["points", "place", "win"]))
@example(EVERYTHING, 2**70, "win")
def test_a_seed_gives_the_engines_matches_bit_for_bit(rules, seed, reward):
    check_against_engine(rules, seed, reward=reward, sip_cost=0.1)


@pytest.mark.slow
def test_so_it_does_with_suits_history_and_forced_turns_skipped():
    rules = pe.Rules(players=2, equal_rank="higher_suit", ranks=4, target=3)
    assert check_against_engine(rules, 5, 100, skip_forced=True, history=True, version=1) > 8


def test_under_jit_vmap_and_scan_a_finished_match_stays_finished():
    env = SMALL()

    def turn(state, _):
        state = env.step(state, state.legal_action_mask.argmax())
        return state, (state.rewards, state.terminated, state.illegal_action)

    def match(key):
        return jax.lax.scan(turn, env.init(key), length=14)

    last, (rewards, over, illegal) = jax.jit(jax.vmap(jax.vmap(match)))(KEYS.reshape(4, 4, 2))
    assert (rewards.sum(axis=(2, 3)) == 1).all()
    assert (np.diff(over.astype(int)) >= 0).all()
    assert (over[..., -2:].all(), last.legal_action_mask.all(), illegal.any()) == (
        True,
        True,
        False,
    )
    assert not jax.config.jax_enable_x64
    assert max(leaf.dtype.itemsize for leaf in jax.tree.leaves(last)) == 4


@pytest.mark.slow
def test_an_illegal_action_moves_nothing_and_says_so():
    env = SMALL()
    state = env.init(jax.random.key(3))
    for action in (52, 51, -1, 53, 2**30):
        after = env.step(state, action)
        assert (after.illegal_action, after.terminated, after.rewards.any()) == (True, False, False)
        assert np.array_equal(after.observation, state.observation)
    with pytest.raises(pe.PresidentError, match="For a batch"):
        env.step(state, jnp.zeros(3, int))


@pytest.mark.slow
def test_pgxs_auto_reset():
    env, auto_reset = SMALL(), pytest.importorskip("pgx.experimental").auto_reset
    step, state, paid = (
        jax.jit(jax.vmap(auto_reset(env.step, env.init))),
        jax.vmap(env.init)(KEYS),
        0,
    )
    for turn in range(40):
        keys = jax.random.split(jax.random.PRNGKey(turn), 16)
        state = step(state, state.legal_action_mask.argmax(axis=1), keys)
        assert np.array_equal(state.rewards.sum(axis=1), state.terminated)
        assert np.array_equal(state.hand_ended, state.terminated)
        paid += state.terminated
    assert paid.min() >= 3


@pytest.mark.slow
def test_a_search_by_mctx_beats_random_play():
    env, mctx = SMALL(), pytest.importorskip("mctx")

    def prior(state):
        return jnp.where(state.legal_action_mask, 0, -1e9)

    def expand(_, key, action, state):
        after, rows = jax.vmap(env.step)(state, action), jnp.arange(len(action))
        reward = 2 * after.rewards[rows, state.current_player] - after.rewards.sum(axis=1)
        discount = (
            jnp.where(after.current_player == state.current_player, 1.0, -1.0) * ~after.terminated
        )
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=prior(after), value=0 * reward
        ), after

    def turn(state, key):
        root = mctx.RootFnOutput(prior_logits=prior(state), value=jnp.zeros(256), embedding=state)
        found = mctx.gumbel_muzero_policy(
            None, key, root, expand, 64, ~state.legal_action_mask, gumbel_scale=0.0
        )
        actions = jnp.where(
            state.current_player == 0, found.action, jax.random.categorical(key, prior(state))
        )
        state = jax.vmap(env.step)(state, actions)
        return state, (state.rewards[:, 0], state.illegal_action)

    first = jax.vmap(env.init)(jax.random.split(KEYS[0], 256))
    _, (won, illegal) = jax.lax.scan(turn, first, KEYS[:12])
    assert not illegal.any()
    assert won.sum() / 256 > 0.6  # par is 0.5, give or take 0.03


@pytest.mark.parametrize(
    ("agent", "rules", "version"),
    [
        ("champion", PRESETS["drinking"], 1),
        pytest.param("generalist", EVERYTHING, 1, marks=pytest.mark.slow),
        pytest.param("champion", PRESETS["daihinmin"], 2, marks=pytest.mark.slow),
        (ROOT / "tests/samples/checkpoint-1.safetensors", PRESETS["classic"], 0),
    ],
    ids=["champion", "generalist", "move scorer", "format 1"],
)
def test_a_checkpoint_has_the_same_probabilities_as_a_jax_function(agent, rules, version):
    looks = some_looks(rules, games=8, turns=200, version=version)
    logits = jax.jit(jax.vmap(pj.load_agent(agent, rules, version=version)))(*looks)
    expected = pe.make_agent(agent, rules, version=version).probabilities(*looks)
    assert np.asarray(jax.nn.softmax(logits)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_the_trainer_learns_on_two_devices_and_writes_a_checkpoint(tmp_path):
    out = tmp_path / "policy.safetensors"
    command = [sys.executable, ROOT / "train/jax_self_play.py", "--rules", "small", "--out", out]
    command += ["--minutes", "0.1", "--tables", "64", "--width", "32"]
    two = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    ran = subprocess.run(command, env=two, capture_output=True, text=True)
    assert "on 2 devices" in ran.stdout, ran.stderr
    assert (
        pe.exploitability(f"{out}[sample=on]").nash_conv
        < 0.7 * pe.exploitability("random").nash_conv
    )


def same(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one, other))


def test_an_environment_is_copied_with_its_settings():
    env = pj.make("small", reward=[3, -1], history=True, skip_forced=True, version=1)
    for other in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert (other.rules, other.version, other._backend.skip_forced) == (env.rules, 1, True)
        assert other._settings["reward"] == [3, -1]


@pytest.mark.slow
def test_a_state_is_stored_by_pickle_flax_and_orbax(tmp_path):
    serialization, orbax = map(pytest.importorskip, ("flax.serialization", "orbax.checkpoint"))
    state, other = SMALL().init(KEYS[0]), SMALL().init(KEYS[1])
    assert same(serialization.from_bytes(other, serialization.to_bytes(state)), state)
    with orbax.StandardCheckpointer() as store:
        store.save(tmp_path / "state", state)
        store.wait_until_finished()
        assert same(store.restore(tmp_path / "state", other), state)
    released = pickle.loads((SAMPLES / "jax-state.pickle").read_bytes())
    action = state.legal_action_mask.argmax()
    assert same(SMALL().step(released, action), SMALL().step(state, action))


@pytest.mark.parametrize("flag", ["truncated", "terminated"])
@pytest.mark.parametrize("autoreset", [False, *slow(True)])
def test_a_match_that_the_caller_has_stopped_stays_so(flag, autoreset):
    env = WITH_AUTORESET() if autoreset else SMALL()
    first = env.init(KEYS[0])
    state = first.replace(**{flag: jnp.bool_(True)})
    for _ in range(2):
        state = env.step(state, first.legal_action_mask.argmax())
        assert np.array_equal(state.observation, first.observation)
        assert (getattr(state, flag), state.illegal_action) == (True, False)


@pytest.mark.slow
def test_a_released_batch_in_mid_trick_keeps_its_history_and_plays_on():
    """Commit 2cce3b4 pickled it: these games after 30 turns, each with the highest play."""
    state = pickle.loads((SAMPLES / "jax-state-suits.pickle").read_bytes())
    engine = pe.Engine(3, seed=5, history=True, equal_rank="higher_suit", pass_locks=True)
    env = pj.make(engine.rules, history=True)
    step = jax.jit(jax.vmap(env.step))
    for turn in range(40):
        actions = (engine.action_mask()[:, :195] * np.arange(1, 196)).argmax(axis=1)
        actions[engine.action_mask()[:, :195].sum(axis=1) == 0] = 195
        engine.step(actions)
        state = step(state, actions) if turn >= 30 else state
    assert np.array_equal(state.observation, engine.observe())
    assert np.array_equal(jax.vmap(env.history)(state), engine.history())


@pytest.mark.slow
def test_daihinmin_is_the_engines_too_with_its_stalemates_and_its_history():
    rules = make_rules("daihinmin", players=3, ranks=7, max_hands=4)
    assert check_against_engine(rules, 2, 240, passive=True, history=True) > 3


@pytest.mark.slow
def test_the_inputs_of_version_2_are_those_of_numpy():
    (observations, masks), featurizer = (
        some_looks("daihinmin", games=4),
        pe.network_inputs("daihinmin"),
    )
    inputs, slots = jax.jit(jax.vmap(pj.network_inputs(featurizer)))(observations, masks)
    expected = featurizer(observations, masks)
    assert np.array_equal(inputs, expected[0])
    assert np.array_equal(slots[masks == 1], expected[1][masks == 1])


@pytest.mark.slow
def test_every_match_starts_from_the_position():
    position = {"deals": [["3D 4D 4H", "5D 3H"]], "leader": 1}
    env = pickle.loads(pickle.dumps(pj.make("small", autoreset=True, position=position)))
    (engine := pe.Engine(1, "small")).reset(0, position)
    state, step, ends = env.init(KEYS[0]), jax.jit(env.step), 0
    while ends < 2:
        assert np.array_equal(state.observation, engine.observe()[0])
        assert np.array_equal(env.hidden(state), engine.hidden()[0])
        state = step(state, action := engine.legal_actions().item(0))
        ends += engine.step([action])[1].item()


@pytest.mark.parametrize("rules", ["small", *slow("drinking", "daihinmin")])
def test_an_engines_games_go_on_in_jax_from_where_they_stand(rules):
    engine, rng = pe.Engine(6, rules, 0, history=rules != "small"), np.random.default_rng(0)
    env = pj.make(rules, autoreset=True, history=engine.has_history)
    for _ in range(170):
        engine.step(random_listed(engine.legal_actions(), rng).clip(0))
    state, step = env.from_engine(engine), jax.jit(jax.vmap(env.step))
    assert not state.rewards.any()
    for _ in range(120):
        assert np.array_equal(state.observation, engine.observe())
        state = step(state, actions := random_listed(engine.legal_actions(), rng).clip(0))
        assert np.array_equal(state.rewards, engine.step(actions)[0])
    assert np.array_equal(jax.vmap(env.hidden, (0, None))(state, 1), engine.hidden(1))
    if engine.has_history:
        assert np.array_equal(jax.vmap(env.history)(state), engine.history())
    with pytest.raises(pe.PresidentError, match="this environment's rules"):
        env.from_engine(pe.Engine(1))
