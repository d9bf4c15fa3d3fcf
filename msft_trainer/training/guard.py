"""Checks, on the gradients of a batch's own backward pass, that each method had its effect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch

from msft_trainer.errors import InertMethodError

_ROUNDING = 1e-5


class Gradient:
    """Sums what flows back into some tensors. A causal model's scores for each token count as its row's."""

    def __init__(self, *tensors: torch.Tensor) -> None:
        self.value: torch.Tensor | None = None
        self.precision = 0.0
        for tensor in tensors:
            self.watch(tensor)

    def watch(self, tensor: torch.Tensor) -> None:
        if tensor.requires_grad:
            tensor.register_hook(self._add)

    def _add(self, gradient: torch.Tensor | None) -> None:
        if gradient is None:  # DistributedDataParallel sends this to an output that the loss does not use.
            return
        self.precision = torch.finfo(gradient.dtype).eps
        summed = (gradient.sum(dim=1) if gradient.ndim == 3 else gradient).detach().float().flatten()
        self.value = summed if self.value is None else self.value + summed.to(self.value.device)


@dataclass
class Guard:
    """The claims about one batch. Each has the message to raise if it proves false."""

    _claims: list[tuple[Callable[[], bool], str]] = field(default_factory=list)

    def claim(self, holds: Callable[[], bool], message: str) -> None:
        self._claims.append((holds, message))

    def swap(
        self,
        logits: torch.Tensor,
        whole: Gradient,
        standard: Callable[[torch.Tensor], torch.Tensor],
        wanted: Callable[[torch.Tensor], torch.Tensor],
        message: str,
    ) -> torch.Tensor:
        """The term that turns a loss which holds `standard(logits)` into one which holds `wanted(logits)`.

        If the loss held it, then all that reaches the logits, the `whole`, is the gradient of what was wanted.
        """
        old, new = logits.view_as(logits), logits.view_as(logits)
        term = wanted(new) - standard(old)
        removed, added, scale = Gradient(old), Gradient(new), Gradient(term)

        def was_there() -> bool:
            if whole.value is None or removed.value is None or added.value is None or scale.value is None:
                return True  # The loss does not use the term.
            size = removed.value.norm() + added.value.norm()
            # A probability near 1 is rounded by the same amount however small the gradient that is left.
            floor = max(whole.precision / len(logits) ** 0.5, _ROUNDING / len(logits)) * scale.value.norm()
            allowed = max(4 * whole.precision, 10 * _ROUNDING) * size + floor
            return not (whole.value.to(size.device) - added.value).norm() > allowed  # An overflow proves nothing.

        self.claim(was_there, message)
        return term

    def check(self) -> None:
        claims, self._claims = self._claims, []
        for holds, message in claims:
            if not holds():
                raise InertMethodError(message)


def arrived(gradients: Sequence[Gradient], *, nonzero: bool) -> bool:
    return any(each.value is not None and not (nonzero and not each.value.any()) for each in gradients)
