"""One update of the weights."""

import math
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from augpod_ros.errors import InputError
from augpod_ros.models.network import Network
from augpod_ros.training.augmentation import Example
from augpod_ros.training.batches import collate
from augpod_ros.training.processes import Processes
from augpod_ros.training.recipe import Recipe
from augpod_ros.training.start import backbone_of, freeze, set_training_mode

_MOST_OVERFLOWS = 20


class Diverged(InputError):
    """A loss or a gradient is not finite."""


class LearnerState(NamedTuple):
    """What the optimizer remembers, beside the weights."""

    moments: dict[str, Tensor]  # by 'parameter name/kind'
    scaler: dict[str, float]


class Learner:
    def __init__(
        self, network: Network, recipe: Recipe, processes: Processes, dtype: torch.dtype
    ) -> None:
        freeze(network, recipe.freeze)
        network.to(processes.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network, self._recipe, self._processes = network, recipe, processes
        self._dtype = dtype
        self._parameters = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self._optimizer = _optimizer(network, recipe)
        self._scaler = torch.amp.GradScaler(processes.device.type, enabled=dtype == torch.float16)
        self._overflows = 0  # steps in a row
        self._shared = None
        if processes.count > 1:
            # A batch without masks leaves the mask head unused.
            self._shared = DistributedDataParallel(network, find_unused_parameters=True)

    def step(self, examples: list[Example], step: int, rate: float) -> dict[str, float]:
        """Learn from this process's examples. Returns the losses, averaged over all processes."""
        seeds = np.random.default_rng([self._recipe.seed, step, self._processes.rank])
        torch.manual_seed(int(seeds.integers(2**63)))
        set_training_mode(self.network)
        self._optimizer.zero_grad()
        statistics = _norm_statistics(self.network) if self._scaler.is_enabled() else []
        before = torch.cat(statistics) if statistics else None
        passes = self._recipe.accumulation
        totals: dict[str, Tensor] = {}
        for index in range(passes):
            with self._shared.no_sync() if self._shared and index < passes - 1 else nullcontext():
                losses = self._losses(
                    self._shared or self.network, examples[index::passes], self._dtype
                )
                self._scaler.scale(torch.stack(list(losses.values())).sum() / passes).backward()
            totals = {k: totals.get(k, 0) + loss.detach() / passes for k, loss in losses.items()}
        means = self._finite_means(totals, self._may_overflow())
        is_finite = all(map(math.isfinite, means.values()))
        self._overflows = 0 if is_finite else self._overflows + 1
        if is_finite:
            self._update(rate)
        elif before is not None:  # the norms have averaged the overflow into their statistics
            sizes = [len(values) for values in statistics]
            for values, earlier in zip(statistics, before.split(sizes), strict=True):
                values.copy_(earlier)
        return means

    def check_weights(self, examples: list[Example]) -> None:
        """Raise `Diverged` if the latest update has broken the weights."""
        # An overflow in float16 says nothing about the weights.
        dtype = torch.float32 if self._scaler.is_enabled() else self._dtype
        with torch.no_grad():
            one_pass = examples[:: self._recipe.accumulation]
            self._finite_means(self._losses(self.network.eval(), one_pass, dtype))

    def state(self) -> LearnerState:
        moments = {
            f"{name}/{kind}": value
            for name, parameter in self._parameters.items()
            for kind, value in self._optimizer.state.get(parameter, {}).items()
        }
        return LearnerState(moments, self._scaler.state_dict())

    def restore(self, state: LearnerState) -> None:
        for key, value in state.moments.items():
            name, kind = key.split("/")
            parameter = self._parameters[name]
            # Fused optimizers walk raw memory, so a moment needs its parameter's layout.
            self._optimizer.state[parameter][kind] = (
                value.to(parameter.device, copy=True)
                if kind == "step"
                else torch.empty_like(parameter).copy_(value)
            )
        if state.scaler:
            self._scaler.load_state_dict(state.scaler)

    def _losses(
        self, module: nn.Module, examples: list[Example], dtype: torch.dtype
    ) -> dict[str, Tensor]:
        device = self._processes.device
        batch = collate(examples, self.network.size_divisor, device)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return {name: loss.float() for name, loss in module(*batch).items()}

    def _may_overflow(self) -> bool:
        """In float16 one batch can overflow with sound weights. Its step is then skipped."""
        return self._scaler.is_enabled() and self._overflows < _MOST_OVERFLOWS

    def _finite_means(
        self, losses: dict[str, Tensor], may_overflow: bool = False
    ) -> dict[str, float]:
        values = self._processes.mean(torch.stack(list(losses.values()))).tolist()
        means = dict(zip(losses, values, strict=True))
        for name, value in means.items():
            if not (may_overflow or math.isfinite(value)):
                raise Diverged(f"the {name} loss is {value}")
        return means

    def _update(self, rate: float) -> None:
        self._scaler.unscale_(self._optimizer)
        norm = nn.utils.clip_grad_norm_(
            self._parameters.values(), self._recipe.max_gradient_norm or math.inf
        )
        # In float16 an overflow is routine: the scaler skips that step and lowers its scale.
        if not self._scaler.is_enabled() and not norm.isfinite():
            raise Diverged(f"the gradient's norm is {norm.item()}")
        for group in self._optimizer.param_groups:
            group["lr"] = rate * group["relative_rate"]
        self._scaler.step(self._optimizer)
        self._scaler.update()


def _norm_statistics(network: Network) -> list[Tensor]:
    return [values for name, values in network.named_buffers() if ".running_" in name]


def _optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    in_backbone = set(backbone_of(network).parameters())
    grouped: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            rate = recipe.backbone_rate if parameter in in_backbone else 1.0
            decay = recipe.weight_decay if parameter.ndim > 1 else 0.0
            grouped.setdefault((rate, decay), []).append(parameter)
    groups = [
        {"params": parameters, "relative_rate": rate, "weight_decay": decay}
        for (rate, decay), parameters in grouped.items()
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=recipe.momentum)
    return torch.optim.AdamW(groups, betas=(recipe.momentum, 0.999), fused=True)
