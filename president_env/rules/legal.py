"""Which moves are legal, and which cards an action stands for."""

import numpy as np

from president_env.rules.cards import (
    CLUBS,
    DECK,
    FOUR,
    JOKER,
    JOKERS,
    SINGLES,
    TWO,
    card_count,
    rank_counts,
    sets_in,
)
from president_env.rules.moves import CARDS_OF, FIRST_JOKER, JOKERS_IN, SET_OF, SUBSETS
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    first_row,
    lookup,
    lowest_bit,
    portable,
    where,
)
from president_env.rules.play_rules import (
    BIGGER_SETS,
    REVOLUTIONS,
    SOCIAL_FOURS,
    TWOS_ON_ANYTHING,
    in_force,
    open_decrees,
)
from president_env.rules.state import DECREE, EMPTY, GIVE, OPEN, PASS, PHASES, PLAY, Setup, State


def _words(conditions: np.ndarray) -> np.ndarray:
    """Each row of conditions as the bits of a word."""
    return np.asarray(conditions @ (1 << np.arange(conditions.shape[-1], dtype=np.int64))).ravel()


# By the set to beat: the sets that are higher, lower and bigger.
_rank, _size = np.divmod(np.arange(54), 4)
_top_rank, _top_size = np.divmod(np.arange(EMPTY + 1)[:, None], 4)
HIGHER = _words((_size == _top_size) & (_rank > _top_rank))
# H6: jokers stay on top whichever way the order runs.
LOWER = _words(
    (_size == _top_size) & ((_rank < _top_rank) | (_rank == JOKER)) & (_top_rank < JOKER)
)
BIGGER = _words(_size > _top_size)
_FACES = np.array([(top & 3) + 1 << (top & ~3) for top in range(EMPTY)] + [0], np.int64)

# By one rank's four bits: the choices of suits that fit them, as 15 bits.
_choice, _bits = np.arange(1, 16), np.arange(16)[:, None]
_WITHIN = _words(_choice & ~_bits == 0)
_OF_SIZES = _words(_bits >> (card_count(_choice) - 1) & 1)
_ABOVE = _words(_choice > _bits)  # for other cards than these, a larger number is a better suit
_WITH_CLUB = int(_words(_choice >> CLUBS & 1)[0])


def _first_suits(held: int, size: int) -> int:
    """Clubs go first, so that an opening set holds the 3♣."""
    suits = [suit for suit in sorted(range(4), key=lambda x: x != CLUBS) if held >> suit & 1]
    return sum(1 << suit for suit in suits[:size])


_TAKEN = np.array([_first_suits(held, n) for n in range(5) for held in range(16)], np.int64)


_ON_EMPTY_TABLE = np.zeros(len(PHASES), np.int64)
_ON_EMPTY_TABLE[[PLAY, OPEN, GIVE]] = DECK | JOKERS, 15, SINGLES | 1 << 4 * JOKER  # C4, C3, C10


@portable
def acting_chair(s: State, t: Setup, g: Games) -> Ints:
    return first_row(g, t.players) + s.game.turn[g]


@portable
def order_reversed(s: State, t: Setup, g: Games) -> Ints:
    """H3, H9: 1 while low ranks beat high ones."""
    revolution = s.game.revolution[g]
    return revolution ^ s.game.jack_back[g] if t.jack_back else revolution


@portable
def face_to_beat(s: State, t: Setup, g: Games) -> Ints:
    """The cards on top, as a face. H7: a wild joker shows as a card of the set's rank."""
    return lookup(CARDS_OF, s.game.to_beat[g]) if t.suits else lookup(_FACES, s.game.top[g])


@portable
def beating_sets(s: State, t: Setup, g: Games, top: Ints) -> Ints:
    """Every set that may be laid on `top`."""
    sets = lookup(HIGHER, top)  # C5
    if t.possible_rules & REVOLUTIONS != 0 or t.jack_back:
        sets = where(order_reversed(s, t, g) == 1, lookup(LOWER, top), sets)
    if t.equal_rank:
        sets |= 1 << top  # D4
    if t.possible_rules & BIGGER_SETS:
        sets |= in_force(s, t, g, BIGGER_SETS) * lookup(BIGGER, top)  # D3
    if t.possible_rules & TWOS_ON_ANYTHING:
        sets |= in_force(s, t, g, TWOS_ON_ANYTHING) * (15 << 4 * TWO)  # D6
    if t.possible_rules & SOCIAL_FOURS:
        sets |= in_force(s, t, g, SOCIAL_FOURS) * (15 << 4 * FOUR)  # D7
    return sets


@portable
def allowed_sets(s: State, t: Setup, g: Games) -> Ints:
    """Every set that may be laid or given now, whoever holds it."""
    top = s.game.top[g]
    return where(top == EMPTY, lookup(_ON_EMPTY_TABLE, s.game.phase[g]), beating_sets(s, t, g, top))


@portable
def find_legal(s: State, t: Setup, g: Games) -> None:
    """Note who acts next and what they may do. Runs after every change of position."""
    chair, top = acting_chair(s, t, g), s.game.top[g]
    s.game.actor[g] = s.seat.player[chair]
    sets = sets_in(s.seat.hand[chair]) & allowed_sets(s, t, g)
    s.game.legal[g] = (sets & DECK if t.jokers else sets) | (top != EMPTY) * (1 << PASS)  # C6
    if t.higher_suit:
        # An equal set only counts if some choice of suits makes it legal.
        equal = (1 << top) & DECK
        choices = legal_suits(s, t, g, top >> 2) & lookup(_OF_SIZES, 1 << (top & 3))
        s.game.legal[g] &= ~where(choices == 0, equal, 0)


@portable
def legal_suits(s: State, t: Setup, g: Games, rank: Ints) -> Ints:
    """Where moves name suits: the legal choices among the suits of `rank`, as 15 bits."""
    held = s.seat.hand[acting_chair(s, t, g)] >> 4 * rank & 15
    sizes = (s.game.legal[g] & DECK) >> 4 * rank & 15
    choices = lookup(_WITHIN, held) & lookup(_OF_SIZES, sizes)
    if t.higher_suit:  # D4
        equal_size = ((1 << s.game.top[g]) & DECK) >> 4 * rank & 15
        covered = face_to_beat(s, t, g) >> 4 * rank & 15
        choices &= lookup(_ABOVE, covered) | ~lookup(_OF_SIZES, equal_size)
    return where(s.game.phase[g] == OPEN, choices & _WITH_CLUB, choices)  # C3


@portable
def legal_with_jokers(s: State, t: Setup, g: Games, jokers: Ints) -> Ints:
    """The legal sets that have just so many jokers, 1 or 2, among their cards."""
    hand = s.seat.hand[acting_chair(s, t, g)]
    sets = 1 << 4 * JOKER + jokers - 1  # H6
    if t.wild_jokers:
        sets = sets | (sets_in(hand) & (15 >> jokers) * SINGLES) << jokers  # H7
    return (sets & allowed_sets(s, t, g)) * (rank_counts(hand) >> 4 * JOKER >= jokers)


@portable
def legal_decrees(s: State, g: Games) -> Ints:
    return where(s.game.phase[g] == DECREE, open_decrees(s.game.play_rules[g]), 0)


@portable
def is_legal(s: State, t: Setup, g: Games, action: Ints) -> Bools:
    """Whether an action, which must be from 0 to below `t.actions`, is legal."""
    if t.suits:
        choices = legal_suits(s, t, g, action // SUBSETS)
        legal = where(action == t.pass_action, s.game.legal[g] >> PASS, choices >> action % SUBSETS)
    else:
        legal = s.game.legal[g] >> (action & 63)
    if t.actions > t.pass_action + 1:
        decree = action - t.pass_action - 1
        legal = where(decree >= 0, legal_decrees(s, g) >> (decree & 63), legal)
    if t.jokers:
        sets = legal_with_jokers(s, t, g, lookup(JOKERS_IN, action))
        legal = where(action >= FIRST_JOKER, sets >> lookup(SET_OF, action), legal)
    return legal & 1 == 1


@portable
def only_move(s: State, t: Setup, g: Games) -> Ints:
    """The action of a seat that has no choice; otherwise -1."""
    legal = s.game.legal[g]
    action = where(legal & (legal - 1) == 0, bit_length(legal) - 1, -1)
    if t.suits:
        rank = (action & 63) >> 2
        choices = legal_suits(s, t, g, rank)
        single = (action >= 0) & (choices & (choices - 1) == 0)
        chosen = where(single, SUBSETS * rank + bit_length(choices) - 1, -1)
        action = where(action == PASS, t.pass_action, chosen)
    if t.jokers:
        one, two = legal_with_jokers(s, t, g, 1), legal_with_jokers(s, t, g, 2)
        action = where(one | two == 0, action, where(legal | two == 0, FIRST_JOKER, -1))
    return action


@portable
def cards_of(t: Setup, hand: Ints, action: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The cards of `hand` that an action plays or gives: with their face, rank and number."""
    if t.suits:
        rank, suits = action // SUBSETS, action % SUBSETS + 1
        return suits << 4 * rank, suits << 4 * rank, rank, card_count(suits)
    if t.jokers:
        set_, jokers, held = lookup(SET_OF, action), lookup(JOKERS_IN, action), hand & JOKERS
        cards = _take(hand, set_ & ~3, (set_ & 3) + 1 - jokers)
        cards |= where(jokers == 2, held, lowest_bit(held) * jokers)
        return cards, rank_counts(cards), set_ >> 2, (set_ & 3) + 1
    at, size = action & ~3, (action & 3) + 1
    return _take(hand, at, size), size << at, action >> 2, size


@portable
def _take(hand: Ints, at: Ints, count: Ints) -> Ints:
    """So many cards of the rank whose bits start at `at`."""
    return lookup(_TAKEN, count << 4 | hand >> at & 15) << at


@portable
def face_of(t: Setup, cards: Ints) -> Ints:
    return cards if t.suits else rank_counts(cards)
