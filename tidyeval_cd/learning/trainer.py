"""Train many small networks at once, each with its own rows, initial weights and early stopping."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tidyeval_cd.learning.descent import Descent
from tidyeval_cd.learning.network_setting import TRAIN, VALIDATE, NetworkSetting
from tidyeval_cd.learning.networks import Networks

_VALUES_AT_ONCE = 1 << 18
_LOWEST_PROBABILITY = 1e-7
_ROW_ALIGNMENT = 8


@dataclass(frozen=True)
class TrainedNetworks:
    """Trained networks, and for each its epochs and its lowest and last validation loss.

    An epoch's loss is the weighted mean over the validation rows, each scored as the epoch reaches
    it. It is NaN without validation rows.
    """

    networks: Networks
    epochs: NDArray[np.int64]
    lowest_loss: NDArray[np.float64]
    last_loss: NDArray[np.float64]


def train(
    features: NDArray[np.floating],
    labels: NDArray[np.integer],
    classes: int,
    setting: NetworkSetting,
    *,
    roles: NDArray[np.int8] | None = None,
    row_weights: NDArray[np.floating] | None = None,
    widths: NDArray[np.integer] | None = None,
    starts: NDArray[np.integer] | None = None,
    seed: int = 0,
    device: str = "cpu",
    advance: Callable[[float], object] = lambda share: None,
    after_epoch: Callable[[int, Networks], object] | None = None,
) -> TrainedNetworks:
    """Train a stack of classifiers with Adam on cross-entropy.

    The networks go through the rows in one shared order, drawn anew each epoch, and each learns
    from its own training rows among them. Torch's global random state is not used.

    Parameters
    ----------
    features
        Rows by features, finite.
    labels
        Codes from 0 to ``classes - 1``: one per row, or rows by networks.
    classes
        The number of classes.
    setting
        The architecture and schedule.
    roles
        Rows by networks: ``TRAIN``, ``VALIDATE`` or ``UNSEEN``. By default one network trains on all rows.
    row_weights
        The weight of each row in the training and validation loss.
    widths
        Networks by hidden layers, where they differ from one another and from ``setting.hidden``.
    starts
        For each network, the seed of its initial weights, where some are to start alike.
    seed
        Fixes the initial weights, the order of the rows and the dropout.
    device
        A torch device.
    advance
        Called often, with the share of the whole schedule done since the last call. Raise from it to
        give up.
    after_epoch
        Called with each epoch's number and a view of the networks that are then in training.

    Examples
    --------
    >>> x = np.array([[-2.0], [-1.0], [1.0], [2.0]])
    >>> fit = train(x, np.array([0, 0, 1, 1]), 2, NetworkSetting(hidden=(8, 4), learning_rate=0.05))
    >>> fit.networks.predict(np.array([[-3.0], [3.0]])).argmax(axis=2)
    array([[0, 1]])
    """
    if roles is None:
        roles = np.full((len(features), 1), TRAIN, np.int8)
    count = roles.shape[1]
    if widths is None:
        widths = np.tile(setting.hidden, (count, 1))
    networks = Networks.initial(widths, features.shape[1], classes, setting.activation, seed)
    if starts is not None:
        networks.restart(widths, classes, starts)
    fit = TrainedNetworks(networks, np.zeros(count, np.int64), np.full(count, np.nan), np.full(count, np.nan))
    with torch.inference_mode():
        batches = _Batches(features, labels, classes, roles, row_weights, setting.batch_size, device)
        descent = Descent(networks, setting, batches.rows, torch.Generator(device).manual_seed(seed))
        _run_epochs(fit, descent, batches, seed, advance, after_epoch)
    return fit


def row_order(rows: int, seed: int, epoch: int) -> NDArray[np.int64]:
    """Give the order of the rows in an epoch. Step `i` of `steps` takes ``order[i::steps]``."""
    return np.random.default_rng([seed, epoch]).permutation(rows)


def _run_epochs(
    fit: TrainedNetworks,
    descent: Descent,
    batches: "_Batches",
    seed: int,
    advance: Callable[[float], object],
    after_epoch: Callable[[int, Networks], object] | None,
) -> None:
    setting = descent.setting
    members = np.arange(len(fit.networks))
    running = np.ones(len(members), bool)
    waited = np.zeros(len(members), np.int64)
    for epoch in range(1, setting.epochs + 1):
        loss = batches.run_epoch(descent, row_order(batches.total, seed, epoch), advance)[running]
        if after_epoch is not None:
            after_epoch(epoch, descent.networks())
        live = members[running]
        waited[live] = np.where(loss >= fit.lowest_loss[live], waited[live] + 1, 0)
        fit.lowest_loss[live] = np.fmin(loss, fit.lowest_loss[live])
        fit.last_loss[live], fit.epochs[live] = loss, epoch

        out_of_patience = waited[members] >= (setting.patience or math.inf)
        stopping = running & (out_of_patience | (epoch == setting.epochs))
        if stopping.any():
            now, final = descent.networks(), fit.networks
            for source, target in zip([*now.weights, *now.biases], [*final.weights, *final.biases], strict=True):
                target[members[stopping]] = source[stopping]
            running &= ~stopping
        if not running.any():
            advance(1 - epoch / setting.epochs)
            return
        # Stopped networks ride along until enough have gathered to repay new buffers.
        if running.mean() <= 0.8:
            kept = np.flatnonzero(running)
            descent.keep(kept)
            batches.keep(kept)
            members, running = members[kept], running[kept]


class _Batches:
    """The training data on the device, dealt out as steps of equal size."""

    def __init__(
        self,
        features: NDArray[np.floating],
        labels: NDArray[np.integer],
        classes: int,
        roles: NDArray[np.int8],
        row_weights: NDArray[np.floating] | None,
        batch_size: int,
        device: str,
    ) -> None:
        self.total, count = roles.shape
        training_rows = max(1.0, np.count_nonzero(roles == TRAIN) / count)
        self.steps = math.ceil(training_rows / batch_size)
        self.rows = _ROW_ALIGNMENT * math.ceil(self.total / self.steps / _ROW_ALIGNMENT)

        # One more row, of weight 0, fills up the steps.
        inputs = np.ones((self.total + 1, features.shape[1] + 1), np.float32)
        inputs[:-1, :-1] = features
        weights = np.zeros(self.total + 1, np.float32)
        weights[:-1] = (1 if row_weights is None else row_weights) * (self.steps / training_rows)
        pad = partial(np.pad, pad_width=((0, 1), (0, 0)))
        self.inputs, self.weights, self.roles, self.labels = (
            torch.from_numpy(np.ascontiguousarray(array)).to(device)
            for array in (inputs, weights, pad(roles), pad(labels.reshape(self.total, -1)))
        )
        self.outputs = torch.arange(1 if classes == 2 else 0, classes, device=device)[:, None]
        self.validation_weight = np.einsum("rn,r->n", roles == VALIDATE, weights[:-1], dtype=np.float64)

    def keep(self, which: NDArray[np.intp]) -> None:
        index = torch.tensor(which, device=self.roles.device)
        self.roles, self.validation_weight = self.roles[:, index], self.validation_weight[which]
        if self.labels.shape[1] > 1:
            self.labels = self.labels[:, index]

    def run_epoch(
        self, descent: Descent, order: NDArray[np.int64], advance: Callable[[float], object]
    ) -> NDArray[np.float64]:
        """Take a step on each batch, and give each network's validation loss."""
        count, outputs = self.roles.shape[1], len(self.outputs)
        padded = np.full(self.steps * self.rows, self.total)
        padded[: self.total] = order
        batches = torch.from_numpy(padded.reshape(self.rows, self.steps).T.copy()).to(self.inputs.device)
        loss = torch.zeros(count, dtype=torch.float64, device=self.inputs.device)
        validating = self.validation_weight > 0

        per_step = self.rows * max(count * outputs, self.inputs.shape[1])
        for span in batches.split(max(1, _VALUES_AT_ONCE // per_step)):
            inputs = _gather(self.inputs, span)
            targets = (_gather(self.labels, span)[:, :, None] == self.outputs).float().contiguous()
            # TRAIN is 1 and VALIDATE is -1, so the sign tells the two kinds of weight apart.
            signed = self.inputs.new_empty(len(span), count, self.rows).copy_(_gather(self.roles, span))
            signed = signed.mul_(self.weights[span][:, None])[:, :, None]
            errors = self.inputs.new_empty(len(span), count, outputs, self.rows)
            for batch in zip(inputs, targets, signed.relu(), errors, strict=True):
                descent.step(*batch)
            if validating.any():
                shortfall = errors.abs_().neg_() if outputs == 1 else errors.amin(2, keepdim=True)
                log_truth = shortfall.clamp_(min=_LOWEST_PROBABILITY - 1).log1p_()
                loss += log_truth.mul_(signed.clamp_(max=0)).sum(0).sum((1, 2))
            advance(len(span) / self.steps / descent.setting.epochs)
        return loss.cpu().numpy() / np.where(validating, self.validation_weight, np.nan)


def _gather(table: Tensor, span: Tensor) -> Tensor:
    """Pick the rows of some steps, as steps by columns by rows."""
    return table.index_select(0, span.flatten()).unflatten(0, span.shape).mT
