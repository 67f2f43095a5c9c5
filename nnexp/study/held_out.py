"""What a configuration's repeats answer for their validation rows."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from nnexp.data.dataset import Indices
from nnexp.data.preparing import Prepared
from nnexp.models.protocol import Fit
from nnexp.study.fitting import Fitter
from nnexp.study.results import Entry

# A repeat that is no longer kept, as after a resume, is fitted again.
MOST_REPEATS, ENOUGH_ROWS = 5, 20_000

Repeats = Sequence[tuple[Future[Prepared], Future[Fit]]]


class HeldOut(NamedTuple):
    rows: Indices  # of the data set; several repeats may hold out the same
    y: Any
    answers: Any

    @property
    def weights(self) -> Any:
        """A row counts once, however often it was held out."""
        return 1 / np.bincount(self.rows)[self.rows]


def first_repeats(entry: Entry, fitter: Fitter) -> Repeats:
    trial, enough = entry.trial, math.ceil(ENOUGH_ROWS / entry.result.data.n_val)
    repeats = range(min(trial.data.repeats, MOST_REPEATS, enough))
    return [(fitter.rows(trial, at), fitter.fit(trial, at)) for at in repeats]


def held_out(repeats: Repeats, method: str) -> HeldOut:
    """`method` is the estimators'. Rows without a finite answer are left out."""
    parts = []
    for prepared, fit in repeats:
        rows = prepared.result()
        answers = np.asarray(getattr(fit.result().estimator, method)(rows.X_val), float)
        parts.append((rows.split.val, rows.y_val, answers))
    joined = HeldOut(*map(np.concatenate, zip(*parts, strict=True)))
    is_finite = np.isfinite(joined.answers).reshape(len(joined.y), -1).all(axis=1)
    return HeldOut(*(part[is_finite] for part in joined))
