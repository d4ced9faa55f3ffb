"""Whether it can matter what a joker is declared as, so that a person is asked only then."""

from collections.abc import Hashable

from president_env.engine.match import Match
from president_env.rules.cards import card_count
from president_env.rules.tricks import able_seats


def effect_of(match: Match, action: int) -> Hashable:
    """Return all that a legal play changes for the rest of the hand, as far as its player can know.

    Two declarations of a joker with the same effect lead to the same game.
    """
    seat = match.number("turn")
    after = Match(match.engine[0])
    if after.play(action) is not None:
        return "it ends the hand"
    s, t = after.backend.s, after.backend.t
    position = after.player, after.reversed, after.number("revolution")
    if after.number("to_beat") == after.encoding.pass_action:
        return position, "it ends the trick"

    own = int(s.seat.hand[seat])
    able = able_seats(s, t, 0)
    others = [other for other in range(t.players) if other != seat and able >> other & 1]
    longest = max((int(s.seat.cards[other]) for other in others), default=0)
    theirs = _answers(after, after.number("unplayed") & ~own, longest)
    ours = _answers(after, own, card_count(own) * match.rules.own_play)
    return position, theirs, ours


def _answers(after: Match, cards: int, longest: int) -> frozenset[tuple[int, bool]]:
    """Return each answer of up to `longest` of these cards, and whether it locks the suits."""
    supposed = Match(after.engine[0])
    backend, moves = supposed.backend, after.encoding.moves
    backend.s.seat.hand[supposed.number("turn")] = cards
    backend.refresh()
    on_top = moves[after.number("to_beat")]
    return frozenset(
        (action, after.rules.suit_lock and moves[action].suits == on_top.suits)
        for action in supposed.engine.legal_actions()[0].tolist()
        if 0 < moves[action].size <= longest and action >= 0
    )
