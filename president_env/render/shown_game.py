"""The game that environments hand out: it can show itself."""

import io
from typing import Any

from president_env.engine.game import Game
from president_env.errors import MissingExtraError, require
from president_env.render.frames import frame_of
from president_env.render.narration import story_of
from president_env.render.text import describe_frame


class ShownGame(Game):
    """Prints as text, and is a picture in a notebook. Both have all hands open."""

    def __str__(self) -> str:
        return self._text(None)

    def _text(self, seer: int | None) -> str:
        return describe_frame(frame_of(story_of(self), seer))

    def _picture(self, seer: int | None) -> Any:
        require("matplotlib", "plot")
        from president_env.render.picture import draw_frame

        return draw_frame(frame_of(story_of(self), seer))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_png_(self) -> bytes | None:
        png = io.BytesIO()
        try:
            self._picture(None).save(png, "png")
        except MissingExtraError:
            return None  # the notebook shows the text
        return png.getvalue()
