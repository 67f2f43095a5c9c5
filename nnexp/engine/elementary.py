"""exp and log in plain arithmetic, which a loop can vectorise; calls to the C library cannot be.

Each is right to a few units in the last place, in float32 and float64, and passes NaN on.
`real(1)` keeps a constant in the argument's precision; a bare `1.0` would widen it to float64.
"""

import math

import numpy as np

from nnexp.engine.compilation import Real, kernel
from nnexp.engine.native import polynomial

SQRT_2 = math.sqrt(2)
LOG2_E = 1 / math.log(2)
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
LN2_HIGH = 0.693359375
LN2_LOW = -2.121944400546905827679e-4

EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, 0, -1))
ATANH_SERIES = tuple(1 / k for k in range(21, 0, -2))


@kernel
def by_precision(x: Real, single: Real, double: Real) -> Real:
    return single if isinstance(x, np.float32) else double


@kernel
def power_of_two(n: Real) -> Real:
    """2**n for a whole n, written straight into the exponent bits."""
    if isinstance(n, np.float32):
        biased = np.float32(n + np.float32(2**23 + 127)).view(np.int32)
        return np.int32(biased << 23).view(np.float32)
    return np.int64(np.float64(n + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)


@kernel
def _split_exp(x: Real) -> tuple[Real, Real]:
    """(scale, rest) with exp(x) = scale * (1 + rest), where scale is a power of two."""
    real = type(x)
    # At these limits the exponent bits mean zero and infinity.
    lowest, highest = real(by_precision(x, -88, -709)), real(by_precision(x, 89, 710))
    x = lowest if x < lowest else x
    x = highest if x > highest else x
    n = np.rint(x * real(LOG2_E))
    r = x - n * real(LN2_HIGH) - n * real(LN2_LOW)
    series = by_precision(x, polynomial(r, EXP_SERIES[-7:]), polynomial(r, EXP_SERIES))
    return power_of_two(n), r * series


@kernel
def exp(x: Real) -> Real:
    scale, rest = _split_exp(x)
    return scale * (type(x)(1) + rest)


@kernel
def expm1(x: Real) -> Real:
    """exp(x) - 1 well short of overflow, without cancellation near zero."""
    scale, rest = _split_exp(x)
    return scale * rest + (scale - type(x)(1))


@kernel
def tanh(x: Real) -> Real:
    e = expm1(type(x)(-2) * abs(x))
    return np.copysign(e / (e + type(x)(2)), x)


@kernel
def nearest_exponent(x: Real) -> Real:
    """The whole n that brings x / 2**n between sqrt(1/2) and sqrt(2), for x > 0."""
    if isinstance(x, np.float32):
        return np.float32(np.int32((np.float32(x * np.float32(SQRT_2)).view(np.int32) >> 23) - 127))
    return np.float64(np.int32((np.float64(x * SQRT_2).view(np.int64) >> 52) - 1023))


@kernel
def log_from_parts(n: Real, excess: Real) -> Real:
    """log(2**n * m) for m = 1 + excess near 1, from log m = 2 atanh((m - 1) / (m + 1))."""
    real = type(n)
    s = excess / (excess + real(2))
    series = by_precision(s, polynomial(s * s, ATANH_SERIES[-5:]), polynomial(s * s, ATANH_SERIES))
    return n * real(math.log(2)) + real(2) * s * series


@kernel
def log1p(x: Real) -> Real:
    """log(1 + x) for finite x >= 0."""
    real = type(x)
    n = real(nearest_exponent(np.float32(real(1) + x)))
    shrink = power_of_two(-n)
    return log_from_parts(n, x * shrink + (shrink - real(1)))
