from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from studies import run

from nnexp import NeuralNetworkClassifier, TrainingCurveDisplay
from nnexp.report import figures as drawing
from nnexp.report import terminal
from nnexp.report.page import Report
from nnexp.report.processes import FigureWorkers
from nnexp.report.sections import sections_of

MARKUP = "<img src=x onerror=alert(1)>"


def report(command, folder):
    with FigureWorkers() as workers:
        return Report(run(command), folder, workers).write()


@pytest.mark.parametrize(
    ("command", "figures"),
    [
        ("dataset=linnerud epochs=1 repeats=1", "curves mistakes"),
        ("-m dataset=blobs hidden=0,1 width=2,8 epochs=3", "boundaries curves keys map mistakes"),
        (
            "-m dataset=iris train_size=9,null hidden=1,[3,2] epochs=3 "
            "measure=[gradients,bias_variance]",
            "bias_variance curves gradients keys mistakes",
        ),
        (
            "-m dataset=diabetes optimizer=sgd learning_rate=0.01,0.1,1000 epochs=3",
            "curves keys mistakes",
        ),
        ("-m dataset=diabetes optimizer=sgd learning_rate=100,1000", ""),
    ],
)
def test_figures_suit_the_sweep(tmp_path, command, figures):
    html = report(command, tmp_path).read_text("utf-8")
    for suffix in ("png", "svg"):
        assert sorted(path.stem for path in tmp_path.glob(f"figures/*.{suffix}")) == figures.split()
    assert html.count("data:image/png") == len(figures.split())


def test_page_works_offline_and_users_text_stays_text(here, page):
    x = np.random.default_rng(0).normal(size=(60, 2))
    labels = np.where(x[:, 0] > 0, MARKUP, r"$\frac{$")
    names = [f"={MARKUP}.csv", "@b.csv"]
    for name in names:
        pd.DataFrame({"</script>$_$": x[:, 0], "b": x[:, 1], "y": labels}).to_csv(name, index=False)
    path = report(f"-m 'dataset.path={','.join(names)}' epochs=3", here / "out")

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert MARKUP in page.locator("h1").inner_text()
    assert page.locator("h2").first.inner_text().startswith("Winner")
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 6
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert pd.read_csv(Path("out/results.csv"))["dataset.path"].tolist() == [f"'{n}" for n in names]


def test_large_sweep_shows_its_top_rows_and_a_count(tmp_path):
    sweep = run("-m dataset=iris hidden=1,2 width=2,4 activation=relu,leaky_relu epochs=1,2")
    sweep.entries = [
        replace(e, winner=None if n else e.winner) for n in range(32) for e in sweep.entries
    ]
    lines = terminal.as_text(sweep).splitlines()
    assert any(line.startswith("The top 12 of 512. In all: ") for line in lines)
    assert len(lines) < 45
    assert max(map(len, lines)) <= 100
    with FigureWorkers() as workers:
        assert Report(sweep, tmp_path, workers).write().stat().st_size < 2_000_000


def test_display_plots_a_pipelines_history(iris):
    net = NeuralNetworkClassifier(epochs=5, validation_fraction=0.2)
    loss, score = TrainingCurveDisplay.from_estimator(make_pipeline(net).fit(*iris)).ax_
    np.testing.assert_array_equal(loss.lines[1].get_ydata(), net.history_.val_loss)
    np.testing.assert_array_equal(score.lines[0].get_ydata(), net.history_.train_score)
    assert score.get_ylabel() == "accuracy"


def test_lightened_section_gives_the_same_pictures(tmp_path):
    sweep = run("-m dataset=blobs,xor width=1,2,4,8,16 epochs=3 repeats=2")
    whole = sections_of(sweep)[0]
    light = whole.lightened()
    assert sum(bool(entry.result.mean) for entry in light.entries) == 3
    for kind in ("curves", "boundaries", "keys"):
        for name, section in (("whole", whole), ("light", light)):
            assert drawing.draw(kind, section, tmp_path / f"{name}.png")
        assert (tmp_path / "light.png").read_bytes() == (tmp_path / "whole.png").read_bytes()
