import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

# Tests run in two processes; more threads than cores slows torch down many times over.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("COLUMNS", "120")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _compiled():
    """So that `auto` means numba in every test, and starts no compiler of its own."""
    if importlib.util.find_spec("numba"):
        importlib.import_module("president_env").precompile()


@pytest.fixture(autouse=True)
def _brief_evaluations(monkeypatch):
    """Most of a tiny training's time would go to its learning curve."""
    monkeypatch.setattr("president_env.training.curve.MATCHES", 60)
    monkeypatch.setattr("president_env.training.loop.EVALUATIONS", 3)


@pytest.fixture
def small_blocks(monkeypatch):
    """A few dozen matches then fill several of the arena's blocks."""
    monkeypatch.setattr("president_env.arena.schedule.SETS_PER_BLOCK", 8)
