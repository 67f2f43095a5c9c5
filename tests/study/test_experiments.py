"""Each ready-made study runs, and shows the effect that its page claims."""

from pathlib import Path

import pytest
from studies import run, trials_of, verdicts_of

NAMES = sorted(path.stem for path in Path(__file__).parents[2].glob("experiments/*.yaml"))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in NAMES if name != "search"])
def test_runs_small(name, here):
    Path("t.csv").write_text("\n".join(f"{n / 7},{n % 2}" for n in range(40)))
    sweep = run(
        f"experiment={name} repeats=2 epochs=2,3" + " dataset.path=t.csv" * (name == "textbook")
    )
    assert len(sweep.entries) > 1
    assert all(entry.result.epochs[-1] == entry.swept["epochs"] for entry in sweep.entries)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, ["underfit", "good", "overfit"]) for name in ("regimes", "curve_fit")),
        ("xor", ["underfit", "good"]),
    ],
)
def test_verdicts(name, expected):
    assert [verdict.label for verdict in verdicts_of(f"experiment={name}")] == expected


def test_gradients_vanish_under_sigmoid_only():
    entries = run("experiment=vanishing_gradients hidden=8 epochs=1").entries
    sigmoid, relu = (entry.result.measures["gradients"] for entry in entries)
    assert sigmoid[0] < 1e-4 * sigmoid[-1]
    assert relu[0] > 0.1 * relu[-1]


def test_width_trades_bias_for_variance():
    entries = run("experiment=bias_variance width=1,16").entries
    narrow, wide = (entry.result.measures["bias_variance"] for entry in entries)
    assert wide["bias"] < narrow["bias"]
    assert wide["variance"] > 3 * narrow["variance"]


@pytest.mark.slow
def test_error_peaks_where_parameters_match_rows():
    entries = run("experiment=double_descent width=1,8,64").entries
    small, threshold, large = (entry.result.average("val_loss") for entry in entries)
    assert threshold > 1.5 * max(small, large)
    assert entries[1].verdict.label == "overfit"


def test_residual_connections_let_a_deep_network_train():
    plain, residual = run("experiment=residual hidden=48 epochs=10 repeats=2").entries
    assert residual.result.average("val_score") > max(0.9, plain.result.average("val_score") + 0.2)
    assert residual.result.measures["gradients"][0] > 5 * plain.result.measures["gradients"][0]


def test_a_deep_plain_network_is_told_to_add_them():
    (verdict,) = verdicts_of("hidden=32 width=16 epochs=5 repeats=2 references=none")
    assert (verdict.cause, verdict.advice) == ("stalled", {"residual": True})


@pytest.mark.slow
def test_only_weight_decay_turns_memory_into_the_rule():
    entries = run("experiment=grokking epochs=1000,6000 repeats=1").entries
    assert [entry.result.average("train_score") for entry in entries] == [1] * 4
    *_, without, early, late = (entry.result.average("val_score") for entry in entries)
    assert without < 0.05 < early < 0.9 < late
    verdicts = [entry.verdict for entry in entries]
    assert [verdict.label for verdict in verdicts] == ["overfit"] * 3 + ["good"]
    assert [verdict.cause for verdict in verdicts[1:3]] == ["data", "epochs"]


def test_modular_holds_every_sum_once():
    dataset = trials_of("dataset=modular dataset.modulus=7")[0].dataset
    a, b = dataset.X[:, :7].argmax(axis=1), dataset.X[:, 7:].argmax(axis=1)
    assert sorted(zip(a, b, dataset.y, strict=True)) == [
        (i, j, (i + j) % 7) for i in range(7) for j in range(7)
    ]
