"""One seat's whole view in words, for agents that read."""

from president_env.engine.game import Game
from president_env.options import suits_visible
from president_env.render.frames import frame_of
from president_env.render.narration import Narrator, tell
from president_env.render.text import describe_frame


def seat_text(game: Game, player: int) -> str:
    """The table, the hand so far and the legal moves, with "You" for `player`."""
    narrator = Narrator(game)
    names = ["You" if p == player else f"player_{p}" for p in range(game.rules.players)]
    frame, told = frame_of(narrator, player, names), narrator.hand
    if not suits_visible(game.rules):
        # The engine picks the suits in a fixed order, so they would tell what else a hand holds.
        own = frame["players"][player]
        own["hand"] = [card[0] for card in own["hand"] or ()]
        for play in frame["pile"]:
            play["cards"] = [card[0] for card in play["cards"]]
        told = [event._replace(cards=[card[0] for card in event.cards]) for event in told]
    sentences = [tell(e, names, player) for e in told if frame["drinking"] or e.kind != "refill"]
    lines = [describe_frame(frame, events=False), "This hand so far:", *sentences]
    if game.player == player and game.phase != "over":
        lines.append(f"Your legal moves: {', '.join(game.legal_moves())}")
    return "\n".join(lines)
