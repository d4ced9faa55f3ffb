"""Saying why a move is illegal. `legal.py` has decided that it is; this only names the rule."""

import dataclasses

from president_env.backends.base import Backend
from president_env.card_text import RANK_NAMES, counted, pretty, suit_signs
from president_env.encoding.notation import move_name
from president_env.options import PRESETS, Rules, all_powers, higher_suit_wins
from president_env.power_text import plural
from president_env.rules.cards import JOKER, JOKERS, rank_counts
from president_env.rules.legal import order_reversed, ranks_on_top
from president_env.rules.moves import Move, offered
from president_env.rules.play_rules import BIGGER_SETS
from president_env.rules.state import DECREE, EMPTY, GIVE, OPEN, OVER


def opening_rule(rules: Rules) -> str:
    """Word the rule on what a match's first play must hold."""
    if rules.opening == "card":
        return f"the opening play must contain the {pretty([rules.opening_card])} (U8)"
    return "the opening set must contain the 3♣ (C3)"


def legal_moves(backend: Backend, g: int) -> dict[str, int]:
    """Return the action of each legal move in game `g`, by the move's notation."""
    actions = backend.legal_actions(backend.everyone[g : g + 1])[0].tolist()
    giving = backend.s.game.phase[g] == GIVE
    return {
        move_name(backend.encoding, action, giving): action for action in actions if action >= 0
    }


def refusal(backend: Backend, rules: Rules, g: int, action: int) -> str:
    """Explain a refusal: the move, the rule that it breaks, and the legal moves."""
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
    """Name the rule that an illegal action breaks."""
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
        return (
            opening_rule(rules)
            if phase == OPEN and rules.lead_pass
            else "a leader cannot pass (C4)"
        )
    jokers, others = move.jokers, move.size - move.jokers
    if jokers and not rules.jokers:
        return "this table has no jokers (H6)"
    if jokers and others and not rules.wild_jokers:
        return "jokers are not wild here, and go only by themselves (H7)"
    if move.kind == "sequence" and rules.sequences == "none":
        return "this table has no sequences (U3)"
    if move.needs & ~offered(rules) and not move.cards & ~hand:
        if not move.needs & ~offered(dataclasses.replace(PRESETS["daihinmin"], ranks=rules.ranks)):
            return "here a joker cannot be a fifth card, or go beyond the 3 or the 2 (U5)"
        return "a joker must stand for a card of this table's deck (U2)"
    if move.cards & ~hand if encoding.suits else _lacks(hand, move):
        return f"those cards are not in the hand ({'C10' if phase == GIVE else 'C4'})"
    if phase == GIVE:
        return "only a card of the lowest rank in the hand may be given back (P8)"
    if phase == OPEN or s.game.top[g] == EMPTY:
        return opening_rule(rules)
    if encoding.suits and (reason := _suited_reason(backend, rules, g, move)):
        return reason
    return _does_not_beat(backend, rules, g, move.set, int(s.game.top[g]))


def _lacks(hand: int, move: Move) -> bool:
    held = rank_counts(hand) >> 4 * move.rank & 7
    return move.size - move.jokers > held or move.jokers > (hand & JOKERS).bit_count()


def _suited_reason(backend: Backend, rules: Rules, g: int, move: Move) -> str | None:
    """Return the reason, where it is one that a table without suits does not have."""
    top = backend.encoding.moves[backend.s.game.to_beat[g]]
    if top.kind == "sequence" and (move.kind, move.size) != (top.kind, top.size):
        return f"only a sequence of {top.size} cards goes on this one (U3)"
    if top.kind != move.kind:
        return "a sequence goes on no set (U3)"
    if top.rank == JOKER and rules.spade_three:
        return "only the 3♠ beats a lone joker (U7)"
    if backend.s.game.locked[g] and move.suits not in (0, top.suits):
        return f"the trick is locked to {suit_signs(top.suits)} (U6)"
    if top.kind == "sequence":
        way = "lower" if order_reversed(backend.s, backend.t, g) else "higher"
        if rules.sequences == "disjoint":
            return f"every rank must be {way} than all that it covers (U3)"
        return f"a sequence must be {way} than the one that it covers (U3)"
    if max(top.size, move.size) > 4:
        return _needs_cards(top.size, False)
    return None


def _needs_cards(count: int, or_more: bool) -> str:
    cards = "one card" if count == 1 else counted(count, "card")
    if or_more:
        return f"the play to beat has {cards}, so a set needs at least as many (D3)"
    return f"the play to beat has {cards}, so a set must have just as many (C5)"


def _does_not_beat(backend: Backend, rules: Rules, g: int, played: int, top: int) -> str:
    if played & 3 != top & 3:
        return _needs_cards((top & 3) + 1, backend.s.game.play_rules[g] & BIGGER_SETS != 0)
    if played == top and higher_suit_wins(rules):
        return "a set of equal rank needs a higher suit (D4)"
    equal = "" if rules.equal_rank == "never" else " or equal to"
    if top >> 2 == JOKER:
        return "no rank is above the jokers (H6)"
    s, t, rank = backend.s, backend.t, pretty(RANK_NAMES[top >> 2])
    way = "lower" if order_reversed(s, t, g) else "higher"
    if ranks_on_top(s, t, g) & t.lowering:
        return f"on {plural(RANK_NAMES[top >> 2])} the rank must be {way} than{equal} {rank} (P5)"
    if s.game.jack_back[g]:
        turning = [plural(rank) for rank, power in all_powers(rules).items() if power == "back"]
        again, rule = "again " * (way == "higher"), "H9" if turning == ["jacks"] else "P6"
        cause = " or ".join(turning)
        return f"after {cause} the rank must {again}be {way} than{equal} {rank} ({rule})"
    if way == "lower":
        return f"in a revolution the rank must be lower than{equal} {rank} (H3)"
    return f"the rank must be higher than{equal} {rank} (C5)"
