"""With the observation, history tells a seat all that it knows of the hand, and no more."""

import itertools

import numpy as np
import pytest

import president_env as pe
from tests.helpers import play, table

CARDS = ["3D", "3H", "4D", "5D", "5H", "6D"]


def information_and_arrays(options, position):
    """At every turn of every deal of six cards, for every seat."""
    engine = pe.Engine(1, players=3, max_hands=1, autoreset=False, history=True, **options)
    hands = {tuple(map(frozenset, (p[:2], p[2:4], p[4:]))) for p in itertools.permutations(CARDS)}
    for deal in sorted(hands, key=lambda deal: list(map(sorted, deal))):
        engine.reset(0, {"deals": [list(map(sorted, deal))], **position})
        games, paths = engine[0], [()]
        while paths:
            for player in range(3):
                looks = games.observe(player), games.history(player)
                for path, observation, history in zip(paths, *looks, strict=True):
                    known = knowledge(deal, path, player, options)
                    yield known, observation.tobytes(), history.tobytes()
            giving = games.observe()[:, pe.observation_slices(games.rules)["phase"]][:, 2]
            rows, actions = games.action_mask().nonzero()
            paths = [
                (*paths[row], (games.player[row], action, giving[row]))
                for row, action in zip(rows, actions, strict=True)
            ]
            games = games[rows]
            going = ~games.step(actions)[1]
            games, paths = games[going], list(itertools.compress(paths, going))


def knowledge(deal, path, player, options):
    """From the rulebook. Player 0 is the President and player 2 the Scum, if there are titles."""
    suits = options.get("equal_rank") == "higher_suit"
    named = [sorted(card if suits else card[0] for card in hand) for hand in deal]
    party = "exchange" in options and player != 1
    moves = [(who, action if party or not gift else None) for who, action, gift in path]
    return player, tuple(named[player]), named[2][-1] if party else None, tuple(moves)


@pytest.mark.parametrize(
    ("options", "position"),
    [
        ({}, {"leader": 0}),
        ({"equal_rank": "higher_suit", "match_skips": True}, {"leader": 0}),
        ({"exchange": (1, 0), "social_fours": True}, {"titles": [0, 1, 2]}),
    ],
    ids=["plain", "suits", "exchange"],
)
def test_perfect_recall(options, position):
    found = {
        (known, known[0], *arrays) for known, *arrays in information_and_arrays(options, position)
    }
    informations, arrays = {row[0] for row in found}, {row[1:] for row in found}
    assert len(informations) == len(arrays) == len(found) > 500
    assert len({row[1:3] for row in found}) < len(found), "the observation alone forgets"


def test_a_seats_text_has_the_hand_so_far_and_no_hidden_card():
    texts = []
    for scum, vice_scum in (("5 6 A 2", "8 9 K"), ("5 6 A K", "8 9 2")):
        env = table("3 7 7", "4 T J", vice_scum, scum, titles=[0, 1, 2, 3], exchange=(2, 0))
        play(env, "give 3, give 7, 7")
        texts.append(env.text("player_1"))
    assert texts[0] == texts[1]
    for words in ("player_3 paid a card to player_0", "player_0 played 7.", "moves: T, J, pass"):
        assert words in texts[0]
    assert "You paid A to player_0.\nYou paid K to player_0." in env.text("player_3")
    assert "Your legal moves" not in env.text("player_3")


def test_history_changes_no_other_array_and_must_be_asked_for():
    plain, recording = (pe.Engine(30, "drinking", 0, history=on) for on in (False, True))
    for _ in range(300):
        assert np.array_equal(plain.observe(), recording.observe())
        actions = plain.action_mask().argmax(axis=1)
        assert np.array_equal(plain.step(actions)[0], recording.step(actions)[0])
    with pytest.raises(pe.PresidentError, match="history=True"):
        plain.history()
