"""True probabilities, and the classes that suit the metric, from held-out predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from nnexp.models.calibrated import Calibration
from nnexp.study.held_out import HeldOut
from nnexp.study.intervals import Replay, replayed
from nnexp.study.trial import Trial

LEAST_SMOOTHING, MOST_SMOOTHING = 2e-4, 0.2  # over all classes; float32 is coarse near 1
SCALE_SPREAD, OFFSET_SPREAD = 0.5, 0.5  # of the normal priors on log(scale) and on each offset
LEAST_GAIN = 2.0  # in log likelihood, for each number that is fitted
MOST_CELLS, ROWS_FOR_AN_OFFSET = 500_000, 10  # rows × classes that are fitted to; of a class
CLEAR_GAIN = 0.02  # in balanced accuracy; a model that was trained with weights is near its best
LOG_ODDS = np.linspace(-7, 7, 71)  # the thresholds that are tried
POWERS = np.linspace(-0.25, 1.25, 13)  # of the classes' shares, where there are more than two
NEIGHBOURS = np.array([1, 2, 3, 2, 1]) / 9  # one threshold's score alone is partly luck


def calibrate(trial: Trial, held: HeldOut, estimator: Any) -> Calibration:
    """`held` has the probabilities of the repeats of `estimator`."""
    codes, n_classes = np.searchsorted(estimator.classes_, held.y), len(estimator.classes_)
    counts = np.bincount(codes, held.weights, n_classes) + 0.5
    shares = counts / counts.sum()
    used = np.random.default_rng(0).permutation(len(codes))[: MOST_CELLS // n_classes]
    answers, weights = held.answers[used], held.weights[used]
    smoothing, scale, offsets = fit_probabilities(answers, codes[used], weights, shares)
    rarest = n_classes - 1 - int(trial.dataset.class_sizes[::-1].argmin())
    calibration = Calibration(smoothing, scale, offsets, np.ones(n_classes), rarest)
    return replace(calibration, weights=_weights(trial, held, estimator, calibration, shares))


def fit_probabilities(raw: Any, codes: Any, weights: Any, shares: Any) -> tuple[float, float, Any]:
    """The smoothing, scale and offsets. Each further number must clearly improve the fit.

    scikit-learn's temperature scaling cannot undo class weights, and its sigmoid does not shrink.
    """
    n_classes, is_own = len(shares), codes[:, None] == np.arange(len(shares))
    log_shares = np.log(shares) - np.log(shares).mean()  # the offsets that undo balanced weights

    def unpacked(point: Any) -> tuple[float, float, Any]:
        smoothing, scale = np.exp(point[:2]).tolist()
        return smoothing, scale, point[2] * log_shares + point[3:]

    def cost(point: Any) -> tuple[float, Any]:
        smoothing, scale, offsets = unpacked(point)
        logs = np.log(raw + smoothing)
        fitted = log_softmax(scale * logs + offsets, axis=1)
        slopes = (np.exp(fitted) - is_own) * weights[:, None]
        by_class = slopes.sum(axis=0)
        by_smoothing = scale * smoothing * np.sum(slopes / (raw + smoothing))
        gradient = np.r_[
            by_smoothing, scale * np.sum(slopes * logs), by_class @ log_shares, by_class
        ]
        return precisions @ point**2 / 2 - weights @ fitted[is_own], gradient + precisions * point

    precisions = np.r_[0, SCALE_SPREAD**-2, 1, np.full(n_classes, OFFSET_SPREAD**-2)]
    least, most = np.log([LEAST_SMOOTHING / n_classes, MOST_SMOOTHING / n_classes])
    unchanged = np.r_[least, np.zeros(2 + n_classes)]
    found = [(cost(unchanged)[0], unchanged)]
    tried: list[tuple[Any, int]] = [((0, 0), 2)]
    if len(codes) >= ROWS_FOR_AN_OFFSET * n_classes:
        tried.append(((None, None), 1 + n_classes))
    for offset_range, n_fitted in tried:
        bounds = [(least, most), (-3, 3), (None, None), *[offset_range] * n_classes]
        best = minimize(cost, unchanged, jac=True, bounds=bounds)
        found.append((best.fun + LEAST_GAIN * n_fitted, best.x))
    return unpacked(min(found, key=lambda pair: pair[0])[1])


def _weights(
    trial: Trial, held: HeldOut, estimator: Any, calibration: Calibration, shares: Any
) -> Any:
    """Those of the decision."""
    even, as_trained = np.ones(len(shares)), np.exp(-calibration.offsets)
    probabilities = calibration.probabilities(held.answers)

    def merit(weights: Any) -> float:
        answers = {"y": held.y, "predict_proba": probabilities}
        answers["predict"] = estimator.classes_[np.argmax(probabilities * weights, axis=1)]
        replay = Replay(estimator, answers)
        return trial.metric.sign * replayed(trial, replay, np.arange(len(held.y)))

    if trial.metric_name == "accuracy":
        return even
    if trial.metric_name == "balanced_accuracy":
        is_clearly_better = merit(1 / shares) > merit(as_trained) + CLEAR_GAIN
        return 1 / shares if is_clearly_better else as_trained
    usual = even if trial.config["class_weight"] in (None, "auto") else as_trained
    if trial.metric_name in ("roc_auc", "average_precision", "log_loss"):  # which judge no classes
        return usual
    is_binary = len(shares) == 2
    tried = np.exp(np.outer(LOG_ODDS, [0, 1])) if is_binary else shares ** -POWERS[:, None]
    merits = np.array([*map(merit, tried)])
    if not np.isfinite(merits).all():  # the user's scorer reads more than the answers
        return as_trained
    smooth = np.convolve(np.pad(merits, len(NEIGHBOURS) // 2, "edge"), NEIGHBOURS, "valid")
    return max(usual, tried[smooth.argmax()], key=merit)
