"""What a learner may ask besides its observation, in all three one-seat environments."""

import numpy as np

from president_env.engine.asking import Context
from president_env.engine.ended import EndedHand
from president_env.envs.learner_seats import LearnerSeats


class LearnerView:
    """Contexts and ended hands have a row for each table, even at one, as an agent gets them."""

    _seat: LearnerSeats

    def context(self) -> Context:
        """The learner's `Context`. Its history and text need `history=True`."""
        with self._seat.lock:
            return self._seat.context()

    def ended_hands(self) -> list[EndedHand]:
        """What the latest step or reset would have given to `end_hand`. Needs `history=True`."""
        with self._seat.lock:
            return self._seat.ended_hands()


class ManyLearners(LearnerView):
    """The view from many tables."""

    def action_masks(self) -> np.ndarray:
        """The learners' legal actions."""
        with self._seat.lock:
            return self._seat.masks()

    def history(self) -> np.ndarray:
        """Each hand so far as its learner saw it, shape (N, T, k). Needs `history=True`."""
        with self._seat.lock:
            return self._seat.history()

    def text(self) -> list[str]:
        """Each learner's prompt, as `Engine.text` gives it. Needs `history=True`."""
        return self.context().text

    def hidden(self) -> np.ndarray:
        """All hands by seat from each learner's, as `Engine.hidden` gives them. Privileged."""
        with self._seat.lock:
            return self._seat.hidden()
