"""Seat a model that you saved with MaskablePPO's own `save`. Loading one runs pickled code.

president arena "agents/sb3_model.py:SB3Model[path=model.zip]" tips
"""

import numpy as np
from sb3_contrib import MaskablePPO


class SB3Model:
    def __init__(self, path):
        generator = np.random.get_state()  # noqa: NPY002 (loading reseeds numpy's global one)
        self.model = MaskablePPO.load(path, device="cpu")
        np.random.set_state(generator)  # noqa: NPY002

    def act(self, observations, masks):
        return self.model.predict(observations, action_masks=masks, deterministic=True)[0]
