"""Elementary functions from their series, since libraries round them differently by processor.

Those named `_lanes` take Lanes and are good to single precision; the others take a double.
"""

import math

import numpy as np

from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.simd import (
    Lanes,
    in_lane,
    lanes,
    maximum,
    minimum,
    nearest_whole,
    power_of_two,
)

# ln 2 in two parts, of which the first has so few digits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058e-4
_LOG2_E = 1.4426950408889634
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / n for n in range(21, 0, -2))
_COS_SERIES = tuple((-1) ** n / math.factorial(2 * n) for n in range(11, -1, -1))
_SIN_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11, -1, -1))
_ROUNDER = 1.5 * 2**52  # Adding it rounds to a whole number, which is left in the lowest bits.
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@compiled
def exp(x: float) -> float:
    """Return exp(x), with x clamped to ±700."""
    x = -700.0 if x < -700 else 700.0 if x > 700 else x
    rounded = np.float64(x * _LOG2_E + _ROUNDER)
    twos = rounded - _ROUNDER
    rest, total = x - twos * _LN2_HIGH - twos * _LN2_LOW, 0.0
    for term in _EXP_SERIES:
        total = total * rest + term
    return total * np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)


@compiled
def log(x: float) -> float:
    """Return the natural logarithm of a number of at least 1e-307."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio, total = (near_one - 1) / (near_one + 1), 0.0
    for term in _ATANH_SERIES:
        total = total * (ratio * ratio) + term
    return twos * _LN2_HIGH + (2 * ratio * total + twos * _LN2_LOW) + 0 * x  # NaN stays NaN.


@compiled
def power(base: float, exponent: int) -> float:
    result = 1.0
    while exponent:
        if exponent & 1:
            result *= base
        base, exponent = base * base, exponent >> 1
    return result


@compiled
def cos_sin(angle: float) -> tuple[float, float]:
    """Return the cosine and sine, from the Taylor series of half the angle."""
    half = 0.5 * angle - math.pi * np.rint(angle * (0.5 / math.pi))
    cos = sin = 0.0
    for i in range(len(_COS_SERIES)):
        cos, sin = cos * (half * half) + _COS_SERIES[i], sin * (half * half) + _SIN_SERIES[i]
    sin *= half
    return 1 - 2 * sin * sin, 2 * sin * cos


@inlined
def exp_lanes(x: Lanes) -> Lanes:
    """Return exp(x), with x clamped to ±60 to avoid subnormal numbers, which are slow."""
    x = minimum(60, maximum(-60, x))  # In this order, NaN stays NaN.
    twos = nearest_whole(x * _LOG2_E)
    r = x - twos * _LN2_HIGH - twos * _LN2_LOW
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * power_of_two(twos)


@inlined
def sigmoid_lanes(x: Lanes) -> Lanes:
    return 1 / (1 + exp_lanes(-x))


@inlined
def softplus_lanes(x: Lanes) -> Lanes:
    """Return log(1 + exp(x)), with exp(-30) as its least value."""
    small = exp_lanes(-minimum(30, abs(x)))
    ratio, total = small / (2 + small), lanes(0)
    for term in _ATANH_SERIES:
        total = total * (ratio * ratio) + term
    return maximum(x, 0) + 2 * ratio * total


@inlined
def tanh_lanes(x: Lanes) -> Lanes:
    return 1 - 2 / (1 + exp_lanes(x + x))


@inlined
def cos_sin_lanes(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Return the cosine and sine, from the Taylor series of half the angle."""
    half = 0.5 * angle - math.pi * nearest_whole(angle * (0.5 / math.pi))
    h2 = half * half
    h4 = h2 * h2
    sin = 1 - h2 * (1 / 6) + h4 * (1 / 120 - h2 * (1 / 5040) + h4 * (1 / 362880 - h2 * 2.5052e-8))
    cos_tail = 1 / 40320 - h2 * (1 / 3628800) + h4 * 2.0877e-9
    cos = 1 - h2 * 0.5 + h4 * (1 / 24 - h2 * (1 / 720) + h4 * cos_tail)
    sin *= half
    return 1 - 2 * sin * sin, 2 * sin * cos


@compiled
def normal(first: float, second: float) -> float:
    """Turn two uniform draws in [0, 1) into a standard normal one (Box and Muller, 1958)."""
    cos, _ = cos_sin_lanes(lanes(2 * math.pi * second))
    return math.sqrt(-2 * log(1 - first)) * in_lane(cos, 0)
