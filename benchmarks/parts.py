"""An own optimizer or loss, against the built-in one and against the same idea in PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers import Work
from benchmarks.timing import best_times, header, row, toy_set
from nnexp import NeuralNetworkClassifier
from nnexp.ideas import lion

NETWORKS = [("iris", (16,), 100), ("moons", (32, 32), 20), ("digits", (64,), 20)]
RATE, SMOOTHING = 0.001, 0.1


def smoothed(outputs: Any, targets: Any) -> tuple[Any, Any]:
    exps = np.exp(outputs)
    totals = exps.sum(axis=1).reshape(-1, 1)
    wanted = (1 - SMOOTHING) * targets + SMOOTHING / targets.shape[1]
    return (wanted * (np.log(totals) - outputs)).sum(axis=1), exps / totals - wanted


def _in_nnexp(work: Work, **own: Any) -> None:
    net = NeuralNetworkClassifier(work.widths, epochs=work.epochs, learning_rate=RATE, **own)
    net.fit(work.X, work.y)


def _in_pytorch(work: Work, *, is_lion: bool) -> None:
    """Lion through the operations on lists of tensors; label smoothing under fused Adam."""
    import torch
    from torch import nn

    X, y = torch.from_numpy(work.X), torch.from_numpy(work.y)
    layers = [layer for shape in work.shapes for layer in (nn.Linear(*shape), nn.ReLU())]
    model = nn.Sequential(*layers[:-1])
    weights: list[Any] = list(model.parameters())
    memory = [torch.zeros_like(each) for each in weights]

    @torch.no_grad()
    def lion_step() -> None:
        gradients = [each.grad for each in weights]
        directions = torch._foreach_lerp(memory, gradients, 0.1)
        torch._foreach_sign_(directions)
        torch._foreach_add_(weights, directions, alpha=-RATE)
        torch._foreach_lerp_(memory, gradients, 0.01)

    step: Callable[[], Any] = lion_step
    if not is_lion:
        step = torch.optim.Adam(weights, RATE, fused=True).step
    smoothing = 0.0 if is_lion else SMOOTHING
    for _ in range(work.epochs):
        order = torch.randperm(len(X))
        for inputs, labels in zip(X[order].split(32), y[order].split(32), strict=True):
            model.zero_grad()
            nn.functional.cross_entropy(model(inputs), labels, label_smoothing=smoothing).backward()
            step()


def fits() -> None:
    header("Work", "Idea", "nnexp", "times the built-in's", "PyTorch")
    ideas = {"Lion": {"optimizer": lion}, "label smoothing": {"loss": smoothed}}
    for name, widths, epochs in NETWORKS:
        work = Work(*toy_set(name), widths, "relu", epochs)
        for idea, own in ideas.items():
            times = best_times(
                {
                    "own": partial(_in_nnexp, work, **own),
                    "built-in": partial(_in_nnexp, work),
                    "PyTorch": partial(_in_pytorch, work, is_lion=idea == "Lion"),
                },
                rounds=5,
            )
            ratios = times["own"] / times["built-in"], times["PyTorch"] / times["own"]
            title = f"{name}, {len(widths)} × {widths[0]}"
            row(title, idea, f"{1e3 * times['own']:.1f} ms", *(f"{it:.1f}×" for it in ratios))
