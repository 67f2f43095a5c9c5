"""The factor on the learning rate for an epoch, counted from 0, out of `epochs`."""

import math

AFTER_A_PLATEAU = 0.2  # under `adaptive`, the epoch loop applies this factor too


def constant(epoch: int, epochs: int) -> float:
    return 1.0


def invscaling(epoch: int, epochs: int) -> float:
    return 1 / math.sqrt(epoch + 1)


def cosine(epoch: int, epochs: int) -> float:
    """Training that goes on after `epochs` starts high again."""
    return (1 + math.cos(math.pi * (epoch % epochs) / epochs)) / 2


SCHEDULES = {"constant": constant, "invscaling": invscaling, "cosine": cosine, "adaptive": constant}
