"""A frame as text."""

from president_env.card_text import counted, pretty
from president_env.render.frames import Frame, PlayerFrame, to_beat

_PHASES = {"open": "to open", "play": "to play", "give": "to give back", "decree": "to decree"}


def describe_frame(frame: Frame, events: bool = True) -> str:
    """Return the frame as lines of text: a row for each player, and the play to beat."""
    players = frame["players"]
    lines = [f"Hand {frame['hand']} ({frame['rules']})"]
    if frame["decrees"]:
        lines.append("Decrees in force: " + ", ".join(frame["decrees"]))
    if order := order_in_force(frame):
        lines.append(order)
    rows = [_row(frame, p, players[p]) for p in frame["seating"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        lines.append("  ".join(cells).rstrip())
    if events and frame["events"]:
        lines.append(" ".join(event["text"] for event in frame["events"]))
    top = to_beat(frame)
    cards = top and pretty(top["cards"]).replace("joker", f"joker {top['joker']}".strip())
    table = f"To beat: {cards} ({players[top['player']]['name']})" if top else None
    if frame["phase"] == "over":
        lines.append("The match is over.")
    elif frame["turn"] is not None:
        turn = f"{players[frame['turn']]['name']} {_PHASES[frame['phase']]}"
        lines.append(f"{table or 'The table is empty'}. {turn}.")
    return "\n".join(lines)


def order_in_force(frame: Frame) -> str:
    """Word any change of the rank order and any lock, or return an empty text."""
    locked = frame["locked"] and f"Locked to {frame['locked']}"
    return ". ".join(filter(None, (frame["order"], locked)))


def status(player: PlayerFrame) -> str:
    """Say in a word or two whether a player is out, was skipped or has passed."""
    if player["finished"]:
        return f"out: {player['finished']}"
    return "skipped" if player["skipped"] else "passed" if player["passed"] else ""


def _row(frame: Frame, number: int, player: PlayerFrame) -> list[str]:
    drinks = counted(player["sips"], "sip") + ", " + counted(player["refills"], "refill")
    return [
        (">" if number == frame["turn"] else " ") + " " + player["name"],
        (player["title"] or "") + " (hat)" * player["hat"],
        counted(player["score"], "point"),
        drinks if frame["drinking"] else "",
        status(player),
        counted(player["cards"], "card") if player["hand"] is None else pretty(player["hand"]),
    ]
