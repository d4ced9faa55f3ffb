"""Whatever a reader is fed, it succeeds or raises our own error."""

import contextlib
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import president_env as pe
from president_env.networks.checkpoint import load_checkpoint
from president_env.options import make_rules
from tests.helpers import SAMPLES, table

READERS = {
    "house.toml": make_rules,
    "records-1.jsonl": lambda path: list(pe.read_records(path)),
    "arena-1.json": lambda path: str(pe.read_result(path)),
    "checkpoint-1.safetensors": pe.make_agent,
}
texts = st.text(max_size=12) | st.lists(
    st.sampled_from([*"37TK2CH♥ ,=p", "10", "give", "decree", "twos", "clear", "ß", "²"]),
    max_size=7,
).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4)), min_size=1, max_size=3
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("damage")


@settings(max_examples=300)
@given(texts, st.sampled_from(["never", "higher_suit"]))
def test_moves(text, equal_rank):
    env = table("3", "4", "5", decrees=True, equal_rank=equal_rank)
    with contextlib.suppress(pe.PresidentError):
        assert env.action_space("player_0").contains(env.game.action(text))


@settings(max_examples=300)
@given(values, st.sampled_from(["hand", "deals", "titles", "scores", "leader"]))
def test_cards_and_positions(value, key):
    env = table("3", "4", "5")
    with contextlib.suppress(pe.PresidentError):
        env.reset(options={"deals": [[value, "4D", "5D"]]} if key == "hand" else {key: value})
    assert env.game.legal_moves()


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=150)
@given(edits=edits)
def test_damaged_bytes(name, edits, scratch):
    data = bytearray((SAMPLES / name).read_bytes())
    for where, length, new in edits:
        at = int(where**3 * len(data))  # headers come first
        data[at : at + length] = new
    (scratch / name).write_bytes(data)
    try:
        READERS[name](scratch / name)
    except pe.PresidentError as error:
        assert name in str(error)  # noqa: PT017
        assert len(str(error)) < 1000  # noqa: PT017


@pytest.mark.parametrize("name", ["records-1.jsonl", "arena-1.json"])
@settings(max_examples=200)
@given(data=st.data())
def test_any_value_in_any_place(name, data, scratch):
    stored = inner = json.JSONDecoder().raw_decode((SAMPLES / name).read_text())[0]
    while True:
        key = data.draw(
            st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner)))
        )
        if not (isinstance(inner[key], dict | list) and inner[key] and data.draw(st.booleans())):
            break
        inner = inner[key]
    inner[key] = data.draw(values)
    (scratch / name).write_text(json.dumps(stored))
    try:
        READERS[name](scratch / name)
    except pe.PresidentError as error:
        assert name in str(error)  # noqa: PT017


def test_a_flipped_bit_in_the_weights_is_noticed(scratch):
    data = bytearray((SAMPLES / "checkpoint-1.safetensors").read_bytes())
    data[len(data) // 2] ^= 1
    (scratch / "flipped").write_bytes(data)
    with pytest.raises(pe.PresidentError, match="checksum"):
        load_checkpoint(scratch / "flipped")


@pytest.mark.parametrize("name", READERS)
def test_huge_and_deep_files_are_refused_in_bounded_memory(name, scratch):
    with open(scratch / name, "wb") as file:
        file.truncate(2**32)  # sparse
    (scratch / f"deep-{name}").write_text("a = " * name.endswith("toml") + "[" * 50_000)
    tracemalloc.start()
    for path in (scratch / name, scratch / f"deep-{name}"):
        with pytest.raises(pe.PresidentError):
            READERS[name](path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (scratch / name).unlink()
    assert peak < 100e6
