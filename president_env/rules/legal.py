"""Which moves are legal, and which cards an action stands for."""

import numpy as np

from president_env.rules.cards import (
    DECK,
    FOUR,
    JOKER,
    JOKERS,
    PICKING_TURNS,
    SINGLES,
    TWO,
    card_count,
    rank_counts,
    sets_in,
    whole_ranks,
)
from president_env.rules.moves import (
    CARDS_OF,
    COVERED_OF,
    FIRST_JOKER,
    JOKERS_IN,
    LENGTH_OF,
    LONE_JOKER,
    NEEDS_OF,
    PLAIN_SET_OF,
    RANK_OF,
    SET_OF,
    SPADE_THREE,
    SUITS_OF,
)
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    first_row,
    lookup,
    lowest_bit,
    portable,
    some,
    where,
)
from president_env.rules.play_rules import (
    BIGGER_SETS,
    DECREES,
    REVOLUTIONS,
    SOCIAL_FOURS,
    TWOS_ON_ANYTHING,
    in_force,
    open_decrees,
)
from president_env.rules.state import (
    DECREE,
    EMPTY,
    GIVE,
    LONG,
    OPEN,
    PASS,
    PHASES,
    PLAY,
    Setup,
    State,
)


def as_words(conditions: np.ndarray) -> np.ndarray:
    """Return each row of conditions as the bits of a word."""
    return np.asarray(conditions @ (1 << np.arange(conditions.shape[-1], dtype=np.int64))).ravel()


# By the set to beat: the sets that are higher, lower and bigger.
_rank, _size = np.divmod(np.arange(54), 4)
_top_rank, _top_size = np.divmod(np.arange(EMPTY + 1)[:, None], 4)
HIGHER = as_words((_size == _top_size) & (_rank > _top_rank))
# H6: jokers stay on top whichever way the order runs.
LOWER = as_words(
    (_size == _top_size) & ((_rank < _top_rank) | (_rank == JOKER)) & (_top_rank < JOKER)
)
BIGGER = as_words(_size > _top_size)
_FACES = np.array([(top & 3) + 1 << (top & ~3) for top in range(EMPTY)] + [0], np.int64)
_COVERED = np.array([15 << (top & ~3) for top in range(EMPTY)] + [0], np.int64)


def _first_suits(held: int, size: int) -> int:
    """Return the first `size` of the suits held, in the order in which the engine picks them."""
    suits = [suit for suit in PICKING_TURNS.argsort().tolist() if held >> suit & 1]
    return sum(1 << suit for suit in suits[:size])


_TAKEN = np.array([_first_suits(held, n) for n in range(5) for held in range(16)], np.int64)


_ON_EMPTY_TABLE = np.zeros(len(PHASES), np.int64)
_ON_EMPTY_TABLE[[PLAY, OPEN]] = DECK | JOKERS | 1 << LONG, 15  # C4, C3
_ON_EMPTY_TABLE[GIVE] = SINGLES | 1 << 4 * JOKER  # C10


@portable
def acting_chair(s: State, t: Setup, g: Games) -> Ints:
    """Return the row, in the arrays by seat, of the seat that is to act."""
    return first_row(g, t.players) + s.game.turn[g]


@portable
def order_reversed(s: State, t: Setup, g: Games) -> Ints:
    """Return 1 while low ranks beat high ones. Each of H3, P5 and P6 turns the order round."""
    turned = s.game.revolution[g]
    if t.turning:
        turned = turned ^ s.game.jack_back[g]
    if t.lowering:
        turned = turned ^ (ranks_on_top(s, t, g) & t.lowering != 0)
    return turned


@portable
def ranks_on_top(s: State, t: Setup, g: Games) -> Ints:
    """Return the word of the ranks that the play to beat covers (P1)."""
    return lookup(COVERED_OF, s.game.to_beat[g]) if t.suits else lookup(_COVERED, s.game.top[g])


@portable
def face_to_beat(s: State, t: Setup, g: Games) -> Ints:
    """Return the face of the top cards. H7: without suits, a wild joker shows as their rank."""
    return lookup(CARDS_OF, s.game.to_beat[g]) if t.suits else lookup(_FACES, s.game.top[g])


@portable
def beating_sets(s: State, t: Setup, g: Games, top: Ints) -> Ints:
    """Return every set that may be laid on `top`."""
    sets = lookup(HIGHER, top)  # C5
    if t.possible_rules & REVOLUTIONS != 0 or t.turning | t.lowering != 0:
        sets = where(order_reversed(s, t, g) == 1, lookup(LOWER, top), sets)
    if t.equal_rank:
        sets |= 1 << top  # D4
    if t.possible_rules & BIGGER_SETS:
        sets |= in_force(s, t, g, BIGGER_SETS) * lookup(BIGGER, top)  # D3
    if t.possible_rules & TWOS_ON_ANYTHING:
        sets |= in_force(s, t, g, TWOS_ON_ANYTHING) * (15 << 4 * TWO)  # D6
    if t.possible_rules & SOCIAL_FOURS:
        sets |= in_force(s, t, g, SOCIAL_FOURS) * (15 << 4 * FOUR)  # D7
    return sets | t.burning  # P3


@portable
def allowed_sets(s: State, t: Setup, g: Games) -> Ints:
    """Return every set that may be laid or given now, whoever holds it."""
    top, leads = s.game.top[g], lookup(_ON_EMPTY_TABLE, s.game.phase[g])
    if t.suits:  # U8
        leads = where(s.game.phase[g] == OPEN, whole_ranks(t.first_card) | 1 << LONG, leads)
    return where(top == EMPTY, leads, beating_sets(s, t, g, top))


@portable
def own_sets(s: State, t: Setup, g: Games) -> Ints:
    """Return the `allowed_sets` for the seat to act. P8 narrows them by what only it knows."""
    sets = allowed_sets(s, t, g)
    if t.gives_lowest:
        lowest = bit_length(lowest_bit(s.seat.hand[acting_chair(s, t, g)] | JOKERS)) - 1
        sets = where(s.game.phase[g] == GIVE, sets & 15 << (lowest & ~3), sets)
    return sets


@portable
def find_legal(s: State, t: Setup, g: Games) -> None:
    """Note who acts next and what they may do. Runs after every change of position."""
    chair, may_pass = acting_chair(s, t, g), s.game.top[g] != EMPTY  # C6
    s.game.actor[g] = s.seat.player[chair]
    if t.lead_pass:
        may_pass = s.game.phase[g] == PLAY  # U10
    sets = sets_in(s.seat.hand[chair]) & own_sets(s, t, g)
    s.game.legal[g] = (sets & DECK if t.jokers else sets) | may_pass * (1 << PASS)


@portable
def may_lay(s: State, t: Setup, g: Games, action: Ints) -> Bools:
    """Return whether an action lays or gives cards as the rules allow, where moves name them."""
    cards, set_, top = lookup(CARDS_OF, action), lookup(SET_OF, action), s.game.to_beat[g]
    fits = own_sets(s, t, g) >> set_ & 1 == 1
    if t.higher_suit:  # D4. Of two equal sets, the one with the best suit is the larger word.
        fits &= (set_ != s.game.top[g]) | (cards > lookup(CARDS_OF, top))
    if t.sequences:  # U3
        length, rise = lookup(LENGTH_OF, action), lookup(RANK_OF, action) - lookup(RANK_OF, top)
        rise = where(order_reversed(s, t, g) == 1, -rise, rise)
        alike = (length > 1) & (length == lookup(LENGTH_OF, top))
        fits |= alike & (rise >= (length if t.disjoint else 1))
    if t.suit_lock:  # U6
        follows = (lookup(SUITS_OF, action) == lookup(SUITS_OF, top)) | (action == LONE_JOKER)
        fits &= follows | (s.game.locked[g] == 0)
    if t.spade_three:
        fits |= counters_joker(s, g, action)
    fits &= (s.game.phase[g] != OPEN) | (cards & t.first_card != 0)  # C3, U8
    missing = cards & ~s.seat.hand[acting_chair(s, t, g)] | lookup(NEEDS_OF, action) & ~t.offers
    return fits & (missing == 0)


@portable
def counters_joker(s: State, g: Games, action: Ints) -> Bools:
    """Return whether an action is the 3♠ on a lone joker (U7)."""
    return (action == SPADE_THREE) & (s.game.to_beat[g] == LONE_JOKER)


@portable
def legal_with_jokers(s: State, t: Setup, g: Games, jokers: Ints) -> Ints:
    """Return the legal sets that have just so many jokers, 1 or 2, among their cards."""
    hand = s.seat.hand[acting_chair(s, t, g)]
    sets = 1 << 4 * JOKER + jokers - 1  # H6
    if t.wild_jokers:
        sets = sets | (sets_in(hand) & (15 >> jokers) * SINGLES) << jokers  # H7
    return (sets & own_sets(s, t, g)) * (rank_counts(hand) >> 4 * JOKER >= jokers)


@portable
def legal_decrees(s: State, g: Games) -> Ints:
    """Return the decrees that are legal now, as the bits of a word."""
    return where(s.game.phase[g] == DECREE, open_decrees(s.game.play_rules[g]), 0)


@portable
def is_legal(s: State, t: Setup, g: Games, action: Ints) -> Bools:
    """Return whether an action, which must be from 0 to below `t.actions`, is legal."""
    if t.suits:
        passing = (action == t.pass_action) & (s.game.legal[g] >> PASS == 1)
        legal = (passing | may_lay(s, t, g, action)) * 1
    else:
        legal = s.game.legal[g] >> (action & 63)
    if t.decrees or (t.jokers and not t.suits):  # their actions follow the pass
        decree = action - t.pass_action - 1
        decreeing = (decree >= 0) & (decree < DECREES)
        legal = where(decreeing, legal_decrees(s, g) >> (decree & 63), legal)
    if t.jokers and not t.suits and some(action >= FIRST_JOKER):
        sets = legal_with_jokers(s, t, g, lookup(JOKERS_IN, action))
        legal = where(action >= FIRST_JOKER, sets >> lookup(PLAIN_SET_OF, action), legal)
    return legal & 1 == 1


@portable
def cards_of(t: Setup, hand: Ints, action: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Return the cards of `hand` that an action plays or gives, and their face, rank and number."""
    if t.suits:
        cards = lookup(CARDS_OF, action)
        return cards, cards, lookup(RANK_OF, action), card_count(cards)
    if t.jokers:
        set_, jokers, held = lookup(PLAIN_SET_OF, action), lookup(JOKERS_IN, action), hand & JOKERS
        cards = _take(hand, set_ & ~3, (set_ & 3) + 1 - jokers)
        cards |= where(jokers == 2, held, lowest_bit(held) * jokers)
        return cards, rank_counts(cards), set_ >> 2, (set_ & 3) + 1
    at, size = action & ~3, (action & 3) + 1
    return _take(hand, at, size), size << at, action >> 2, size


@portable
def _take(hand: Ints, at: Ints, count: Ints) -> Ints:
    """Take so many cards of the rank whose bits start at `at`."""
    return lookup(_TAKEN, count << 4 | hand >> at & 15) << at


@portable
def face_of(t: Setup, cards: Ints) -> Ints:
    """Return what others can see of some cards: themselves or, without suits, a count a rank."""
    return cards if t.suits else rank_counts(cards)
