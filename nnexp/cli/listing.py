"""A store's sweeps, for `nnexp list`."""

from nnexp.report.progress import Progress
from nnexp.tracking.finding import Listed


def show_sweeps(sweeps: list[Listed]) -> None:
    has_users = len({sweep.user for sweep in sweeps}) > 1
    lines = []
    for sweep in sweeps:
        user = [sweep.user] if has_users else []
        lines += ["  ".join([sweep.id, sweep.date, *user, sweep.state]), f"  {sweep.command}"]
        for run in sweep.winners[:1]:
            sides = [side for side in ("val", "test") if f"summary/{side}_score" in run.metrics]
            scores = [f"{side} {run.metrics[f'summary/{side}_score']:.3f}" for side in sides]
            more = f", and {len(sweep.winners) - 1:,} more" if len(sweep.winners) > 1 else ""
            lines.append(f"  Winner: {run.tags['mlflow.runName']} ({', '.join(scores)}){more}")
    Progress().say(*lines or ["There are no sweeps yet."])
