"""What a learner may ask besides its observation, in all three one-seat environments."""

import numpy as np

from president_env.engine.asking import Context
from president_env.engine.ended import EndedHand
from president_env.envs.learner_seats import LearnerSeats


class LearnerView:
    """Contexts and ended hands have a row for each table, even at one, as an agent gets them."""

    _seat: LearnerSeats

    def context(self) -> Context:
        """Return the learner's `Context`. Its history and text need `history=True`."""
        with self._seat.lock:
            return self._seat.context()

    def ended_hands(self) -> list[EndedHand]:
        """Return what the last step or reset would give `end_hand`. This needs `history=True`."""
        with self._seat.lock:
            return self._seat.ended_hands()


class ManyLearners(LearnerView):
    """The view from many tables."""

    def action_masks(self) -> np.ndarray:
        """Return the masks (N, A) of the learners' legal actions."""
        with self._seat.lock:
            return self._seat.masks()

    def history(self) -> np.ndarray:
        """Return each hand so far (N, T, k), as its learner saw it. This needs `history=True`."""
        with self._seat.lock:
            return self._seat.history()

    def text(self) -> list[str]:
        """Return each learner's prompt, as `Engine.text` gives it. This needs `history=True`."""
        return self.context().text

    def hidden(self) -> np.ndarray:
        """Return all hands (N, players, cards) by seat from each learner's. This is privileged."""
        with self._seat.lock:
            return self._seat.hidden()
