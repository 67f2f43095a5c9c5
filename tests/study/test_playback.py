"""The pictures of a network, against the same network trained without pauses."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import make_blobs
from studies import first_rows, run

import nnexp
from nnexp.study import playback


def first_repeat(entry, epochs):
    trial = entry.trial
    prepared = first_rows(trial)
    network = trial.model.estimator(random_state=prepared.split.seed, epochs=epochs)
    network.fit(prepared.X_train, prepared.y_train)
    return lambda X: network.predict(np.float32(prepared.preprocessor.transform(X)))


def test_each_frame_is_the_fit_at_its_epoch():
    _, entry = run("-m dataset=sine epochs=9,50 repeats=1").entries
    shown = entry.playback
    x = np.linspace(*shown.extent, len(shown.truth))
    np.testing.assert_allclose(shown.truth, np.sin(x), atol=1e-4)
    assert (shown.epochs[0], shown.epochs[-1]) == (1, 50)
    for epoch, (line,) in zip(shown.epochs, shown.frames, strict=True):
        np.testing.assert_allclose(line, first_repeat(entry, epoch)(x[:, None]), atol=1e-3)


@pytest.mark.parametrize("setting", ["", "schedule=cosine"])
def test_boundary_has_the_predicted_class_under_each_point(setting):
    (entry,) = run(f"dataset=blobs epochs=20 repeats=1 {setting}").entries
    shown = entry.playback
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(shown.frames[-1].split(",")[1]))))
    (x, y), (left, right, bottom, top) = np.array(shown.points), shown.extent
    rows, columns = (
        np.rint(it * 79).astype(int)
        for it in ((top - y) / (top - bottom), (x - left) / (right - left))
    )
    agreeing = pixels[rows, columns] // playback.SHADES == first_repeat(entry, 20)(np.c_[x, y])
    assert agreeing.mean() > 0.97


def test_a_line_far_from_zero_stays_straight():
    x = np.linspace(0, 1, 100)
    found = nnexp.sweep(x[:, None] + 1e6, x + 1e4, hidden=0, repeats=1, tracking=False)
    (line,) = found._sweep.entries[0].playback.frames[-1]
    assert abs(np.diff(line, 2)).max() < 0.005


def test_twelve_classes_get_twelve_colours():
    X, y = make_blobs(600, centers=12, cluster_std=0.3, random_state=0)
    frame = nnexp.sweep(X, y, repeats=1, tracking=False)._sweep.entries[0].playback.frames[-1]
    image = Image.open(io.BytesIO(base64.b64decode(frame.split(",")[1]))).convert("RGBA")
    assert len(np.unique(np.array(image)[..., :3].reshape(-1, 3), axis=0)) == 12


def test_only_some_of_a_large_sweep_are_kept_and_the_winner_is_one():
    sweep = run("-m dataset=xor width=range(1,61) epochs=2 repeats=1")
    assert sum(bool(entry.playback) for entry in sweep.entries) == playback.MOST_SHOWN["plane"]
    assert sweep.winners[0].playback
