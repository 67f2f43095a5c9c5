"""Each example's share of accuracy or R², so that a score is a weighted mean like the loss."""

import math

from nnexp.engine.compilation import Floats, kernel
from nnexp.engine.matrices import fill

LARGEST_OUTPUT = 0  # right when the target class has the largest output
EVERY_LABEL = 1  # right when each output is on its target's side of one half
R_SQUARED = 2


@kernel
def score_largest_output(z: Floats, targets: Floats, peaks: Floats, scores: Floats) -> None:
    fill(peaks, -math.inf)
    fill(scores, 0.0)
    for k in range(z.shape[0]):
        for i in range(z.shape[1]):
            peak, target, score = peaks[i], targets[k, i], scores[i]
            scores[i] = target if z[k, i] > peak else score
            peaks[i] = max(peak, z[k, i])


@kernel
def score_every_label(z: Floats, targets: Floats, scores: Floats) -> None:
    real = z.dtype.type
    fill(scores, 1.0)
    for k in range(z.shape[0]):
        for i in range(z.shape[1]):
            scores[i] *= targets[k, i] if z[k, i] > real(0) else real(1) - targets[k, i]


@kernel
def score_r_squared(a: Floats, targets: Floats, variances: Floats, scores: Floats) -> None:
    """1 - error² / the target's variance, averaged over the outputs."""
    real = a.dtype.type
    fill(scores, 1.0)
    for k in range(a.shape[0]):
        is_constant = variances[k] == 0  # it then scores 0, as in scikit-learn
        share = real(1 / ((1 if is_constant else variances[k]) * a.shape[0]))
        for i in range(a.shape[1]):
            error = real(1) if is_constant else a[k, i] - targets[k, i]
            scores[i] -= share * error * error
