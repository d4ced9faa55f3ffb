"""A game record as scenes, as a page and as a GIF."""

import json
from collections.abc import Sequence
from pathlib import Path

from president_env.agents.registry import Entrant
from president_env.arena.records import Record
from president_env.errors import PresidentError, require
from president_env.files import PathLike, replacing
from president_env.ui.scene import Scene, scene_of, scenes_after
from president_env.ui.seat import ranked_moves
from president_env.ui.story import Story

STATIC = Path(__file__).parent / "static"
MAX_MOVES, MAX_GIF_SCENES = 50_000, 2_000
GIF_MILLISECONDS = 800


def preferences_line(name: str, moves: Sequence[tuple[str, float]]) -> str:
    liked = [f"{move} {odds:.0%}" for move, odds in moves[:5] if odds >= 0.005]
    return f"{name} would play: {', '.join(liked)}"


def record_scenes(record: Record, seer: int | None, adviser: Entrant | None) -> list[Scene]:
    """Each scene before a move that `seer` can judge has the adviser's preferences as `note`."""
    if sum(map(len, record.moves)) > MAX_MOVES:
        raise PresidentError(f"A replay shows at most {MAX_MOVES:,} moves.")
    story, agent = Story(record._new_game()), adviser.build(0) if adviser else None
    scenes = [scene_of(story, seer, [f"{name} {p}" for p, name in enumerate(record.players)])]
    for _, action in record.replay():
        before = scenes[-1]
        if adviser and agent and seer in (None, story.game.player):
            note = preferences_line(adviser.name, ranked_moves(agent, story.game))
            scenes[-1] = before | {"note": note}
        story.play(action)
        scenes += scenes_after(before, story)
    return scenes


def replay_page(scenes: Sequence[Scene]) -> str:
    page = (STATIC / "replay.html").read_text("utf-8")
    for name in ("table.css", "table.js", "replay.js"):
        page = page.replace(f"/* {name} */", (STATIC / name).read_text("utf-8"))
    # With "<" escaped, no name can close the script that holds it.
    return page.replace("/* scenes */", json.dumps(scenes).replace("<", "\\u003c"))


def write_gif(path: PathLike, scenes: Sequence[Scene]) -> None:
    require("matplotlib", "plot")
    from president_env.ui.picture import draw_scene

    if len(scenes) > MAX_GIF_SCENES:
        raise PresidentError(f"A GIF holds at most {MAX_GIF_SCENES:,} steps. Choose one --hand.")
    frames = (draw_scene(scene, scene.get("note", "")).quantize(64, 2) for scene in scenes)
    with replacing(path) as scratch:
        options = {"append_images": frames, "duration": GIF_MILLISECONDS, "loop": 0}
        next(frames).save(scratch, "gif", save_all=True, **options)
