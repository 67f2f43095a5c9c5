"""What other models reach on a sweep's splits. Curves alone cannot tell weak from noisy."""

from statistics import fmean

from nnexp.study.fitting import Fitter
from nnexp.study.reference_limits import affordable, is_costly
from nnexp.study.results import Entry, Reference
from nnexp.study.trying import merits_of


def fit_references(entries: list[Entry], fitter: Fitter) -> tuple[Reference, ...]:
    """For one data setting. A costly one goes beyond the first split only if it is the best."""
    entry = entries[0]
    data, n_repeats = entry.result.data, entry.trial.data.repeats
    changes = affordable(entries)
    trials = {name: entry.trial.changed(it) for name, it in changes.items()}
    asked = [(trials[name], 1 if is_costly(name, data) else min(n_repeats, 5)) for name in trials]
    # Boosting comes last and takes the longest, so it starts first and the others run beside it.
    found = merits_of(asked[::-1], fitter)[::-1]
    # One may lack the probabilities that the metric needs.
    merits = {name: it for name, it in zip(trials, found, strict=True) if it}
    if merits:
        n_shared = min(map(len, merits.values()))
        leader = max(merits, key=lambda name: fmean(merits[name][:n_shared]))
        own = [it.result.merits("val")[:n_shared] for it in entries if not it.result.diverged_at]
        is_ahead = all(fmean(merits[leader][:n_shared]) > fmean(each) for each in own)
        if is_ahead or not is_costly(leader, data):
            merits[leader] = merits_of([(trials[leader], n_repeats)], fitter)[0] or merits[leader]
    return tuple(
        Reference(name, [data.sign * merit for merit in each], changes[name])
        for name, each in merits.items()
    )
