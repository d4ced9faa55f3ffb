import numpy as np
import pytest

import president_env as pe
from president_env.networks import checkpoint
from president_env.networks.checkpoint import load_checkpoint
from tests.helpers import ROOT, SAMPLES, president, some_looks

torch = pytest.importorskip("torch")
TINY = {"widths": (16,), "tables": 16, "batch": 128}
TRAINERS = pytest.mark.parametrize("self_play", [False, True], ids=["maskable_ppo", "self_play"])


@pytest.mark.slow
@TRAINERS
def test_a_short_run_from_the_champion_does_not_forget(self_play, tmp_path):
    pe.train(tmp_path, self_play=self_play, start_from="champion", steps=30_000, tables=256)
    weights = load_checkpoint(tmp_path).layers[0][0]
    assert not np.array_equal(weights, pe.make_agent("champion").checkpoint.layers[0][0])
    assert pe.run_arena([tmp_path, "tips"], matches=600, seed=7010).agents[0].win_rate > 0.48


@TRAINERS
@pytest.mark.parametrize("name", ["checkpoint-1", "checkpoint-1-self-play", "checkpoint-2"])
def test_either_trainer_starts_from_any_checkpoint(self_play, name, tmp_path):
    path, first = SAMPLES / f"{name}.safetensors", []
    pe.train(
        tmp_path,
        self_play=self_play,
        start_from=path,
        callback=lambda _, a: first.append(a) or False,
    )
    looks = some_looks(first[0].rules, turns=40)
    assert first[0].probabilities(*looks) == pytest.approx(
        pe.make_agent(path).probabilities(*looks)
    )
    pe.train(tmp_path, resume=True, steps=1, tables=8)


@TRAINERS
def test_a_callback_sees_each_evaluation_and_can_stop_the_run(self_play, tmp_path):
    told = []

    def callback(figures, agent):
        told.append((figures, agent))
        return len(told) < 3

    pe.train(tmp_path, self_play=self_play, steps=3000, callback=callback, players=5, **TINY)
    rows = pe.read_curve(tmp_path)
    assert [
        row.items() <= figures.items() for row, (figures, _) in zip(rows, told, strict=True)
    ] == [True] * 3
    assert 0 == rows[0]["steps"] < rows[1]["steps"] < rows[2]["steps"] < 3000
    looks = some_looks(pe.Rules(players=5), turns=30)
    assert np.array_equal(told[-1][1].act(*looks), pe.make_agent(tmp_path).act(*looks))
    pe.train(tmp_path, resume=True)
    assert pe.read_curve(tmp_path)[-1]["steps"] >= 3000


def test_a_second_training_in_one_folder_is_refused(tmp_path):
    def intrude(*_):
        with pytest.raises(pe.PresidentError, match="Another training"):
            pe.train(tmp_path, resume=True, steps=1)
        return False

    pe.train(tmp_path, steps=1, callback=intrude, **TINY)
    assert len(pe.read_curve(tmp_path)) == 1


def test_a_resumed_run_takes_a_new_setting(tmp_path):
    pe.train(tmp_path, steps=1, **TINY)
    before = load_checkpoint(tmp_path).layers[0][0]
    ran = president("train", "--resume", "--out", tmp_path, "--steps", 1, "--tune", "rate=0")
    assert (ran.status, load_checkpoint(tmp_path).training["config"]["rate"]) == (0, 0)
    assert np.array_equal(load_checkpoint(tmp_path).layers[0][0], before)


@TRAINERS
@pytest.mark.parametrize("settings", [{"batch": 2, "tables": 2}, {"batch": 31, "tables": 2}])
def test_tiny_batches_and_endless_matches_train(self_play, settings, tmp_path):
    pe.train(tmp_path, self_play=self_play, steps=100, widths=(8,), target=10_000, **settings)
    assert load_checkpoint(tmp_path).training["steps"] >= 100


@TRAINERS
def test_nothing_that_goes_to_the_device_is_float64(self_play, tmp_path, monkeypatch):
    kinds, move = set(), torch.Tensor.to
    monkeypatch.setattr(
        torch.Tensor, "to", lambda x, *a, **k: kinds.add(x.dtype) or move(x, *a, **k)
    )
    pe.train(tmp_path, self_play=self_play, steps=600, **TINY)
    assert torch.float32 in kinds
    assert torch.float64 not in kinds


def test_exploit_does_what_the_command_does(tmp_path):
    result = pe.exploit("greedy", steps=1, matches=8, max_hands=1)
    words = "--steps=1", "--matches=8", "--set=max_hands=1", "--json"
    assert president("exploit", "greedy", *words).out.strip() == result.to_json()


@pytest.mark.parametrize("as_arrays", [False, True])
def test_a_users_network_plays_as_a_checkpoint(as_arrays, tmp_path):
    nn, (observations, masks) = torch.nn, some_looks("drinking")
    network = nn.Sequential(nn.Linear(342, 20), nn.ReLU(), nn.Linear(20, 68))
    pairs = [(layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in network[::2]]
    path = pe.save_agent(tmp_path / "mine", pairs if as_arrays else network, "drinking")
    logits = network(torch.tensor(observations).float()).masked_fill(torch.tensor(masks == 0), -1e9)
    expected = logits.softmax(dim=1).detach().numpy()
    assert pe.make_agent(path).probabilities(observations, masks) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([(np.ones((270, 53)), np.ones(53))], "do not fit"),
        ([(np.ones((50, 270)), np.ones(50))], "need 53"),
        ([(np.full((53, 270), np.nan), np.ones(53))], "not finite"),
        (torch.nn.Sequential(torch.nn.Linear(270, 53), torch.nn.Tanh()), "Tanh"),
    ],
)
def test_a_network_that_would_not_play_is_not_saved(layers, message, tmp_path):
    with pytest.raises(pe.PresidentError, match=message):
        pe.save_agent(tmp_path / "mine", layers)
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_of_another_encoding_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_described", lambda _: {"version": 0, "observations": 272})
        pe.save_agent(tmp_path / "mine", [(np.ones((53, 270)), np.ones(53))])
    with pytest.raises(pe.PresidentError, match="made for another encoding"):
        pe.make_agent(tmp_path / "mine")
    with pytest.raises(pe.PresidentError, match="for other spaces"):
        pe.make_agent(SAMPLES / "checkpoint-2.safetensors", players=7)


@pytest.mark.parametrize("given", [pe.make_agent, lambda run: f"{run}[sample=on]"])
def test_a_run_that_starts_from_an_agent_keeps_its_rules_and_rewards(given, tmp_path):
    rules = pe.Rules(pass_locks=True, max_hands=1)
    first = pe.train(tmp_path / "a", rules, steps=1, rewards=(1, 0, 0, -1), **TINY)
    second = load_checkpoint(pe.train(tmp_path / "b", start_from=given(first), steps=1, tables=8))
    assert (second.rules, second.training["config"]["rewards"]) == (rules, [1, 0, 0, -1])


def test_a_run_against_an_object_resumes_against_nothing_else(tmp_path):
    class Namesake:
        name = "tips"

        def act(self, observations, masks):
            return masks.argmax(axis=1)

    pe.train(tmp_path, opponents={Namesake(): 1}, steps=1, max_hands=1, **TINY)
    assert "pass them again" in president("train", "--resume", "--out", tmp_path, "--steps=1").err
    with pytest.raises(pe.PresidentError, match="opponent_objects"):
        pe.train(tmp_path, opponents={"tips": 1}, resume=True, steps=1)
    pe.train(tmp_path, opponents={Namesake(): 1}, resume=True, steps=1)


def test_a_file_without_a_curve_says_so(tmp_path):
    with pytest.raises(pe.PresidentError, match="no learning curve"):
        pe.read_curve(pe.save_agent(tmp_path / "mine", [(np.ones((53, 270)), np.ones(53))]))


@pytest.mark.parametrize("how", [{"self_play": True}, {"opponents": "greedy"}], ids=str)
def test_both_trainers_score_only_the_legal_moves_at_daihinmin(how, tmp_path, monkeypatch):
    monkeypatch.setattr("president_env.training.maskable.LISTED", 8)  # so that some lists overflow
    monkeypatch.setattr("president_env.training.loop.EVALUATIONS", 1)
    settings = {"tables": 32, "widths": "32", "batch": 128, "max_hands": 1}
    run = pe.train(tmp_path, "daihinmin", steps=1500, **how, **settings)
    agent, engine = pe.make_agent(run), pe.Engine(8, "daihinmin", 0)
    assert (agent.version, agent.checkpoint.featurizer.outputs) == (2, 494)
    probabilities = agent.probabilities(engine.observe(), engine.action_mask())
    assert np.array_equal(probabilities > 0, engine.action_mask() == 1)
    assert np.array_equal(
        probabilities.argmax(axis=1), agent.act(engine.observe(), engine.action_mask())
    )
    with pytest.raises(pe.PresidentError, match="other spaces"):
        pe.make_agent(run, "classic")


def test_one_hand_between_two_is_learnt_by_mirror_descent_and_samples(tmp_path):
    for rules, samples in (("small", True), ("classic", False)):
        run = pe.train(tmp_path / rules, rules, self_play=True, steps=1, tables=8, widths=[8])
        assert pe.make_agent(run).sample is samples
        assert pe.make_agent(pe.train(run, resume=True, steps=1)).sample is samples


@pytest.mark.slow
def test_exploit_reports_the_search_where_that_finds_more(tmp_path):
    rules, tiny = (
        pe.Rules(ranks=6, max_hands=1),
        {"steps": 1, "tables": 4, "batch": 64, "widths": [8]},
    )
    # It prefers its highest cards, which is poor play.
    poor = pe.save_agent(tmp_path / "poor", [(np.zeros((53, 270)), np.r_[0:52, 0] / 20)], rules)
    for agent in (poor, "greedy"):
        best, trained = (
            pe.exploit(agent, rules, matches=80, search_matches=n, **tiny).agents[0]
            for n in (None, 0)
        )
        assert (best.name, trained.name) == ("best response (search)", "best response")
        assert best.win_rate_ci[0] > trained.win_rate_ci[0]
    found = pe.exploit("search[worlds=1,epsilon=0.5]", rules, matches=8, **tiny)
    assert found.agents[0].name == "best response"


def test_exploit_does_not_search_with_code_that_is_too_slow(monkeypatch):
    monkeypatch.setattr("president_env.training.best_response.SEARCH_SECONDS", 0)
    with pytest.warns(UserWarning, match="too slow to search"):
        found = pe.exploit(
            f"{ROOT}/agents/example.py:Cautious", "small", steps=1, matches=8, **TINY
        )
    assert found.agents[0].name == "best response"
