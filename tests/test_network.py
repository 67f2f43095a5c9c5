import pickle

import numpy as np
import pytest
from scipy.special import softmax

from nnexp import NeuralNetwork, NeuralNetworkLayer
from nnexp.engine.activations import ACTIVATIONS
from nnexp.engine.losses import HEADS


def test_mazurs_worked_example():
    network = NeuralNetwork(
        [
            NeuralNetworkLayer([[0.15, 0.25], [0.20, 0.30]], [0.35, 0.35], "sigmoid"),
            NeuralNetworkLayer([[0.40, 0.50], [0.45, 0.55]], [0.60, 0.60], "sigmoid"),
        ],
        loss="squared_error",
    )
    inputs, targets = [[0.05, 0.10]], [[0.01, 0.99]]
    assert network.outputs(inputs)[0] == pytest.approx([0.75136507, 0.77292847], abs=1e-8)
    loss, gradients = network.loss_and_gradients(inputs, targets)
    assert loss == pytest.approx(0.298371109, abs=1e-9)

    for layer, (weights, biases) in zip(network.layers, gradients, strict=True):
        layer.weights -= 0.5 * weights
        layer.biases -= 0.5 * biases
    assert network.loss_and_gradients(inputs, targets)[0] == pytest.approx(0.2804714468, abs=1e-10)


@pytest.mark.parametrize(
    ("hidden", "residual"),
    [*[([4] * depth, False) for depth in range(4)], ([3, 3, 3], True), ([4, 4, 2, 2], True)],
)
@pytest.mark.parametrize(("output", "loss"), HEADS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_match_finite_differences(activation, output, loss, hidden, residual):
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(7, 3)), np.eye(3)[rng.integers(3, size=7)]
    network = NeuralNetwork.random(
        (3, *hidden, 3), activation, output, loss, residual=residual, init="uniform", seed=0
    )

    def loss_with(index, change):
        network.parameters[index] += change
        moved = network.loss_and_gradients(X, targets)[0]
        network.parameters[index] -= change
        return moved

    gradients = network.loss_and_gradients(X, targets)[1]
    found = np.concatenate([part.ravel() for pair in gradients for part in pair])
    differences = [(loss_with(i, 1e-6) - loss_with(i, -1e-6)) / 2e-6 for i in range(len(found))]
    np.testing.assert_allclose(found, differences, rtol=1e-6, atol=1e-8)


def test_gradient_of_many_rows_is_the_mean_of_its_parts():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(1000, 3)), np.eye(2)[rng.integers(2, size=1000)]
    network = NeuralNetwork.random((3, 5, 2), seed=0)
    parts = [
        network.loss_and_gradients(X[i : i + 100], targets[i : i + 100])[1][0][0]
        for i in range(0, 1000, 100)
    ]
    np.testing.assert_allclose(network.loss_and_gradients(X, targets)[1][0][0], np.mean(parts, 0))


def test_forward_gives_every_layers_z_and_a():
    X = np.random.default_rng(0).normal(size=(5, 3))
    network = NeuralNetwork.random((3, 4, 2), "tanh", init="uniform", seed=0)
    (hidden, last), ((z1, a1), (z2, a2)) = network.layers, network.forward(X)
    np.testing.assert_allclose(z1, X @ hidden.weights + hidden.biases)
    np.testing.assert_allclose(a1, np.tanh(z1))
    np.testing.assert_allclose(z2, a1 @ last.weights + last.biases)
    np.testing.assert_allclose(a2, softmax(z2, axis=1))
    np.testing.assert_allclose(a2, network.outputs(X))


@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_saturated_wrong_output_has_its_true_finite_loss(output):
    layer = NeuralNetworkLayer(np.float32([[1e4, 0]]), [0, 0], output)
    loss, _ = NeuralNetwork([layer], "cross_entropy").loss_and_gradients([[1]], [[0, 1]])
    assert loss == pytest.approx(1e4, rel=1e-3)


def test_layers_still_change_the_network_after_pickling():
    network = pickle.loads(pickle.dumps(NeuralNetwork.random((2, 2), seed=0)))
    network.layers[0].weights = 0
    assert network.outputs([[3, 4]]).tolist() == [[0.5, 0.5]]


def test_shapes_that_do_not_fit_are_refused():
    network = NeuralNetwork.random((2, 3, 2), seed=0)
    with pytest.raises(ValueError, match=r"\(rows, 2\)"):
        network.outputs(np.ones((1, 5)))
    with pytest.raises(ValueError, match="targets"):
        network.loss_and_gradients(np.ones((4, 2)), np.ones((3, 2)))
    with pytest.raises(ValueError, match="one before"):
        NeuralNetwork([network.layers[0]] * 2, "cross_entropy")
    network.parameters = network.parameters[:3]
    with pytest.raises(ValueError, match="17 parameters"):
        network.outputs(np.ones((1, 2)))
