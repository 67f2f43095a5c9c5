from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from studies import run

import nnexp
from nnexp import NeuralNetworkClassifier, TrainingCurveDisplay
from nnexp.report import files, terminal
from nnexp.report.page import write_report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "figures"),
    [
        ("dataset=linnerud epochs=1 repeats=1", "curves mistakes"),
        (
            "-m dataset=blobs hidden=0,1 width=2,8 epochs=3",
            "boundaries compare curves curves_by_key keys map mistakes units",
        ),
        (
            "-m dataset=sine hidden=0,2 epochs=3",
            "compare curves curves_by_key fits keys mistakes units",
        ),
        ("epochs=2", "curves mistakes units"),
        (
            "-m dataset=iris train_size=9,null hidden=1,[3,2] epochs=3 "
            "measure=[gradients,bias_variance]",
            "bias_variance compare curves curves_by_key gradients keys mistakes",
        ),
        (
            "-m dataset=diabetes optimizer=sgd learning_rate=0.01,0.1,1000 epochs=3",
            "compare curves curves_by_key keys mistakes",
        ),
        ("-m dataset=diabetes optimizer=sgd learning_rate=100,1000", ""),
    ],
)
def test_figures_suit_the_sweep(tmp_path, command, figures):
    write_report(run(command), tmp_path, figures=True)
    for suffix in ("png", "svg", "pdf"):
        assert sorted(path.stem for path in tmp_path.glob(f"figures/*.{suffix}")) == figures.split()
    assert all("<path" in path.read_text("utf-8") for path in tmp_path.glob("figures/*.svg"))


def test_a_keys_values_share_axes_on_white(tmp_path):
    write_report(run("-m dataset=iris activation=relu,tanh epochs=3"), tmp_path, figures=True)
    svg = ElementTree.parse(tmp_path / "figures/curves_by_key.svg").getroot()
    texts = list(svg.itertext())
    assert [texts.count(it) for it in ("loss", "accuracy")] == [1, 1]
    assert {"activation", "relu", "tanh", "training", "validation"} <= {*texts}
    assert svg[0].get("fill") == "white"


def test_page_without_figures_starts_no_renderer(tmp_path, monkeypatch):
    files.script()  # it is cached from here on
    monkeypatch.delattr(files, "Worker")
    write_report(run("dataset=iris epochs=2 repeats=1"), tmp_path, figures=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "results.csv"]


def test_python_writes_figures_on_request(here):
    found = nnexp.sweep("iris", epochs=2, repeats=1, tracking=False, figures=True)
    assert (here / "reports" / found.id / "figures/curves.png").read_bytes()[1:4] == b"PNG"


def test_large_sweep_shows_its_top_rows_and_a_count():
    sweep = run("-m dataset=iris hidden=1,2 width=2,4 activation=relu,leaky_relu epochs=1,2")
    many = [replace(e, winner=None if n else e.winner) for n in range(32) for e in sweep.entries]
    lines = terminal.as_text(replace(sweep, entries=many)).splitlines()
    assert any(line.startswith("The top 12 of 512. In all: ") for line in lines)
    assert len(lines) < 45
    assert max(map(len, lines)) <= 100


def test_display_plots_a_pipelines_history(iris):
    net = NeuralNetworkClassifier(epochs=5, validation_fraction=0.2)
    loss, score = TrainingCurveDisplay.from_estimator(make_pipeline(net).fit(*iris)).ax_
    np.testing.assert_array_equal(loss.lines[1].get_ydata(), net.history_.val_loss)
    np.testing.assert_array_equal(score.lines[0].get_ydata(), net.history_.train_score)
    assert score.get_ylabel() == "accuracy"


def test_the_terminal_names_a_single_configuration_once():
    text = terminal.as_text(run("dataset=iris hidden=2 epochs=2 repeats=1 references=none"))
    assert text.split()[0] == "parameters"
    assert text.partition("Next:")[0].count("dataset=iris") == 1


@pytest.mark.parametrize(("seeds", "n_lines"), [("0,1", 2), ("0,1,2", 0)])
def test_the_terminal_leaves_the_columns_of_many_winners_to_the_report(seeds, n_lines):
    text = terminal.as_text(run(f"-m dataset=moons seed={seeds} repeats=1 references=none"))
    assert text.count("Inputs:") == n_lines


@pytest.mark.parametrize("width", [60, 80])
def test_narrow_terminal_keeps_names_and_values_whole(monkeypatch, width):
    keys = "activation=leaky_relu,tanh learning_rate=0.0003,0.003 metric=balanced_accuracy"
    sweep = run(f"-m dataset=iris {keys} epochs=2 repeats=2 references=none")
    monkeypatch.setattr(terminal, "WIDTH", width)
    table = terminal.as_text(sweep).partition("\n\n")[0]
    assert max(map(len, table.splitlines())) <= width
    assert (table.count("leaky_relu"), table.count("0.0003")) == (2, 2)
    assert "learning_rate" in table
