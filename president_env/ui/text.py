"""A scene as text."""

from typing import Any

from president_env.ui.scene import Scene, to_beat
from president_env.ui.story import pretty

_PHASES = {"open": "to open", "play": "to play", "give": "to give back", "decree": "to decree"}


def describe_scene(scene: Scene, events: bool = True) -> str:
    players = scene["players"]
    lines = [f"Hand {scene['hand']} ({scene['rules']})"]
    if scene["decrees"]:
        lines.append("Decrees in force: " + ", ".join(scene["decrees"]))
    if scene["revolution"]:
        lines.append("Revolution: low cards win")
    rows = [_row(scene, p, players[p]) for p in scene["seating"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        lines.append("  ".join(cells).rstrip())
    if events and scene["events"]:
        lines.append(" ".join(event["text"] for event in scene["events"]))
    top = to_beat(scene)
    table = f"To beat: {pretty(top['cards'])} ({players[top['player']]['name']})" if top else None
    if scene["phase"] == "over":
        lines.append("The match is over.")
    elif scene["turn"] is not None:
        turn = f"{players[scene['turn']]['name']} {_PHASES[scene['phase']]}"
        lines.append(f"{table or 'The table is empty'}. {turn}.")
    return "\n".join(lines)


def counted(count: int, word: str) -> str:
    return f"{count} {word}{'s' * (count != 1)}"


def status(player: dict[str, Any]) -> str:
    if player["finished"]:
        return f"out: {player['finished']}"
    return "skipped" if player["skipped"] else "passed" if player["passed"] else ""


def _row(scene: Scene, number: int, player: dict[str, Any]) -> list[str]:
    drinks = counted(player["sips"], "sip") + ", " + counted(player["refills"], "refill")
    return [
        (">" if number == scene["turn"] else " ") + " " + player["name"],
        (player["title"] or "") + " (hat)" * player["hat"],
        counted(player["score"], "point"),
        drinks if scene["drinking"] else "",
        status(player),
        counted(player["cards"], "card") if player["hand"] is None else pretty(player["hand"]),
    ]
