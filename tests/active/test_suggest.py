import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fifc
from fifc.model import candidates


def kinds(seed, rows=2_000):
    """Many harmless rows (kind 1) lie further out than a small cluster of anomalies (kind 2)."""
    rng = np.random.default_rng(seed)
    matrix, kind = rng.normal(size=(rows, 5)), np.repeat([1, 2, 0], [100, 40, rows - 140])
    matrix[kind == 1, :3] = rng.uniform(4, 12, (100, 3))
    matrix[kind == 2] = rng.normal([0, 0, 0, 3, -3], 0.4, (40, 5))
    return matrix, kind


@pytest.mark.parametrize("seed", range(3))
def test_it_tries_other_kinds_early_and_follows_a_find(seed):
    matrix, kind = kinds(seed)
    model, asked = fifc.train(matrix, seed=seed), []
    for _ in range(6):
        new = model.suggest(matrix)
        model.teach(matrix[new], kind[new] == 2)
        asked += new.tolist()
    assert len(set(asked)) == 30
    assert 2 in kind[asked[:10]]
    assert (kind[asked[15:]] == 2).mean() > 0.5


@pytest.mark.filterwarnings("ignore::fifc.FifcWarning")
def test_it_follows_a_context_cell_that_the_anomalies_share():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(2_000, 4)), columns=list("abcd"))
    data["user_id"] = [f"u{row % 100}" for row in range(2_000)]
    model = fifc.train(data, trees=20)
    assert "user_id" not in model.features
    model.teach(data[7:600:100], [1] * 6)
    assert (model.suggest(data) % 100 == 7).sum() >= 3


def test_it_changes_nothing_and_a_saved_model_suggests_the_same(tmp_path):
    matrix, kind = kinds(0, 400)
    model = fifc.train(matrix, trees=20)
    model.teach(matrix[95:105], kind[95:105] == 2)
    model.save(tmp_path / "before.fifc")
    positions = model.suggest(matrix, 8)
    model.save(tmp_path / "after.fifc")
    assert (tmp_path / "before.fifc").read_bytes() == (tmp_path / "after.fifc").read_bytes()
    assert fifc.load(tmp_path / "after.fifc").suggest(matrix, 8).tolist() == positions.tolist()


def test_copies_of_one_row_do_not_crowd_out_the_rest_of_a_large_table(monkeypatch):
    monkeypatch.setattr(candidates, "MOST_ROWS", 200)
    monkeypatch.setattr(candidates, "MOST_TIED", 20)
    matrix = np.random.default_rng(0).normal(size=(5_000, 2))
    model = fifc.train(matrix, trees=20)
    matrix[:300], matrix[4_321] = 50, -7
    positions = model.suggest(matrix)
    assert (positions < 300).sum() == 1
    assert 4_321 in positions
    assert sorted(model.suggest(matrix, 9_999)) == list(range(5_000))


@pytest.mark.parametrize("detector", ["zscore", "knn", "pca"])
def test_other_detectors_suggest_too(detector):
    matrix, kind = kinds(0, 1_000)
    assert 1 in kind[fifc.train(matrix, detector=detector).suggest(matrix)]


@pytest.mark.parametrize("n", [-1, 2.5, "5"])
def test_a_bad_count_is_refused(n):
    with pytest.raises(fifc.FifcError, match="whole number"):
        fifc.train(np.eye(3), trees=1).suggest(np.eye(3), n)


CELLS = st.sampled_from([0.0, 1.0, 2.5, -1e300, 1e308, 5e-324, np.inf, -np.inf, np.nan])


@pytest.mark.filterwarnings("error")
@settings(max_examples=50)
@given(
    arrays(float, st.tuples(st.integers(2, 12), st.integers(1, 3)), elements=CELLS),
    st.lists(st.booleans(), max_size=4),
    st.integers(0, 14),
)
def test_any_table_gives_as_many_different_unlabelled_rows_as_it_can(matrix, verdicts, n):
    matrix[0] = 1.0
    model = fifc.train(matrix, trees=2, keep=[f"x{index}" for index in range(matrix.shape[1])])
    labelled = matrix[: len(verdicts)]
    if verdicts:
        model.teach(labelled, verdicts[: len(matrix)])
    free = {
        position
        for position, row in enumerate(matrix)
        if not any(np.array_equal(row, each, equal_nan=True) for each in labelled)
    }
    positions = model.suggest(matrix, n).tolist()
    assert len(set(positions) & free) == len(positions) == min(n, len(free))
