"""A user's own module: training it, and playing it as a graph without its code or torch."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import president_env as pe
from president_env.encoding.lists import lists_of
from president_env.networks.batches import Batch, Sizes, calls, sample_positions
from president_env.networks.checkpoint import FILE_NAME, load_checkpoint
from president_env.networks.graph import parse
from president_env.options import make_rules
from tests.helpers import SAMPLES, president, some_looks

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
from torch import nn  # noqa: E402

from president_env.training import exporting  # noqa: E402
from president_env.training.network import Network  # noqa: E402
from tests.training.trainers import played, worker  # noqa: E402

RULES = pe.Rules(ranks=5, max_hands=2)
TINY = {"tables": 16, "batch": 128, "optimizer": "adam"}
CPU = torch.device("cpu")


class Mine(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.position, self.move = nn.Linear(sizes.observation, 8), nn.Linear(sizes.move, 8)
        self.critic = nn.Linear(8, 1)  # a name that our own critic must not take from it
        self.unused = nn.Parameter(torch.ones(2))

    def forward(self, seen, options):
        position = self.position(seen).tanh()
        return (self.move(options) * position[:, None]).sum(dim=2), self.critic(position)[:, 0]


class Recurrent(Mine):
    """It is swayed by the padding of both its history and its moves."""

    def __init__(self, sizes):
        super().__init__(sizes)
        self.memory = nn.GRU(sizes.event, 8, batch_first=True)
        self.attention = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)

    def forward(self, observations, moves, history):
        position = self.position(observations) + self.memory(history / 10)[1][0]
        moves = self.attention(self.move(moves) + position[:, None])
        return moves[..., 0], self.critic(position)[:, 0]


MINE = f"{__file__}:Mine"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("president_env.training.curve.MATCHES", 24)
        patch.setattr("president_env.training.loop.EVALUATIONS", 2)
        traces, trace = [], exporting._traced
        patch.setattr(exporting, "_traced", lambda network: traces.append(1) or trace(network))
        folder = tmp_path_factory.mktemp("mine")
        pe.train(folder, RULES, self_play=True, network=Mine, steps=1500, **TINY)
    assert len(traces) == 1, "later checkpoints only replace the weights"
    return folder


def module_of(run):
    module, state = Mine(Sizes.of(pe.network_inputs(RULES))), load_checkpoint(run).trainer_state
    module.load_state_dict({k: torch.tensor(state[f"network.{k}"]) for k in module.state_dict()})
    return module


def test_the_runs_agent_plays_as_the_module_does_on_the_published_features(run):
    observations, masks = some_looks(RULES, games=8, turns=40, every=3)
    legal = lists_of(masks)
    arrays = observations, pe.move_features(observations, legal, RULES)
    with torch.no_grad():
        logits, values = module_of(run)(*(torch.tensor(array).float() for array in arrays))
    found = pe.make_agent(run).evaluate_moves(observations, legal)
    assert found.logits[legal >= 0] == pytest.approx(logits.numpy()[legal >= 0], abs=1e-5)
    assert found.values == pytest.approx(values.numpy(), abs=1e-5)


def test_it_learns_the_winning_move_and_its_own_value():
    rules, position = (
        pe.Rules(players=3, max_hands=1),
        {"deals": [["3C 2C", "KC", "AC"]], "leader": 0},
    )
    settings = TINY | {"rewards": (1, 0.25, -1), "entropy": 0, "match_weight": 0, "rate": 0.01}
    trainer = worker(rules, network=Mine, **settings).trainer
    trainer.tables.collectors[0].engine.reset(0, position)
    for _ in range(30):
        trainer.learn(0)
    experience = played(trainer)
    leads = experience.take(np.flatnonzero(experience.players % 3 == 0))
    assert np.mean(leads.positions.actions[leads.chosen] == 48) > 0.9
    assert trainer.network(leads.positions).values.median().item() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("name", ["mine.onnx", "mine.safetensors"])
def test_an_exported_file_sits_wherever_an_agent_does(run, name, tmp_path):
    path = tmp_path / name
    assert president("export", run, path).status == 0
    assert not load_checkpoint(path).trainer_state
    assert b"test_own_network.py" not in load_checkpoint(path).graph
    results = [
        pe.run_arena([agent, {path: 1, "tips": 1}], matches=8).agents[0] for agent in (run, path)
    ]
    assert results[0].points_per_hand == results[1].points_per_hand
    assert (
        pe.run_arena([f"expert[policy={path},budget=1000,depth=2]", "tips"], matches=4).rules
        == RULES
    )
    pe.train(tmp_path / "against", opponents=path, steps=1, widths=(8,), **TINY)
    assert president("play", "--opponents", path, typed="quit\n").status == 0


def test_it_plays_without_torch_and_without_telemetry(run):
    code = f"""
import os, sys
sys.modules["torch"] = None
class Watch:
    def find_spec(self, name, *_):
        assert name != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.meta_path.insert(0, Watch())
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
import president_env as pe
engine = pe.Engine(3, pe.make_agent({str(run)!r}).rules)
engine.step(pe.make_agent({str(run)!r}).act(engine.observe(), engine.action_mask()))
print("onnxruntime" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.stdout.strip() == "True", ran.stderr


def test_it_resumes_and_starts_again_only_with_its_code_given(run, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_traced", lambda _: parse(load_checkpoint(run).graph))
    again, before = shutil.copytree(run, tmp_path / "again"), module_of(run)
    assert president("export", run, tmp_path / "mine.onnx").status == 0
    for words in (["--resume", "--out", again], ["--start-from", run, "--out", tmp_path / "b"]):
        assert "Give it again" in president("train", "--steps=1", *words).err
    assert (
        president("train", "--resume", "--out", again, "--steps=1", "--network", MINE).status == 0
    )
    started = pe.train(
        tmp_path / "c",
        self_play=True,
        network=Mine,
        start_from=tmp_path / "mine.onnx",
        steps=1,
        **TINY,
    )
    for after in map(module_of, (again, started)):
        assert (after.move.weight - before.move.weight).abs().max() < 0.02
    assert load_checkpoint(again).training["steps"] > load_checkpoint(run).training["steps"]
    with pytest.raises(pe.PresidentError, match="of another network"):
        pe.train(tmp_path / "d", network=Recurrent, start_from=run, steps=1, **TINY)
    with pytest.raises(pe.PresidentError, match="leave out the network"):
        pe.train(tmp_path / "e", network=Mine, start_from="champion", steps=1)


def test_a_position_gets_the_same_logits_in_any_batch():
    featurizer = pe.network_inputs("daihinmin")
    network = Network(Recurrent(Sizes.of(featurizer)), featurizer, CPU)
    batch = network.sample()
    assert len({call.shape[1] for call in calls(batch, network.arguments)}) >= 3
    rows = np.array([batch.counts.argmax(), batch.lengths.argmax(), 0, 0])
    with torch.no_grad():
        whole, few = network(batch), network(batch.take(rows))
    moves = np.concatenate([np.flatnonzero(batch.rows() == row) for row in rows])
    assert few.logits.numpy() == pytest.approx(whole.logits.numpy()[moves], abs=1e-4)
    assert few.values.numpy() == pytest.approx(whole.values.numpy()[rows], abs=1e-4)


@pytest.mark.parametrize("few_shapes", [False, True])
def test_each_call_has_the_padded_arrays_of_its_positions(few_shapes):
    rules, arguments = make_rules("daihinmin"), ("observations", "moves", "history", "legal")
    observations, legal, history = sample_positions(rules, 2)
    batch = Batch.of(arguments, pe.network_inputs(rules), observations, legal, history)
    features, met = pe.move_features(observations, legal, rules), set()
    for rows, moves, given, _, cells in calls(batch, arguments, few_shapes):
        width = min(given["legal"].shape[1], legal.shape[1])
        assert np.array_equal(given["observations"], observations[rows])
        assert np.array_equal(given["moves"][:, :width], features[rows, :width])
        assert np.array_equal(given["history"], history[rows, : given["history"].shape[1]])
        assert (history[rows, given["history"].shape[1] :] == -1).all()
        assert np.array_equal(batch.actions[moves], legal[rows][legal[rows] >= 0])
        assert len(cells) == given["legal"].sum() == len(moves)
        met |= set(rows)
    assert len(met) == len(legal)


@pytest.mark.slow
def test_a_recurrent_network_with_attention_trains_and_plays_with_history(tmp_path):
    run = pe.train(tmp_path, RULES, network=Recurrent, opponents="greedy", steps=300, **TINY)
    assert pe.run_arena([f"expert[policy={run},budget=1000]", run], matches=8).matches == 8
    with pytest.raises(pe.PresidentError, match="context"):
        pe.make_agent(run).act(*some_looks(RULES, turns=1))


@pytest.mark.slow
def test_it_trains_at_mixed_tables_and_then_plays_any_without_suits(tmp_path):
    run = pe.train(tmp_path, "mixed", self_play=True, network=Mine, steps=1, **TINY)
    assert pe.run_arena([run, "greedy"], players=7, jokers=1, max_hands=1, matches=14).matches == 14
    with pytest.raises(pe.PresidentError, match="other spaces"):
        pe.make_agent(run, equal_rank="higher_suit")


def faulty(change):
    class Faulty(Mine):
        def forward(self, observations, moves):
            return change(*super().forward(observations, moves))

    return Faulty


class WantsMore(Mine):
    def forward(self, observations, moves, mask):
        raise AssertionError


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (faulty(lambda logits, values: logits), "two things"),
        (faulty(lambda logits, values: (logits[..., None], values)), r"logits of shape \(\d+, 4\)"),
        (faulty(lambda logits, values: (logits, values[:, None])), "values of shape"),
        (faulty(lambda logits, values: (logits * np.nan, values)), "logits that are NaN"),
        (faulty(lambda logits, values: 1 / 0), "(?s)ZeroDivisionError.*test_own_network.py, line"),
        (WantsMore, "may be any of: observations, moves"),
        (lambda: None, "Cannot build the network"),
        (lambda sizes: 7, "must be a torch.nn.Module"),
        (nn.Linear(2, 2), "not an instance"),
        ("Mine", "file.py:Class"),
    ],
)
def test_a_module_that_cannot_train_is_refused_and_leaves_nothing(network, message, tmp_path):
    with pytest.raises(pe.PresidentError, match=message):
        pe.train(tmp_path / "run", self_play=True, network=network, steps=1, **TINY)
    assert not list(tmp_path.iterdir())


def test_nan_in_the_middle_of_a_run_leaves_the_last_checkpoint(run, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_traced", lambda _: parse(load_checkpoint(run).graph))
    forward, broken = Mine.forward, []
    monkeypatch.setattr(
        Mine,
        "forward",
        lambda s, seen, options: forward(s, seen * (np.nan if broken else 1), options),
    )
    with pytest.raises(pe.PresidentError, match="Mine gives logits that are NaN"):
        pe.train(
            tmp_path,
            RULES,
            self_play=True,
            network=Mine,
            callback=lambda *_: broken.append(1),
            **TINY,
        )
    assert pe.run_arena([tmp_path, "greedy"], matches=8).matches == 8


@pytest.mark.slow
def test_save_agent_checks_that_the_graph_plays_as_the_module(tmp_path):
    sizes = Sizes.of(pe.network_inputs(RULES))
    module = Mine(sizes)
    agent = pe.make_agent(pe.save_agent(tmp_path / "mine.onnx", module, RULES, sample=True))
    assert (agent.sample, agent.rules, module.training) == (True, RULES, True)
    noisy = faulty(lambda logits, values: (logits + torch.rand_like(logits), values))
    with pytest.raises(pe.PresidentError, match="does not play as it does in torch"):
        pe.save_agent(tmp_path / "noisy.onnx", noisy(sizes), RULES)
    assert not (tmp_path / "noisy.onnx").exists()


@pytest.mark.parametrize(("name", "rules"), [("champion", "classic"), ("generalist", "drinking")])
def test_our_networks_export_whole_and_run_in_any_runtime(name, rules, tmp_path):
    from president_env.networks.graph import Graph

    assert president("export", name, tmp_path / "ours.ONNX", "--rules", rules).status == 0
    ours, back = pe.make_agent(name, rules), pe.make_agent(tmp_path / "ours.ONNX", rules)
    np.testing.assert_equal(back.checkpoint.layers, ours.checkpoint.layers)
    np.testing.assert_equal(back.checkpoint.value_layers, ours.checkpoint.value_layers)
    observations, legal, _ = sample_positions(ours.rules, ours.version)
    graph = Graph((tmp_path / "ours.ONNX").read_bytes())
    logits, values = graph.run(Batch.of(graph.arguments, ours.featurizer, observations, legal))
    expected = ours.evaluate_moves(observations, legal)
    assert logits == pytest.approx(expected.logits[legal >= 0], abs=1e-3)
    assert values == pytest.approx(expected.values, abs=1e-4)


def test_export_replaces_no_other_file(run, tmp_path):
    (tmp_path / "notes.onnx").write_text("mine")
    for agent, path, message in [
        (run, tmp_path / "notes.onnx", "would destroy it"),
        (run, run / FILE_NAME, "run's own checkpoint"),
        (run, tmp_path / "mine.pt", "must end in"),
        ("tips", tmp_path / "tips.onnx", "no network"),
    ]:
        assert message in president("export", agent, path).err
    assert [president("export", run, tmp_path / "twice.onnx").status for _ in range(2)] == [0, 0]


def in_another_file(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "secret")


def deep_in_another_file(model):
    tensor = onnx.numpy_helper.from_array(np.zeros(1), "deep")
    onnx.external_data_helper.set_external_data(tensor, "secret")
    branch = onnx.helper.make_graph(
        [onnx.helper.make_node("Constant", [], ["y"], value=tensor)], "", [], []
    )
    model.graph.node.append(onnx.helper.make_node("If", ["x"], ["y"], then_branch=branch))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (in_another_file, "kept in another file"),
        (deep_in_another_file, "kept in another file"),
        (lambda model: setattr(model.graph.node[0], "domain", "com.microsoft"), "not a standard"),
        (lambda model: model.ClearField("metadata_props"), "not written by save_agent"),
        (lambda model: setattr(model.graph.initializer[0], "name", "other"), "checksum"),
        (lambda model: setattr(model.graph.node[0], "op_type", "Nonsense"), "cannot load"),
    ],
)
def test_a_file_that_reaches_outside_itself_or_is_damaged_is_refused(damage, message, tmp_path):
    model = onnx.load(SAMPLES / "checkpoint-5.onnx")
    damage(model)
    (tmp_path / "bad.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(pe.PresidentError, match=message):
        pe.make_agent(tmp_path / "bad.onnx")
    (tmp_path / "cut.onnx").write_bytes((SAMPLES / "checkpoint-5.onnx").read_bytes()[:999])
    assert "not an ONNX model" in president("arena", tmp_path / "cut.onnx", "tips").err
