"""What only the compiled scorer has to do."""

import platform
import threading

import numpy as np
import pytest
from compiler.models import numbers, numbers_matrix, overflowing
from compiler.runners import run_bare, scorer_of
from support import needs


def test_scores_are_the_librarys_to_the_last_bit():
    rows = numbers_matrix()
    scores = scorer_of(numbers(), "cython").score_batch(rows)
    assert scores.tolist() == numbers().score(rows).tolist()


def test_no_path_fuses_the_steps_of_a_formula():
    scorer = scorer_of(overflowing(), "cython")
    rows = np.linspace([0.6e308, 1.4e308], [1.4e308, 0.6e308], 600)
    for path in scorer.PATHS:
        assert list(scorer.score_batch(rows, path=path)) == overflowing().score(rows).tolist()


def test_other_threads_run_during_a_batch():
    scorer = scorer_of(numbers(), "cython")
    rows = np.broadcast_to(numbers_matrix()[0], (1_000_000, 7))

    def seen_half_done():
        out = np.zeros(len(rows))
        batch = threading.Thread(target=scorer.score_batch, args=(rows, out))
        batch.start()
        seen = False
        while batch.is_alive():
            seen |= bool(out[0] and not out[-1])
        return seen

    assert any(seen_half_done() for _ in range(50))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates an old x86 processor")
def test_the_binary_runs_on_a_processor_without_avx():
    needs("qemu-x86_64")
    rows = numbers_matrix()[:100].tolist()
    code = f"print(*scorer.PATHS, *scorer.score_batch({rows}))"
    path, *scores = run_bare(numbers(), "cython", code, "qemu-x86_64", "-cpu", "Nehalem").split()
    assert path == "portable"
    assert list(map(float, scores)) == scorer_of(numbers(), "cython").score_batch(rows).tolist()
