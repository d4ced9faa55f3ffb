import numpy as np
import pytest

import president_env as pe
from tests.helpers import SAMPLES, play, table

RECORDS = list(pe.read_records(SAMPLES / "records-1.jsonl"))[:1] * 2


def test_a_worked_example():
    env = table("3 9", "4 5", "6 7", then=[("3", "4 5", "6")], exchange=(0, 0), max_hands=2)
    play(env, "3, 4, 6, 9, pass, pass, 5, 3, 4, 6")
    arrays = pe.records_to_arrays([pe.Record.from_game(env.game)], transitions=True)
    assert {name: arrays[name].tolist() for name in arrays if arrays[name].ndim == 1} == {
        "actions": [0, 4, 12, 24, 4, 12],
        "players": [0, 1, 2, 0, 1, 2],
        "matches": [0] * 6,
        "rewards": [0, 1, 0, 4, 0, 1],
        "hand_ends": [False, True, True, True, True, True],
        "match_ends": [False, False, False, True, True, True],
        "next": [3, 4, 5, -1, -1, -1],
    }


@pytest.mark.parametrize("forced", [False, True])
def test_each_seats_chain_of_rows_adds_up_to_its_score(forced):
    arrays = pe.records_to_arrays(RECORDS, forced, transitions=True)
    for match, record in enumerate(RECORDS):
        for player, score in enumerate(record.result["scores"]):
            rows = ((arrays["matches"] == match) & (arrays["players"] == player)).nonzero()[0]
            assert arrays["next"][rows].tolist() == [*rows[1:], -1]
            assert arrays["rewards"][rows].sum() == score
            assert arrays["hand_ends"][rows].sum() == len(record.deals)


def test_the_plain_arrays_are_as_they_were_and_a_switch_may_be_a_number():
    chosen, every = (pe.records_to_arrays(RECORDS, forced) for forced in (0, 1))
    assert list(chosen) == ["observations", "masks", "actions", "players", "matches"]
    assert len(every["actions"]) == sum(len(hand) for r in RECORDS for hand in r.moves)
    assert np.array_equal(chosen["actions"], every["actions"][every["masks"].sum(axis=1) > 1])
