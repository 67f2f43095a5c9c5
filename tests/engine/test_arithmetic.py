import re

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from nnexp import NeuralNetwork, NeuralNetworkLayer
from nnexp.engine import (
    compilation,
    elementary,
    matrices,
    native,
    passes,
    pipelines,
    randomness,
    substitutes,
)
from nnexp.engine.activations import compile_activation

REFERENCES = {
    "sigmoid": special.expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z: np.where(z > 0, z, z / 100),
    "elu": lambda z: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
    "silu": lambda z: z * special.expit(z),
    "identity": lambda z: z,
}
PRECISIONS = [np.float32, np.float64]


def activate(name, z):
    layer = NeuralNetworkLayer(np.ones((1, 1), z.dtype), np.zeros(1), name)
    return layer.forward(z[:, None])[1][:, 0]


def last_place_errors(found, exact):
    return np.abs(found - exact) / np.spacing(np.abs(exact).astype(found.dtype))


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", REFERENCES)
def test_activation_is_right_to_four_units_in_the_last_place(name, dtype):
    size = np.concatenate([np.geomspace(1e-20, 80, 20_000), np.linspace(0, 12, 20_000)])
    z = np.concatenate([size, -size]).astype(dtype)
    exact = REFERENCES[name](z.astype(np.longdouble))
    assert last_place_errors(activate(name, z), exact).max() <= 4


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_saturated_activations_reach_their_limits(dtype):
    z = np.array([-1e30, -1e3, 1e3, 1e30], dtype)
    assert activate("sigmoid", z).tolist() == [0, 0, 1, 1]
    assert activate("tanh", z).tolist() == [-1, -1, 1, 1]
    assert activate("elu", z)[:2].tolist() == [-1, -1]


@pytest.mark.parametrize("name", REFERENCES)
def test_activation_does_not_hide_nan(name):
    assert np.isnan(activate(name, np.full(20, np.nan))).all()


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_log1p_is_right_to_four_units_in_the_last_place(dtype):
    x = np.geomspace(1e-30, 1e6, 20_000).astype(dtype)
    found = numba.vectorize(lambda value: elementary.log1p(value))(x)
    assert last_place_errors(found, np.log1p(x.astype(np.longdouble))).max() <= 4


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "arctan", "tanh"])
def test_own_activations_functions_agree_with_numpy_on_any_number(name, dtype):
    exact, limits = getattr(np, name), np.finfo(dtype)
    assert id(exact) in substitutes.SUBSTITUTES
    with np.errstate(all="ignore"):
        size = [
            *np.exp(np.linspace(np.log(limits.smallest_subnormal), np.log(limits.max), 20_000)),
            *np.linspace(0, 1.1 * np.log(limits.max), 20_000),
            *np.linspace(0, 3, 20_000),
            *[1, limits.max, np.inf, np.nan],
        ]
        z = np.concatenate([size, np.negative(size)]).astype(dtype)
        wanted = exact(z.astype(np.longdouble))
        is_finite = np.isfinite(wanted.astype(dtype))
        found, function = np.empty_like(z), compile_activation((exact, exact), z.dtype)
        passes.apply(function, z, found, np.empty_like(z))
        np.testing.assert_array_equal(found[~is_finite], wanted.astype(dtype)[~is_finite])
        assert last_place_errors(found[is_finite], wanted[is_finite]).max() <= 4


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_own_activation_is_vectorised(dtype):
    softplus = lambda z: np.log1p(np.exp(z)), lambda z: 1 / (1 + np.exp(-z))
    (code,) = compile_activation(softplus, np.dtype(dtype)).inspect_llvm().values()
    assert re.search(r"fdiv [a-z ]*<\d+ x", code)


@numba.njit
def compiled_dot(a, b, out):
    matrices.dot(a, b, out)


def check_product(product, a, b):
    padded = np.full((len(a) + 20, b.shape[1]), np.nan, a.dtype)
    product(a, b, padded[10:-10])
    np.testing.assert_array_equal(padded[10:-10], a @ b)
    assert np.isnan(padded[:10]).all()
    assert np.isnan(padded[-10:]).all()


@given(
    shape=st.tuples(*[st.integers(1, 40)] * 3) | st.just((170, 160, 180)),
    dtype=st.sampled_from(PRECISIONS),
    order=st.sampled_from("CF"),
)
def test_dot_matches_numpy_and_writes_only_its_output(shape, dtype, order):
    rows, depth, columns = shape
    rng = np.random.default_rng(0)
    a = rng.integers(-9, 9, (rows, depth)).astype(dtype, order=order)
    check_product(compiled_dot, a, rng.integers(-9, 9, (depth, columns)).astype(dtype))


def test_the_engines_machine_code_leaves_other_numba_code_alone():
    def product(a, b, out):
        matrices.dot(b, b, out)  # with two callers, its tiles are not inlined
        matrices.dot(a, b, out)

    a = np.arange(25.0).reshape(5, 5)
    options = compilation.OPTIONS | {"_nrt": False}
    check_product(numba.njit(pipeline_class=pipelines.EntryCompiler, **options)(product), a, a)
    check_product(numba.njit(product), a, a)


@pytest.mark.parametrize("features", ["+avx2", "+avx512f"])
@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("is_short", [False, True])
def test_each_processors_tiles_cover_every_width(features, dtype, is_short, monkeypatch):
    heights = native._tile_heights(8 * np.dtype(dtype).itemsize, features, is_short)
    monkeypatch.setattr(native, "_tile_heights", lambda *_: heights)
    product = numba.njit(lambda a, b, out: native._fill_tiles(a, b, out, False))
    rng = np.random.default_rng(0)
    for columns in range(1, 140):
        a = rng.integers(-9, 9, (1 + columns % 19, 5)).astype(dtype)
        check_product(product, a, rng.integers(-9, 9, (5, columns)).astype(dtype))


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_rows_outputs_do_not_depend_on_how_many_rows_come_with_it(dtype):
    network = NeuralNetwork.random([9, 70, 17, 10], "tanh", seed=0, dtype=dtype)
    X = np.random.default_rng(0).normal(size=(40, 9))
    together = network.outputs(X)
    for n_rows in range(1, 12):
        np.testing.assert_array_equal(network.outputs(X[:n_rows]), together[:n_rows])


@numba.njit
def compiled_gather(values, rows, out):
    matrices.gather(values, rows, out)


@given(shape=st.tuples(*[st.integers(1, 30)] * 3), dtype=st.sampled_from(PRECISIONS))
def test_gather_matches_numpy_and_writes_only_its_output(shape, dtype):
    n_rows, width, n_chosen = shape
    rng = np.random.default_rng(0)
    table, rows = rng.random((n_rows, width), dtype), rng.integers(n_rows, size=n_chosen)
    padded = np.full((width + 20, n_chosen), np.nan, dtype)
    compiled_gather(table.ravel(), rows, padded[10:-10])
    np.testing.assert_array_equal(padded[10:-10], table[rows].T)
    assert np.isnan(padded[:10]).all()
    assert np.isnan(padded[-10:]).all()


def test_every_order_is_equally_likely():
    order, seen = np.zeros(4, np.int64), []
    for epoch in range(6000):
        randomness.fill_shuffled(order, randomness.draw(0, epoch))
        seen.append(order.copy())
    orders, counts = np.unique(seen, axis=0, return_counts=True)
    assert (np.sort(orders) == np.arange(4)).all()
    assert len(orders) == 24
    assert stats.chisquare(counts).pvalue > 0.001
