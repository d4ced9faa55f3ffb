"""The game that environments hand out: it can show itself."""

import io
from typing import Any

from president_env.engine.game import Game
from president_env.errors import MissingExtraError, require
from president_env.render.frames import frame_of
from president_env.render.narration import Narrator
from president_env.render.text import describe_frame


def as_text(game: Game, seer: int | None) -> str:
    """Return the game as player `seer` may see it. With no `seer`, all hands are open."""
    return describe_frame(frame_of(Narrator(game), seer))


def as_picture(game: Game, seer: int | None) -> Any:
    """Return the game as a PIL image, as player `seer` may see it."""
    require("matplotlib", "plot")
    from president_env.render.picture import draw_frame

    return draw_frame(frame_of(Narrator(game), seer))


class ShownGame(Game):
    """A game that prints as text, and is a picture in a notebook, with all hands open."""

    def __str__(self) -> str:
        return as_text(self, None)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_png_(self) -> bytes | None:
        png = io.BytesIO()
        try:
            as_picture(self, None).save(png, "png")
        except MissingExtraError:
            return None  # the notebook shows the text
        return png.getvalue()
