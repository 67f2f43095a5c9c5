"""Random numbers as a hash of (seed, counter).

There is no generator state to save, so training in pieces draws what training at once does.
"""

import numpy as np

from nnexp.engine.compilation import Integers, kernel

RANGE = 2**32


@kernel
def draw(seed: int, counter: int) -> int:
    """A number below `RANGE`. The multipliers are from Wellons's hash-prospector search."""
    x = (seed + counter) & (RANGE - 1)
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & (RANGE - 1)
    x = ((x ^ (x >> 15)) * 0x735A2D97) & (RANGE - 1)
    return x ^ (x >> 15)


@kernel
def fill_shuffled(order: Integers, seed: int) -> None:
    """Fill `order` with a random permutation of its positions (Fisher and Yates, inside out)."""
    for i in range(order.size):
        j = np.uint64(draw(seed, i) * (i + 1) >> 32)
        order[i] = order[j]
        order[j] = i
