import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import president_env as pe

torch = pytest.importorskip("torch")
from president_env.training.importance_sampling import sample_by_size  # noqa: E402
from tests.training.trainers import played, worker  # noqa: E402

SIZES = st.lists(st.floats(0.03, 1000), min_size=1, max_size=60).map(np.array)


@given(SIZES, st.floats(0.01, 1))
def test_the_share_that_is_asked_for_is_kept(sizes, keep):
    rows, _ = sample_by_size(sizes, keep, np.random.default_rng(0))
    assert len(set(rows)) == len(rows) > 0
    assert abs(len(rows) - keep * len(sizes)) <= 1


@given(SIZES)
def test_keeping_all_weighs_all_alike(sizes):
    rows, weights = sample_by_size(sizes, 1, np.random.default_rng(0))
    assert rows.tolist() == list(range(len(sizes)))
    assert weights == pytest.approx(1)


def test_large_rows_are_kept_more_often_and_weigh_less():
    sizes, rng, seen = np.array([1, 100, 2, 1, 4, 50]), np.random.default_rng(0), np.zeros(6)
    chances = np.array([1 / 8, 1, 2 / 8, 1 / 8, 4 / 8, 1])
    for _ in range(4000):
        rows, weights = sample_by_size(sizes, 0.5, rng)
        assert weights == pytest.approx(0.5 / chances[rows])
        seen[rows] += 1
    assert seen / 4000 == pytest.approx(chances, abs=0.025)


def test_on_average_a_sifted_update_is_the_whole_one(monkeypatch):
    def gradient(keep, repeats):
        settings = {"widths": (8,), "tables": 64, "batch": 2**20, "keep": keep}
        trainer, found = worker(pe.Rules(), **settings).trainer, []
        trainer.network.module.policy.weight.data *= 100
        weights = list(trainer.model.parameters())
        monkeypatch.setattr(
            trainer.optimizer,
            "step",
            lambda: found.append(torch.cat([w.grad.ravel() for w in weights])),
        )
        experience = [played(trainer, temperature=2) for _ in range(4)][-1]
        for _ in range(repeats):
            trainer.update(experience, 0)
        return torch.stack(found).mean(dim=0)

    whole = gradient(1, 1)
    assert (gradient(0.25, 150) - whole).norm() < 0.1 * whole.norm()
