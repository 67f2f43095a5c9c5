"""The bars beside a winner's score. They are HTML, so that the browser lays out users' names."""

from statistics import fmean
from typing import NamedTuple

from nnexp.report.figures.parts import distinct_labels
from nnexp.report.winner import MATTERS, class_scores, context, shows_skill
from nnexp.report.wording import limits_of
from nnexp.study.results import Entry, Sweep, Winner, scale_of

MOST_BARS = 5


class Bar(NamedTuple):
    name: str
    value: float
    text: str
    is_winner: bool = False
    limits: str = ""  # how another model was cut short


class Bars(NamedTuple):
    title: str
    bars: list[Bar]
    longest: float  # the value that fills a bar

    @property
    def labels(self) -> list[str]:
        return distinct_labels([bar.name for bar in self.bars], 40)

    def share(self, bar: Bar) -> float:
        return max(bar.value, 0) / self.longest if self.longest > 0 else 0


def bars_of(entry: Entry, sweep: Sweep) -> list[Bars]:
    """Those that tell something about this winner."""
    assert entry.winner is not None
    charts = [_models(entry, sweep)]
    if shows_skill(entry, sweep):
        charts += [_recalls(entry.winner), _columns(entry, entry.winner, sweep)]
    return [chart for chart in charts if chart.bars]


def _models(entry: Entry, sweep: Sweep) -> Bars:
    result, data = entry.result, entry.result.data
    score, baseline = result.average("val_score"), "one class" if data.n_classes else "the mean"
    bars = [Bar("the winner", score, data.shown(score), is_winner=True)]
    for other in sweep.references_for(entry):
        if all(result.config[key] == value for key, value in other.changes.items()):
            continue  # it is the winner
        mean, limits = fmean(other.scores), " ".join(limits_of(other, entry))
        bars.append(Bar(other.name, mean, data.shown(mean), limits=limits))
    bars.append(Bar(f"always {baseline}", data.chance, data.shown(data.chance)))
    bars.sort(key=lambda bar: -data.sign * bar.value)
    title = f"Validation {data.metric_label}"
    if data.sign < 0:
        title += ", lower is better"
    return Bars(title, bars, 1 if data.perfect == 1 else max(bar.value for bar in bars))


def _recalls(winner: Winner) -> Bars:
    bars = [Bar(it.name, it.recall, f"{it.recall:.2f}{it.remark}") for it in class_scores(winner)]
    if len(bars) <= MOST_BARS:
        return Bars("Recall by class", bars, 1)
    lowest = sorted(bars, key=lambda bar: bar.value)[:MOST_BARS]
    return Bars(f"Lowest recalls of {len(bars):,} classes", lowest, 1)


def _columns(entry: Entry, winner: Winner, sweep: Sweep) -> Bars:
    data, least = entry.result.data, MATTERS * scale_of(sweep.beside(entry)).unit
    costs = winner.importances if "Inputs" in context(entry, sweep) else {}
    bars = [Bar(name, cost, data.shown(cost)) for name, cost in costs.items() if cost > least]
    return Bars("Cost of shuffling a column", bars[:MOST_BARS], max(costs.values(), default=0))
