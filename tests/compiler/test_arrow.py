"""A Cython scorer reads text straight from Arrow's memory, in each of its layouts."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from compiler.models import mixed, mixed_columns
from compiler.runners import scorer_of


def in_chunks(cells):
    return pa.chunked_array([cells[:7], cells[7:7], cells[7:]], pa.string())


LAYOUTS = {
    "string": lambda cells: pa.array(cells, pa.string()),
    "large string": lambda cells: pa.array(cells, pa.large_string()),
    "view": lambda cells: pa.array(cells, pa.string_view()),
    "slice": lambda cells: pa.array(["x", None, "y", *cells])[3:],
    "chunks": in_chunks,
    "dictionary": lambda cells: pa.array(cells).dictionary_encode(),
    "null in a dictionary": lambda cells: pa.array(cells).dictionary_encode("encode"),
    "short indices": lambda cells: pa.array(cells, pa.dictionary(pa.uint16(), pa.string())),
    "polars": pl.Series,
    "polars categorical": lambda cells: pl.Series(cells, dtype=pl.Categorical),
    "pandas": lambda cells: pd.Series(cells, dtype="string[pyarrow]"),
    "objects": lambda cells: np.array(cells[::-1], object)[::-1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_gives_the_scores_of_a_plain_list(layout):
    chance, columns = np.random.default_rng(0), dict(mixed_columns())
    # Some share their first 16 bytes and their size, and there are more than the cache holds.
    odd = [None, "", " RED ", "red\0", "É", *(" " * 16 + each for each in ("red", "rex", "blue"))]
    others = [f"colour {number}" for number in range(2_000)]
    columns["colour"] = chance.choice(odd * 100 + columns["colour"] + others, 1_500).tolist()
    scorer = scorer_of(mixed(), "cython")
    texts = {name: LAYOUTS[layout](columns[name]) for name in ("colour", "port", "cython: x=1")}
    assert scorer.score_batch(columns | texts) == scorer.score_batch(columns)


def test_a_column_of_objects_names_the_row_of_a_bad_cell():
    class Unprintable:
        def __str__(self):
            raise TypeError

    columns = dict(mixed_columns())
    colours = np.array(columns["colour"], object)
    colours[700] = Unprintable()
    with pytest.raises(ValueError, match="row 700: column 'colour'"):
        scorer_of(mixed(), "cython").score_batch(columns | {"colour": colours})
