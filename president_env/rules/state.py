"""What a batch of games remembers (`State`), and what all its games share (`Setup`).

Rule functions call them `s` and `t`. A *seat* is a position in the turn order and a *player* is
a name: they differ once D10 has reseated the table. "Seats" in the plural are bits of one word.
Game `g` owns the rows from `table = first_row(g, players)` on in the arrays by seat and by player,
and `table + seat` is called a *chair*.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from president_env.options import CHOICES, MAX_PLAYERS, ON_OFF
from president_env.rules.play_rules import PLAY_RULES


class State(NamedTuple):
    game: Any  # the fields of GAME, each an array
    seat: Any  # of SEAT
    player: Any  # of PLAYER
    log: Any  # `log_size` int32 words for each game: see `events.py`


Setup: TypeAlias = Any  # the fields of SETUP

# Phases. OPEN is the first lead of a match, which must hold the 3♣.
PLAY, OPEN, GIVE, DECREE, OVER = range(5)
PHASES = ("play", "open", "give", "decree", "over")

GOES_ON, HAND_ENDED, MATCH_ENDED = range(3)

PASS = 52  # as an action, and so as a bit of `legal`
EMPTY = 56  # as the set to beat
MAX_SHOWN = 127  # larger numbers do not fit an observation's int8

# GAME and SEAT are 64 bytes each, so that compiled code finds a row by a shift.
# A *face* is cards as players see them: the cards if suits are visible, else `rank_counts`.
GAME = np.dtype(
    [
        ("phase", "i1"),
        ("turn", "i1"),  # the seat to act
        ("actor", "i1"),  # the player who sits there
        ("top", "i1"),  # the set to beat, or EMPTY
        ("run", "i1"),  # cards of its rank in an unbroken run on top
        ("revolution", "i1"),  # 1 while one is in force
        ("leader", "i1"),  # the seat that leads once the exchange and the decree are done
        ("titled", "i1"),  # 1 once `order` holds a finished hand
        ("holding", "i2"),  # seats that have cards
        ("passed", "i2"),  # seats that have passed in this trick
        ("owner", "i2"),  # the seat that laid the set to beat, as a bit
        ("last", "i2"),  # the seat that played last, as a bit: social 4s count
        ("play_rules", "i2"),
        ("ended", "i1"),  # in the latest step: GOES_ON, HAND_ENDED or MATCH_ENDED
        ("jack_back", "i1"),  # 1 once jacks have been laid in this trick
        ("hand", "i4"),  # hands finished in this match
        ("legal", "i8"),  # the sets without jokers that the seat to act may lay or give, and PASS
        ("top_face", "i8"),
        ("unplayed", "i8"),  # the face of all hands together, and of any cards left face down
        ("key", "i8"),  # stands for the seed and the game's number
        ("match", "i8"),
    ],
    align=True,
)

# What everybody knows about a seat. These bytes go into observations unchanged.
PUBLIC = np.dtype(
    [
        ("played", "i1", (13,)),
        ("passed_on", "i1", (13,)),
        ("cards", "i1"),
        ("owed", "i1"),
        ("place", "i1"),
        ("title", "i1"),
        ("score", "i1"),
        ("sips", "i1"),
    ]
)
PUBLIC_BYTES = PUBLIC.itemsize

SEAT = np.dtype(
    [
        *PUBLIC.descr,
        ("hand", "i8"),
        ("gave", "i8"),  # a face, of this hand's exchange
        ("got", "i8"),
        ("player", "i1"),
        ("jokers_played", "i1"),  # everybody knows it, but version 0 has no place for it
    ],
    align=True,
)
PRIVATE = tuple(name for name in SEAT.names or () if name not in (PUBLIC.names or ()))

PLAYER = np.dtype(
    [
        ("dealt", "i8"),  # before the exchange
        ("score", "i4"),
        ("sips", "i4"),  # in finished hands
        # Of the last finished hand. These three outlast the start of the next match.
        ("reward", "f4"),
        ("last_score", "i4"),
        ("last_place", "i1"),
        ("seat", "i1"),
        ("order", "i1"),  # not by player: row `table + place` is who took it in the last hand
    ],
    align=True,
)

# The on-or-off options that hold for a whole match. Each is a field of SETUP by its own name.
SWITCHES = tuple(o for o, values in CHOICES.items() if values == ON_OFF and o not in PLAY_RULES)
_EACH = (MAX_PLAYERS,)
SETUP = np.dtype(
    [
        # The rules.
        ("players", "i8"),
        ("draw", "?"),
        ("scum_leads", "?"),
        *((option, "?") for option in SWITCHES),
        ("equal_rank", "?"),
        ("suits", "?"),  # they are visible, and moves name them
        ("higher_suit", "?"),
        ("jokers", "i8"),
        ("ranks", "i8"),
        ("hand_size", "i8"),  # 0 to deal the whole deck
        ("deck", "i8"),
        ("whole_rounds", "i8"),  # of the deal
        ("odd_cards", "i8"),  # dealt after those
        ("exchange", "i8", (2,)),
        ("points", "i8", _EACH),
        ("target", "i8"),
        ("max_hands", "i8"),  # 0 for no limit
        ("play_rules", "i8"),  # at the start of a match
        ("possible_rules", "i8"),  # at any time
        # Rewards.
        ("place_rewards", "f8", _EACH),
        ("win_reward", "?"),
        ("sip_cost", "f8"),
        # The position in which a match starts.
        ("first_titled", "i8"),
        ("first_order", "i8", _EACH),
        ("first_scores", "i8", _EACH),
        ("first_leader", "i8"),  # a player, or -1 to leave it to the rules
        ("pass_action", "i8"),
        ("actions", "i8"),  # that can be legal
        ("log_size", "i8"),  # 0 if no events are recorded
        ("classic", "?"),  # it agrees with `classic_play`, and can take the quickest compiled code
    ],
    align=True,
)


def field_names(dtype: np.dtype[Any]) -> tuple[str, ...]:
    return dtype.names or ()
