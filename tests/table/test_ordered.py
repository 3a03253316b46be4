import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fifc.table.ordered import Ordered

CELLS = st.sampled_from([-np.inf, -2.0, -1.0, 0.0, 0.5, 1.0, 3.0, np.inf, np.nan])


@settings(max_examples=100, derandomize=True)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=CELLS), st.data())
def test_columns_read_together_agree_with_each_one_sorted_alone(block, data):
    low = np.array([data.draw(st.sampled_from([-np.inf, -1.0, 0.2, 1.0])) for _ in block])
    for ordered, columns in ((Ordered.of(block), block), (Ordered.of(block).mirrored, -block)):
        for index, cells in enumerate(columns):
            alone = np.sort(cells[np.isfinite(cells)])
            assert ordered[index].tolist() == alone.tolist()
            assert [ordered.at(rank)[index] for rank in range(len(alone))] == alone.tolist()
            assert ordered.under(low)[index] == (alone < low[index]).sum()
            assert ordered.over(low)[index] == (alone > low[index]).sum()
            inside = alone[(alone >= low[index]) & (alone <= low[index] + 2)]
            assert ordered.between(low, low + 2)[index].tolist() == inside.tolist()
