"""Saying why a move is illegal. `legal.py` has decided that it is; this only names the rule."""

from president_env.backends.base import Backend
from president_env.card_text import RANKS
from president_env.encoding.notation import move_name, set_name
from president_env.options import Rules, higher_suit_wins
from president_env.rules.cards import JOKER, JOKERS, rank_counts
from president_env.rules.legal import order_reversed
from president_env.rules.play_rules import BIGGER_SETS
from president_env.rules.state import DECREE, EMPTY, GIVE, OPEN, OVER

OPENING_RULE = "the opening set must contain the 3♣ (C3)"


def legal_moves(backend: Backend, g: int) -> dict[str, int]:
    actions = backend.masks(backend.encoding, backend.everyone[g : g + 1])[0].nonzero()[0].tolist()
    giving = backend.s.game.phase[g] == GIVE
    return {move_name(backend.encoding, action, giving): action for action in actions}


def refusal(backend: Backend, rules: Rules, g: int, action: int) -> str:
    """The move, the rule that it breaks, and the legal moves."""
    if backend.s.game.phase[g] == OVER:
        return "The match is over (C13): reset to start another."
    legal = ", ".join(f"{name} ({number})" for name, number in legal_moves(backend, g).items())
    if not 0 <= action < backend.encoding.actions:
        last = backend.encoding.actions - 1
        return f"Action {action} is out of range 0 to {last}. Legal moves: {legal}."
    name = move_name(backend.encoding, action)
    return (
        f"Illegal move '{name}' (action {action}) by player {backend.s.game.actor[g]}: "
        f"{broken_rule(backend, rules, g, action)}. Legal moves: {legal}."
    )


def broken_rule(backend: Backend, rules: Rules, g: int, action: int) -> str:
    s, encoding = backend.s, backend.encoding
    phase, hand = s.game.phase[g], int(s.seat.hand[g * encoding.players + int(s.game.turn[g])])
    move = encoding.moves[action]
    if move.kind == "decree":
        if not rules.decrees:
            return "this table has no decrees (D11)"
        if phase == DECREE:
            return "a decree must change its rule (D11)"
        return "a decree comes only before the lead of a later hand (D11)"
    if phase == DECREE:
        return "the President must first decree, or decline to (D11)"
    if phase == GIVE and move.size != 1:
        return "a card must be given back, one at a time (C10)"
    if move.set is None:
        return "a leader cannot pass (C4)"
    jokers, others = move.jokers, move.size - move.jokers
    if jokers and not rules.jokers:
        return "this table has no jokers (H6)"
    if jokers and others and not rules.wild_jokers:
        return "jokers are not wild here, and go only by themselves (H7)"
    short = others > rank_counts(hand) >> 4 * move.rank & 7 or jokers > (hand & JOKERS).bit_count()
    if move.cards & ~hand if move.suits else short:
        return f"those cards are not in the hand ({'C10' if phase == GIVE else 'C4'})"
    if phase == OPEN or s.game.top[g] == EMPTY:
        return OPENING_RULE
    return _does_not_beat(backend, rules, g, move.set, int(s.game.top[g]))


def _does_not_beat(backend: Backend, rules: Rules, g: int, played: int, top: int) -> str:
    if played & 3 != top & 3:
        if backend.s.game.play_rules[g] & BIGGER_SETS:
            return f"a set needs at least as many cards as the {set_name(top)} it covers (D3)"
        return f"a set needs as many cards as the {set_name(top)} it covers (C5)"
    if played == top and higher_suit_wins(rules):
        return "a set of equal rank needs a higher suit (D4)"
    equal = "" if rules.equal_rank == "never" else " or equal to"
    if top >> 2 == JOKER:
        return "no rank is above the jokers (H6)"
    turned = backend.s.game.jack_back[g]
    if order_reversed(backend.s, backend.t, g):
        cause, rule = ("after jacks", "H9") if turned else ("in a revolution", "H3")
        return f"{cause} the rank must be lower than{equal} {RANKS[top >> 2]} ({rule})"
    if turned:
        return f"after jacks the rank must again be higher than{equal} {RANKS[top >> 2]} (H9)"
    return f"the rank must be higher than{equal} {RANKS[top >> 2]} (C5)"
