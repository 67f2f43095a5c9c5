"""What a sweep leaves for MLflow's UI, as far as no browser is needed to see it."""

import json
import time
from _thread import interrupt_main
from dataclasses import replace
from itertools import combinations, islice
from math import dist

import pytest
from command import QUICK, client_of, nnexp, runs_in
from sklearn.datasets import load_iris
from studies import run

from nnexp import sweep as nnexp_sweep
from nnexp.colours import run_colours
from nnexp.tracking import descriptions, view
from nnexp.tracking.comparisons import Comparisons, swept_numbers
from nnexp.tracking.records import LONGEST_VALUE
from nnexp.tracking.run_notes import note_of


def comparisons_of(sweep):
    return Comparisons(sweep, [entry.trial for entry in sweep.entries]).all()


def test_metrics_are_charted_apart_and_training_sizes_together():
    sweep = run(f"-m {QUICK} metric=accuracy,log_loss train_size=30,60")
    sweep = replace(sweep, entries=[replace(it, run_id=it.name) for it in sweep.entries])
    assert [(it.label, it.is_lower_better, len(it.winners)) for it in comparisons_of(sweep)] == [
        ("accuracy", False, 2),
        ("log_loss", True, 2),
        ("all runs", False, 4),
    ]


def test_a_key_sorts_as_a_number_only_if_every_value_is_one():
    sweep = run(f"-m {QUICK} hidden=1,[4,4] l2=0,0.5")
    assert comparisons_of(sweep)[0].keys == {"hidden": False, "l2": True}
    assert swept_numbers(sweep.entries[-1].trial) == {"swept/l2": 0.5}


def test_long_text_is_never_cut_out_of_its_paragraph():
    sweep = run(QUICK)
    (entry,) = sweep.entries
    entry = replace(entry, verdict=replace(entry.verdict, reason="<*" * 3000, remark="&_" * 3000))
    entry.winner.held_out["classes"] = [letter * 2000 for letter in "abc"]
    text = note_of(sweep, entry, "1", sweep.id, "run")
    assert len(text) <= LONGEST_VALUE
    assert text.count("<p>") == text.count("</p>") > 3


def test_what_a_user_wrote_about_the_experiment_stays():
    first, second = (comparisons_of(run(QUICK)) for _ in range(2))
    assert descriptions.of_experiment("1", second, "Mine") == "Mine"
    added_to = descriptions.of_experiment("1", first, "") + "\n\nMine"
    renewed = descriptions.of_experiment("1", second, added_to)
    assert renewed.endswith("\n\nMine")
    assert second[0].key in renewed
    assert first[0].key not in renewed


def test_two_dozen_runs_have_colours_that_differ():
    colours = [bytes.fromhex(colour[1:]) for colour in islice(run_colours(), 24)]
    assert min(dist(*pair) for pair in combinations(colours, 2)) > 50


@pytest.mark.slow
def test_a_resumed_run_gets_the_numbers_and_rank_of_the_larger_sweep(here):
    slow = f"{QUICK} learning_rate=0.000001"
    nnexp(here, slow)
    (first,) = runs_in(here)
    nnexp(here, f"-m {slow},0.000002,0.05 resume=true")
    runs = {run.data.metrics["swept/learning_rate"]: run for run in runs_in(here)}
    assert first.data.tags["sweep"] == runs[0.000001].data.tags["sweep"]
    nnexp(here, f"-m {slow},0.000002,0.05 width=32,33 resume=true")
    again = [run for run in runs_in(here) if run.info.run_id == runs[0.000002].info.run_id]
    assert again[0].data.metrics["swept/width"] == 32
    assert sorted(run.data.metrics["summary/rank"] for run in runs_in(here)) == [1, 2, 3, 4, 5, 6]


def test_the_same_call_on_two_frames_gives_views_with_different_names():
    flowers = load_iris(as_frame=True).frame
    names = []
    for frame in (flowers, flowers[::2]):
        found = nnexp_sweep(frame, epochs=2, repeats=1, references="none", tracking=False)
        names += [json.loads(view.tag_of(it)[1])["name"] for it in comparisons_of(found._sweep)]
    assert len(set(names)) == 2
    assert all(name.startswith("target in ") and "epochs=2" in name for name in names)


@pytest.mark.slow
def test_a_sweep_that_is_stopped_before_its_first_run_leaves_no_view(here):
    def stop_once_the_store_is_open(estimator, X, y):
        while not (here / "mlflow.db").exists():
            time.sleep(0.1)
        time.sleep(3)
        interrupt_main()
        time.sleep(3)
        return 0

    with pytest.raises(KeyboardInterrupt):
        nnexp_sweep("iris", epochs=1, repeats=1, measure=[stop_once_the_store_is_open])
    experiments = client_of(here).search_experiments()
    assert not [key for each in experiments for key in each.tags if "sharedViewState" in key]
