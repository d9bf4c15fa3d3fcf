"""Runs fp32 linear layers through oneDNN on AMD processors, where torch's default, MKL, takes twice as long."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode


def faster_linear_layers(device: torch.device) -> AbstractContextManager[Any]:
    """For inference. Outputs differ by rounding alone. Under autocast, torch picks oneDNN itself."""
    applies = device.type == "cpu" and torch.backends.mkldnn.enabled and not torch.is_autocast_enabled("cpu")
    return OneDnnLinear() if applies and _onednn_is_faster() else nullcontext()


class OneDnnLinear(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is linear and not kwargs and _suits(*args[:2]):
            # The kernel that torch.compile calls. The public way, `to_mkldnn`, copies every input and output.
            states, weight, bias = (*args, None)[:3]
            return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
        return func(*args, **kwargs or {})


def _suits(states: torch.Tensor, weight: torch.Tensor) -> bool:
    return (
        type(weight) is torch.nn.Parameter  # A quantized weight has a class, and a kernel, of its own.
        and states.dtype == weight.dtype == torch.float32
        and states.ndim in (2, 3)
    )


@cache
def _onednn_is_faster() -> bool:
    """MKL leaves AVX-512 unused on these processors."""
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # Older torch names no processor.
    is_amd = "AMD" in capabilities.get("cpu_name", "")
    has_kernel = hasattr(torch.ops.mkldnn, "_linear_pointwise")
    return is_amd and has_kernel and torch.backends.cpu.get_cpu_capability() == "AVX512"
