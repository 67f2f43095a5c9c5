"""SciPy's L-BFGS on the engine's gradient. An iteration counts as an epoch."""

from typing import Any

import numpy as np

from nnexp.engine.activations import Activate
from nnexp.engine.compilation import Floats
from nnexp.engine.layout import Net, flat_weights
from nnexp.engine.losses import OwnLoss
from nnexp.engine.passes import Workspace, full_gradients
from nnexp.engine.training import (
    EPOCHS,
    FIRST_LOSS,
    STATUS,
    TRAINING,
    Data,
    Plan,
    State,
    close_epoch,
)


def train_lbfgs(
    net: Net,
    activate: Activate,
    own_loss: OwnLoss,
    data: Data,
    plan: Plan,
    state: State,
    work: Workspace,
) -> None:
    """Like `training.train`. Once no step lowers the loss, the remaining epochs change nothing."""
    from scipy.optimize import minimize  # slow to import, and needed only here

    is_weight: Any = np.zeros(net.parameters.size, bool)
    for layer in range(1, net.sizes.size):
        flat_weights(net, is_weight, layer)[:] = True

    def penalty(point: Floats) -> float:
        return plan.l2 / 2 * float(np.square(point[is_weight]).sum()) if plan.l2 else 0.0

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        net.parameters[:] = point
        loss = full_gradients(net, activate, own_loss, data.train, work, plan.l2)
        if np.isinf(state.marks[FIRST_LOSS]):
            state.marks[FIRST_LOSS] = loss
        return loss + penalty(point), work.gradients.astype(np.float64)

    def goes_on() -> bool:
        is_due = state.counts[EPOCHS] < plan.last_epoch
        return bool(is_due and state.counts[STATUS] == TRAINING and not work.halt[0])

    def after_iteration(intermediate_result: Any) -> None:
        point = net.parameters[:] = intermediate_result.x
        close_epoch(
            net,
            activate,
            own_loss,
            data,
            plan,
            state,
            work,
            intermediate_result.fun - penalty(point),
        )
        if not goes_on():
            raise StopIteration

    found = minimize(
        loss_and_gradient,
        net.parameters.astype(np.float64),
        method="L-BFGS-B",
        jac=True,
        callback=after_iteration,
        options={"maxiter": plan.last_epoch, "maxfun": 2**30, "ftol": 0, "gtol": 0, "maxls": 50},
    )
    if goes_on():
        net.parameters[:] = found.x
        loss = full_gradients(net, activate, own_loss, data.train, work, 0.0)
        while goes_on():
            close_epoch(net, activate, own_loss, data, plan, state, work, loss)
