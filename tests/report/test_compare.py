import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from command import nnexp as command
from markdown_it import MarkdownIt
from studies import trained

import nnexp
from nnexp.python.result import SweepResult
from nnexp.report.comparison import (
    as_latex,
    as_markdown,
    as_text,
    comparisons_of,
    which_keys_matter,
)
from nnexp.study.comparing import compare


def in_order(words):
    sweep = trained(words)
    return replace(sweep, entries=sorted(sweep.entries, key=lambda entry: entry.name))


@pytest.fixture(scope="module")
def grid():
    return in_order("-m dataset=moons,xor hidden=0,1 learning_rate=0.00001,0.03 epochs=20")


def test_difference_is_paired_in_the_metrics_units_and_seeds_are_pooled():
    found = SweepResult(in_order("-m dataset=diabetes metric=rmse epochs=1,30 seed=0,1"))
    scores = found.scores.pivot(index=["seed", "repeat"], columns="epochs", values="val_score")
    gains = scores[1] - scores[30]
    [row] = found.compare("epochs").itertuples()
    assert (row.epochs, row.baseline, row.dataset, row.repeats) == (30, 1, "diabetes", 10)
    assert row.difference == pytest.approx(gains.mean())
    half = 2.262 * gains.std() * (1 / 10 + 89 / 264) ** 0.5
    assert row.high - row.difference == pytest.approx(half, rel=1e-3)
    assert found.compare("epochs", baseline=30).difference[0] == pytest.approx(-gains.mean())


def test_each_value_is_tuned_and_the_last_row_is_the_mean(grid):
    found = SweepResult(grid)
    table = found.compare("hidden").set_index("dataset")
    best = found.scores.groupby(["dataset", "hidden", "learning_rate"]).val_score.mean()["xor"]
    assert table.index.tolist() == ["moons", "xor", "all"]
    assert table.difference["xor"] == pytest.approx(best[1].max() - best[0].max(), abs=0.05)
    assert table.difference["all"] == pytest.approx(table.difference[:2].mean())
    assert which_keys_matter(comparisons_of(grid), grid) == "Here hidden and learning_rate matter."


def test_several_values_are_corrected_for_their_number():
    sweep = in_order("-m dataset=moons epochs=1,2,9")
    pair = replace(sweep, entries=sweep.entries[::2])
    three, two = (SweepResult(it).compare("epochs").iloc[-1] for it in (sweep, pair))
    assert three.p == pytest.approx(2 * two.p)
    assert three.low < two.low


def test_errors_in_different_units_count_alike():
    sweep = in_order("-m dataset=diabetes,sine metric=mae epochs=1,30")
    table = SweepResult(sweep).compare("epochs")
    chances = [entry.result.data.chance for entry in sweep.entries[::2]]
    assert table.metric.tolist() == ["mae", "mae", "relative mae"]
    assert table.difference[2] == pytest.approx(np.mean(table.difference[:2] / chances))


def test_diverged_configurations_are_left_out_or_named():
    found = SweepResult(
        in_order("-m dataset=diabetes optimizer=sgd learning_rate=0.01,1000 width=4,8 epochs=3")
    )
    assert found.compare("learning_rate").note.tolist() == ["diverged"]
    assert found.compare("learning_rate", "1e3").note.tolist() == ["the baseline diverged"]
    assert np.isfinite(found.compare("width").low[0])


def test_estimators_are_tuned_over_their_own_keys():
    found = SweepResult(in_order("-m dataset=xor estimator=linear,network width=1,32 epochs=30"))
    assert found.compare("estimator").low[0] > 0.2
    assert found.compare("width", 1).width.tolist() == [32]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hiden"], "Did you mean hidden"),
        (["seed"], "pooled"),
        (["dataset"], "same rows"),
        (["hidden", 5], "a value of hidden: 0, 1; got 5"),
    ],
)
def test_refusals_name_the_cause(grid, arguments, message):
    with pytest.raises(ValueError, match=message):
        SweepResult(grid).compare(*arguments)


def test_older_runs_cannot_be_tuned(grid):
    entries = [replace(it, result=replace(it.result, halves=[])) for it in grid.entries]
    with pytest.raises(ValueError, match="Run the sweep again"):
        compare(replace(grid, entries=entries), "hidden")
    assert comparisons_of(replace(grid, entries=entries)) == []


def test_names_stay_text(grid):
    name, found = "[a](b)|<i>*c*_50%\\input{x}\x1b", compare(grid, "hidden")
    found = found._replace(contrasts=[found.contrasts[0]._replace(value=name)], overall=[])
    html = MarkdownIt().enable("table").render(as_markdown(found))
    assert r"<td>[a](b)|&lt;i&gt;*c*_50%\input{x}\x1b</td>" in html
    escaped = r"{[}a](b)\textbar{}\textless{}i\textgreater{}{*}c{*}\_50\%\textbackslash{}input\{x\}"
    assert escaped in as_latex(found)
    assert "\x1b" not in as_text(found)


@pytest.mark.slow
def test_command_gives_pythons_table_from_the_store(here):
    found = nnexp.sweep("iris", hidden=[1, (4, 4)], l2=[0.0, 0.1], epochs=3, references="none")
    printed = command(here, f"compare hidden {found.id} --baseline [4,4] --format csv").stdout
    columns = ["hidden", "dataset", "difference", "low", "high", "p"]
    expected = found.compare("hidden", baseline=(4, 4))[columns]
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed))[columns], expected)
    assert "It varies hidden, l2." in command(here, "compare width", exit_code=2).stderr


def test_a_key_with_many_values_is_not_said_not_to_matter():
    sweep = in_order("-m dataset=moons epochs=1,2,3,4,5,6,7,8,99 l2=0,1e-9 repeats=2")
    sentence = which_keys_matter(comparisons_of(sweep), sweep)
    assert sentence.startswith("No key with few values")
    assert sentence.endswith("epochs had too many values to compare.")
