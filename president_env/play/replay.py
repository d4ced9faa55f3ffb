"""A game record as frames, as a page and as a GIF."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from president_env.agents.registry import Entrant
from president_env.agents.seating import Seating
from president_env.arena.records import Record
from president_env.errors import PresidentError, require
from president_env.files import PathLike, replacing
from president_env.play.seat import ranked_moves
from president_env.render.frames import Frame, frame_of, frames_after
from president_env.render.narration import Narrator

STATIC = Path(__file__).parent / "static"
MAX_MOVES, MAX_GIF_FRAMES = 50_000, 2_000
GIF_MILLISECONDS = 800


def preferences_line(name: str, moves: Sequence[tuple[str, float]]) -> str:
    liked = [f"{move} {odds:.0%}" for move, odds in moves[:5] if odds >= 0.005]
    return f"{name} would play: {', '.join(liked)}"


def record_frames(record: Record, seer: int | None, adviser: Entrant | None) -> list[Frame]:
    """Each frame before a move that `seer` can judge has the adviser's preferences as `note`."""
    if sum(map(len, record.moves)) > MAX_MOVES:
        raise PresidentError(f"A replay shows at most {MAX_MOVES:,} moves.")
    names = [f"{name} {p}" for p, name in enumerate(record.players)]
    steps = record.replay()
    game, _ = first = next(steps)
    narrator = Narrator(game)
    frames = [frame_of(narrator, seer, names)]
    advisers = [(adviser.build(0), adviser.name)] if adviser else []
    seating = Seating(narrator.match.engine, advisers)
    for step in itertools.chain([first], steps, [None]):  # each step makes the move before it
        if step is not first:
            narrator.follow()
            frames += frames_after(frames[-1], narrator)
        if step and adviser and seer in (None, game.player):
            frames[-1]["note"] = preferences_line(adviser.name, ranked_moves(seating, game))
    return frames


def replay_page(frames: Sequence[Frame]) -> str:
    page = (STATIC / "replay.html").read_text("utf-8")
    for name in ("table.css", "table.js", "replay.js"):
        page = page.replace(f"/* {name} */", (STATIC / name).read_text("utf-8"))
    # With "<" escaped, no name can close the script that holds it.
    return page.replace("/* scenes */", json.dumps(frames).replace("<", "\\u003c"))


def write_gif(path: PathLike, frames: Sequence[Frame]) -> None:
    require("matplotlib", "plot")
    from president_env.render.picture import draw_frame

    if len(frames) > MAX_GIF_FRAMES:
        raise PresidentError(f"A GIF holds at most {MAX_GIF_FRAMES:,} steps. Choose one --hand.")
    pictures = (draw_frame(frame, frame.get("note", "")).quantize(64, 2) for frame in frames)
    with replacing(path) as scratch:
        options = {"append_images": pictures, "duration": GIF_MILLISECONDS, "loop": 0}
        next(pictures).save(scratch, "gif", save_all=True, **options)
