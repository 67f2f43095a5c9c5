"""A network's layers and weights, with its outputs, loss and gradients."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from nnexp.checks import InputError, check_choice
from nnexp.engine import parts, passes
from nnexp.engine.activations import ACTIVATIONS, Activate, Activation, compile_activation
from nnexp.engine.compilation import Floats
from nnexp.engine.examples import Examples, aligned_empty, as_examples, is_sparse
from nnexp.engine.layout import Net, count_parameters, layout, matrices
from nnexp.engine.losses import HEADS, OwnLoss, compile_loss

RECTIFIERS = ("relu", "leaky_relu", "elu", "silu")
INITS = ("auto", "he", "glorot", "uniform")
OUTPUT_ONLY = {"softmax": "cross_entropy", "exp": "poisson"}  # activation: its loss


def check_activation_name(activation: Activation, names: list[str]) -> None:
    """A pair, or `module.name` for one, is checked when it is loaded."""
    if isinstance(activation, str) and "." not in activation:
        check_choice("activation", activation, names)


def prepare_loss(
    net: Net, n_rows: int, loss: Any, params: Mapping[str, Any] | None
) -> tuple[OwnLoss, passes.Workspace]:
    own_loss, numbers = compile_loss(loss, net.parameters.dtype, params)
    work = passes.new_workspace(net, n_rows)
    return own_loss, work._replace(has_own_loss=parts.is_own(loss), loss_numbers=numbers)


def _is_huge(values: Floats) -> bool:
    """Whether the sum of squares overflows: from about 1e19 in float32, and 1e154 in float64."""
    return not math.isfinite(np.vdot(values, values))


class NeuralNetworkLayer:
    """One fully connected layer: z = aW + b, then a = g(z).

    `weights` has shape (inputs, units) and `biases` (units,). In a layer taken from a network they
    are views: assign to them, or change them in place, and the network changes.

    >>> layer = NeuralNetworkLayer([[1.0, -1.0]], [0.5, 0.5], "relu")
    >>> layer.forward([[2.0]])
    (array([[ 2.5, -1.5]]), array([[2.5, 0. ]]))
    """

    def __init__(self, weights: ArrayLike, biases: ArrayLike, activation: Activation) -> None:
        weights, biases = np.asarray(weights), np.asarray(biases)
        if weights.ndim != 2 or weights.size == 0 or biases.shape != weights.shape[1:]:
            raise InputError(
                "A layer needs weights of shape (inputs, units) and biases of shape (units,); "
                f"got {weights.shape} and {biases.shape}."
            )
        check_activation_name(activation, [*ACTIVATIONS, *OUTPUT_ONLY])
        dtype = np.float32 if weights.dtype == np.float32 else np.float64
        self._matrix: Floats = np.vstack([weights, biases]).astype(dtype, order="C")
        self.activation = activation

    @classmethod
    def _viewing(cls, matrix: Floats, activation: Activation) -> Self:
        layer = cls.__new__(cls)
        layer._matrix, layer.activation = matrix, activation
        return layer

    @property
    def weights(self) -> Floats:
        return self._matrix[:-1]

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        self._matrix[:-1] = values

    @property
    def biases(self) -> Floats:
        return self._matrix[-1]  # type: ignore[no-any-return]

    @biases.setter
    def biases(self, values: ArrayLike) -> None:
        self._matrix[-1] = values

    def forward(
        self, inputs: Any, params: Mapping[str, Any] | None = None
    ) -> tuple[Floats, Floats]:
        """(z, a) for `inputs` of shape (rows, inputs). `params` are an own activation's."""
        g = self.activation
        output = g if isinstance(g, str) and g in OUTPUT_ONLY else "identity"
        alone = NeuralNetwork(
            [self._viewing(self._matrix, output)], OUTPUT_ONLY.get(output, "squared_error")
        )
        z = alone.outputs(inputs, activated=False)
        if output != "identity":
            return z, alone.outputs(inputs)
        a, slopes = np.empty_like(z), np.empty_like(z)
        passes.apply(compile_activation(g, z.dtype, params), z.ravel(), a.ravel(), slopes.ravel())
        return z, a

    def __repr__(self) -> str:
        return f"NeuralNetworkLayer({self.weights.shape}, activation={self.activation!r})"


class NeuralNetwork:
    """A chain of layers, and the loss on the last one's output.

    The layers' values are copied into one flat array, `parameters`. The hidden layers share an
    activation. The last layer's goes with the loss: `softmax` or `sigmoid` with `cross_entropy`,
    `sigmoid` or `identity` with `squared_error`, and `exp` with `poisson`.

    With `residual`, a hidden layer as wide as its input gives that input plus g(z) / depth, where
    depth is the number of hidden layers.
    """

    residual = False  # for networks that were saved without it
    params: Mapping[str, Any] | None = None  # the keywords of the user's own activation

    def __init__(
        self, layers: Sequence[NeuralNetworkLayer], loss: str, *, residual: bool = False
    ) -> None:
        shapes = [layer.weights.shape for layer in layers]
        if not shapes or any(before[1] != after[0] for before, after in pairwise(shapes)):
            raise InputError(f"Each layer must take what the one before gives; got {shapes}.")
        activations = {layer.activation for layer in layers[:-1]} or {"identity"}
        if len(activations) > 1 or activations & set(OUTPUT_ONLY):
            raise InputError(f"Hidden layers share one element-wise activation; got {activations}.")
        self._assemble(
            np.concatenate([layer._matrix.ravel() for layer in layers]),
            (shapes[0][0], *(shape[1] for shape in shapes)),
            activations.pop(),
            str(layers[-1].activation),
            loss,
            residual,
        )

    def _assemble(
        self,
        parameters: Floats,
        sizes: tuple[int, ...],
        activation: Activation,
        output: str,
        loss: str,
        residual: bool,
    ) -> None:
        if (output, loss) not in HEADS:
            raise InputError(f"The last activation and the loss must be one of {list(HEADS)}.")
        self.parameters = parameters
        self.sizes = sizes
        self.activation = activation
        self.output = output
        self.loss = loss
        self.residual = bool(residual)

    @classmethod
    def random(
        cls,
        sizes: Sequence[int],
        activation: Activation = "relu",
        output: str = "softmax",
        loss: str = "cross_entropy",
        *,
        residual: bool = False,
        init: str | Callable[..., Any] = "auto",
        seed: int | None = None,
        dtype: DTypeLike = np.float64,
    ) -> Self:
        """A new network with `sizes` units in its layers, the inputs first.

        `init` is `he`, `glorot` (both uniform, with zero biases), `uniform` (weights and biases
        from -1 to 1) or `auto`: He's before a rectifier and Glorot's elsewhere. Or it is a
        function of (n_inputs, n_units, rng) that gives a layer's weights.
        """
        sizes = tuple(map(int, sizes))
        if len(sizes) < 2 or min(sizes) < 1:
            raise InputError(f"sizes must be two or more numbers above 0; got {sizes}.")
        if not callable(init):
            check_choice("init", init, INITS)
        check_activation_name(activation, [*ACTIVATIONS])
        values = np.random.default_rng(seed).uniform(-1, 1, count_parameters(sizes))
        parameters = aligned_empty(values.size, np.dtype(dtype))
        parameters[:] = values
        network = cls.__new__(cls)
        network._assemble(parameters, sizes, activation, output, loss, residual)
        if callable(init):
            rng = np.random.default_rng(seed)
            for layer in network.layers:
                layer.weights, layer.biases = init(*layer.weights.shape, rng), 0
            return network
        for layer in network.layers if init != "uniform" else ():
            fan_in, fan_out = layer.weights.shape
            he = init == "he" or (init == "auto" and layer.activation in RECTIFIERS)
            layer.weights[:] *= (6 / (fan_in if he else fan_in + fan_out)) ** 0.5
            layer.biases[:] = 0
        return network

    @property
    def layers(self) -> tuple[NeuralNetworkLayer, ...]:
        return self._layers_of(self.parameters)

    def forward(self, inputs: Any) -> list[tuple[Floats, Floats]]:
        """Every layer's (z, a) for `inputs` of shape (rows, inputs)."""
        trace, depth = [], len(self.sizes) - 2
        for at, layer in enumerate(self.layers):
            z, a = layer.forward(inputs, self.params)
            if self.residual and at < depth and self.sizes[at] == self.sizes[at + 1]:
                a = np.asarray(a / depth + inputs, a.dtype)
            trace.append((z, inputs := a))
        return trace

    def outputs(self, inputs: Any, *, activated: bool = True) -> Floats:
        """The last layer's a, or its z where `activated` is false.

        Where float32 could overflow, they are computed and returned in float64.
        """
        examples = as_examples(self._checked(inputs), self.parameters.dtype)
        net, activate = self.for_engine(examples)
        out = np.empty((examples.n_rows, self.sizes[-1]), self.parameters.dtype)
        work = passes.new_workspace(net, examples.n_rows)
        passes.predict(net, activate, examples, work, bool(activated), out)
        # An activation can hide an overflow, so the inputs are checked as well as the outputs.
        if out.dtype == np.float32:
            if _is_huge(examples.values) or _is_huge(out):
                wide = copy(self)
                wide.parameters = self.parameters.astype(np.float64)
                return wide.outputs(inputs, activated=activated)
        elif (
            not np.isfinite(out).all()
            and np.isfinite(examples.values).all()
            and _is_huge(examples.values)
        ):
            raise InputError(
                f"Inputs as large as {abs(examples.values).max():.3g} overflow the network. "
                "Scale them as the training rows were scaled."
            )
        return out

    def loss_and_gradients(
        self, inputs: Any, targets: ArrayLike
    ) -> tuple[float, list[tuple[Floats, Floats]]]:
        """The mean loss over the rows, and its gradient for each layer's (weights, biases).

        `targets` has a column for each output: one-hot rows, for softmax.
        """
        inputs, targets = self._checked(inputs), np.asarray(targets)
        if targets.shape != (shape := (inputs.shape[0], self.sizes[-1])) or not targets.size:
            raise InputError(f"targets must have shape {shape}, with rows; got {targets.shape}.")
        examples = as_examples(inputs, self.parameters.dtype, targets)
        loss, gradient = self.gradient_on(examples)
        return loss, [(part.weights, part.biases) for part in self._layers_of(gradient)]

    def gradient_on(
        self, examples: Examples, loss: Any = "auto", params: Mapping[str, Any] | None = None
    ) -> tuple[float, Floats]:
        """The mean loss, and its gradient in the order of `parameters`."""
        net, activate = self.for_engine(examples)
        own_loss, work = prepare_loss(net, examples.n_rows, loss, params)
        return passes.full_gradients(net, activate, own_loss, examples, work, 0.0), work.gradients

    def for_engine(self, examples: Examples) -> tuple[Net, Activate]:
        ends, unit_starts, sizes = layout(self.sizes, takes_sparse := is_sparse(examples))
        parameters = np.require(self.parameters, requirements=("C", "A", "W"))
        if parameters.shape != (ends[-1],):  # compiled code trusts the sizes
            raise InputError(f"Sizes {self.sizes} take {ends[-1]} parameters, in one flat array.")
        head = HEADS[self.output, self.loss]
        net = Net(parameters, ends, unit_starts, sizes, head, takes_sparse, bool(self.residual))
        return net, compile_activation(self.activation, parameters.dtype, self.params)

    def _layers_of(self, buffer: Floats) -> tuple[NeuralNetworkLayer, ...]:
        activations = [self.activation] * (len(self.sizes) - 2) + [self.output]
        views = matrices(buffer, self.sizes)
        return tuple(map(NeuralNetworkLayer._viewing, views, activations, strict=True))

    def _checked(self, inputs: Any) -> Any:
        if not sparse.issparse(inputs):
            inputs = np.asarray(inputs, self.parameters.dtype)
        if inputs.ndim != 2 or inputs.shape[1] != self.sizes[0]:
            raise InputError(f"inputs must have shape (rows, {self.sizes[0]}); got {inputs.shape}.")
        return inputs

    def __repr__(self) -> str:
        residual = ", residual=True" if self.residual else ""
        return (
            f"NeuralNetwork(sizes={self.sizes}, activation={self.activation!r}, "
            f"output={self.output!r}, loss={self.loss!r}{residual})"
        )
