"""Seat a model that you saved with MaskablePPO's own `save`. Loading one runs pickled code.

president arena "agents/sb3_model.py:SB3Model[path=model.zip]" tips
president arena "agents/sb3_model.py:SB3Model[path=model.zip,normalize=vecnormalize.pkl]" tips
"""

import pickle
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO


class SB3Model:
    """`normalize` is what `VecNormalize.save` wrote, if the model was trained under one."""

    def __init__(self, path, normalize=None):
        # Loading would seed the global generators with the model's seed, and draw from torch's.
        with torch.random.fork_rng([]):
            self.model = MaskablePPO.load(path, device="cpu", custom_objects={"seed": None})
        self.statistics = normalize and pickle.loads(Path(normalize).read_bytes())

    def act(self, observations, masks):
        if self.statistics:
            observations = self.statistics.normalize_obs(observations)
        return self.model.predict(observations, action_masks=masks, deterministic=True)[0]
