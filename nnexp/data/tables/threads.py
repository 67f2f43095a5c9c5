"""Work on a long table's columns side by side. Arrow and NumPy release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

LONG_TABLE = 50_000  # rows
MOST_THREADS = 4  # each holds several copies of a column


def by_column[Key, Answer](
    function: Callable[[Key], Answer], keys: Iterable[Key], n_rows: int
) -> dict[Key, Answer]:
    """`function` of each key, in their order. Of several errors, the first column's is raised."""
    keys = list(keys)
    if n_rows < LONG_TABLE:
        return {key: function(key) for key in keys}
    with ThreadPoolExecutor(min(pa.cpu_count(), MOST_THREADS)) as pool:
        return dict(zip(keys, pool.map(function, keys), strict=True))
