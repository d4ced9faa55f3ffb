"""What a batch of games remembers (`State`), and what all its games share (`Setup`).

Rule functions call them `s` and `t`. A *seat* is a position in the turn order and a *player* is
a name: they differ once D10 has reseated the table. "Seats" in the plural are bits of one word.
Game `g` owns the rows from `table = first_row(g, players)` on in the arrays by seat and by player,
and `table + seat` is called a *chair*. A *face* is cards as the players see them: the cards
themselves where suits are visible, and otherwise their `rank_counts`.
"""

import typing
from typing import Annotated, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from president_env.options import MAX_PLAYERS

# Phases. OPEN is the first lead of a match, where that must hold a card (C3, U8).
PLAY, OPEN, GIVE, DECREE, OVER = range(5)
PHASES = ("play", "open", "give", "decree", "over")
GOES_ON, HAND_ENDED, MATCH_ENDED = range(3)
PASS = 52  # as an action, and so as a bit of `legal`
LONG = 55  # as a set: any sequence, or five of a kind
EMPTY = 56  # as the set to beat
MAX_SHOWN = 127  # larger numbers do not fit an observation's int8

# A field of the state is an array with a row for each game or chair. These name its stored type.
Int8: TypeAlias = Annotated[np.ndarray, "i1"]
Int16: TypeAlias = Annotated[np.ndarray, "i2"]
Int32: TypeAlias = Annotated[np.ndarray, "i4"]
Int64: TypeAlias = Annotated[np.ndarray, "i8"]
ByRank: TypeAlias = Annotated[np.ndarray, "13i1"]


class GameFields(Protocol):
    """A game's record is 64 bytes, like a seat's, so that compiled code finds it by a shift."""

    phase: Int8
    turn: Int8  # the seat to act
    actor: Int8  # the player who sits there
    top: Int8  # the set that `to_beat` counts as, or EMPTY
    run: Int8  # cards of its rank in an unbroken run on top
    revolution: Int8  # 1 while one is in force
    leader: Int8  # the seat that leads once the exchange and the decree are done
    titled: Int8  # 1 once `order` holds a finished hand
    holding: Int16  # seats that are still in
    passed: Int16  # seats that have passed in this trick
    owner: Int16  # the seat that laid the set to beat, as a bit
    last: Int16  # the seat that played last, social 4s too, or else passed the lead; as a bit
    play_rules: Int16
    ended: Int8  # in the latest step: GOES_ON, HAND_ENDED or MATCH_ENDED
    jack_back: Int8  # 1 once a play with the power `back` has been laid in this trick
    hand: Int32  # hands finished in this match
    to_beat: Int16  # the action that lies on top; on an empty table, the pass
    locked: Int8  # 1 while plays must have its suits
    passes: Int8  # in a row, where a leader may pass
    opener: Int8  # where suits are visible: 1 + the seat that leads the hand by its card, or 0
    legal: Int64  # the sets without jokers that the seat to act may lay or give, and PASS
    unplayed: Int64  # the face of all hands together, and of any cards left face down
    key: Int64  # stands for the seed and the game's number
    match: Int64


class PublicFields(Protocol):
    """What everybody knows about a seat. These bytes go into observations unchanged."""

    played: ByRank
    passed_on: ByRank
    cards: Int8
    owed: Int8
    place: Int8
    title: Int8
    score: Int8
    sips: Int8


class SeatFields(PublicFields, Protocol):
    """A seat's record has its public bytes first, and then mostly what only it knows."""

    public: np.ndarray  # the fields above, as one row of bytes
    hand: Int64
    gave: Int64  # a face, of this hand's exchange
    got: Int64
    player: Int8
    jokers_played: Int8  # everybody knows it, but version 0 has no place for it


class PlayerFields(Protocol):
    """A player's record has what outlasts a hand, and stays with them if they change seats."""

    dealt: Int64  # before the exchange. Lots are drawn into it too.
    laid: Int64  # not by player but by chair, where suits are visible: the cards played this hand
    score: Int32
    sips: Int32  # in finished hands
    # The next three are of the last finished hand, and outlast the start of the next match.
    reward: Annotated[np.ndarray, "f4"]
    last_score: Int32
    last_place: Int8
    seat: Int8
    order: Int8  # not by player: row `table + place` is who took it in the last hand


class State(NamedTuple):
    """The state is a row of `game` for each game, and of `seat` and `player` for each chair."""

    game: GameFields
    seat: SeatFields
    player: PlayerFields
    log: np.ndarray  # `log_size` int32 words for each game: see `events.py`


# What a position fixes, by hand and player; or anything empty. A word has the player's cards, or
# RANDOM_DEAL. At each of the two shifts it has four bits: 1 + their seat or their lot, or else 0.
Deals: TypeAlias = Any
SEAT_SHIFT, LOT_SHIFT, RANDOM_DEAL = 54, 58, 1 << 62
EightInts: TypeAlias = Annotated[np.ndarray, f"{MAX_PLAYERS}i8"]


class Setup(Protocol):
    """The rules, the rewards and the first position, in the form that the rule functions read."""

    players: int
    draw: bool  # the opening is by a draw
    first_card: int  # otherwise by this card, as a word
    must_open: bool  # with a play that holds it
    holder_card: int  # whose holder leads the later hands, or 0
    scum_leads: bool
    reseat: bool
    decrees: bool
    wild_jokers: bool
    clearing: int  # this and the next four are the words of `PowerRanks`
    burning: int
    skipping: int
    lowering: int
    turning: int
    power_numbers: int  # of the powers that have no option of their own, as version 2 shows them
    eights_clear: bool  # only for observations, like the next
    jack_back: bool
    presidents_fall: bool
    gives_lowest: bool
    forbidden_finish: bool
    suit_lock: bool
    spade_three: bool
    jokers_beyond: bool
    own_play: bool
    lead_pass: bool
    blind_tribute: bool
    sequences: bool
    disjoint: bool
    shuffle_seats: int  # 0 for never
    from_president: bool  # the deal starts there
    equal_rank: bool
    suits: bool  # they are visible, and moves name them
    higher_suit: bool
    jokers: int
    ranks: int
    hand_size: int  # 0 to deal the whole deck
    deck: int
    offers: int  # a suited play may need only these: see `Move.needs`
    whole_rounds: int  # of the deal
    odd_cards: int  # dealt after those
    exchange: Annotated[np.ndarray, "2i8"]
    points: EightInts
    target: int
    max_hands: int  # 0 for no limit
    play_rules: int  # at the start of a match
    possible_rules: int  # at any time
    place_rewards: Annotated[np.ndarray, f"{MAX_PLAYERS}f8"]
    win_reward: bool
    sip_cost: float
    first_titled: int
    first_order: EightInts
    first_scores: EightInts
    first_leader: int  # a player, or -1 to leave it to the rules
    pass_action: int
    actions: int  # that can be legal
    log_size: int  # 0 if no events are recorded
    classic: bool  # it agrees with that `preset_play`, and can take the quickest compiled code
    daihinmin: bool  # likewise
    plain: bool  # likewise with `PLAIN`


def _record(fields: type) -> np.dtype:
    """Return the numpy record that holds a class's annotated fields, in their order."""
    plain = {int: "i8", bool: "?", float: "f8"}
    hints = typing.get_type_hints(fields, include_extras=True).items()
    stored = [(name, plain.get(h) or h.__metadata__[0]) for name, h in hints if h is not np.ndarray]
    return np.dtype(stored, align=True)


def field_names(dtype: np.dtype) -> tuple[str, ...]:
    return dtype.names or ()


GAME, PUBLIC, SEAT = _record(GameFields), _record(PublicFields), _record(SeatFields)
PLAYER, SETUP = _record(PlayerFields), _record(Setup)
PUBLIC_BYTES = PUBLIC.itemsize
PRIVATE = field_names(SEAT)[len(field_names(PUBLIC)) :]
