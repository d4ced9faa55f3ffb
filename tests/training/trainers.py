"""Trainers outside a run's folder, to look at round by round."""

import torch

from president_env.training.group import Group
from president_env.training.plan import Request, resolve
from president_env.training.worker import Worker

TINY = {"widths": (16,), "tables": 16, "batch": 128}


def worker(rules, trainer="self_play", opponents=None, mixed=False, network=None, **settings):
    request = Request(
        rules=rules,
        trainer=trainer,
        opponents=opponents,
        mixed=mixed,
        network=network,
        settings=settings,
    )
    return Worker(resolve(request, None, None, jobs=1), Group(), torch.device("cpu"))


def played(trainer, **how):
    """A round of self-play's experience, without learning from it."""
    how = {"gae_lambda": trainer.config.gae_lambda, "critic": trainer.model.values} | how
    return trainer.tables.play(**how)
