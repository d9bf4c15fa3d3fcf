"""A device for the tests, which computes on the CPU and keeps a GPU's rules.

A tensor is on the device if its storage is in a register, and it then reports that device. As on CUDA, it does not
turn into a NumPy array, does not mix with CPU tensors other than scalars and indices, and takes no CPU generator. As on
Apple's GPUs, it cannot be float64. Autocast is the CPU's. Kernels, backward passes and several devices are not covered.
"""

import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from accelerate.state import AcceleratorState
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers import TrainingArguments

# torch knows this type of device, and no library treats it specially.
DEVICE = torch.device("ipu", 0)
CPU = torch.device("cpu")
LARGEST_TENSOR = 2**30
"""In bytes. A larger one runs out of memory."""

_storages = weakref.WeakSet()
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "new_tensor", "_parse_to"}


class DeviceFault(RuntimeError):
    """What a GPU would have refused."""


def is_on_device(tensor):
    return tensor.layout == torch.strided and tensor.untyped_storage() in _storages


def _tensors_in(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)


def _register(tensor):
    if tensor.dtype == torch.float64:
        raise DeviceFault("The device has no float64.")
    if tensor.untyped_storage().nbytes() > LARGEST_TENSOR:
        raise torch.OutOfMemoryError("The device is out of memory.")
    _storages.add(tensor.untyped_storage())
    return tensor


def _is_our_device(value):
    return isinstance(value, str | torch.device) and str(value).startswith(DEVICE.type)


def _destination(name, args, kwargs):
    """Returns True if the call asks for the device, False if it asks for another, and None if it does not say."""
    if name == "cpu":
        return False
    asked = [kwargs.get("device")]
    if name in ("to", "type_as"):
        asked += args[1:2]
    for each in asked:
        if isinstance(each, Tensor):
            return is_on_device(each)
        if isinstance(each, str | torch.device):
            return _is_our_device(each)
    return None


def _check_rules(name, args, kwargs):
    """For a call with at least one tensor on the device."""
    if name in ("numpy", "__array__"):
        raise DeviceFault("A tensor on the device cannot become a NumPy array. Call .cpu() first.")
    if kwargs.get("generator") is not None:
        raise DeviceFault(f"{name} got a CPU generator for a tensor on the device.")
    if name in _MAY_MIX:
        return
    if name in ("__getitem__", "__setitem__"):
        if not is_on_device(args[0]):
            raise DeviceFault("A CPU tensor was indexed by, or filled from, a tensor on the device.")
        args = args[2:]
    for tensor in _tensors_in([*args, *kwargs.values()]):
        if tensor.ndim and not is_on_device(tensor):
            raise DeviceFault(f"{name} got tensors on two devices.")


def _moved(func, args, kwargs, inputs, to_device):
    args = [CPU if _is_our_device(each) else each for each in args]
    if _is_our_device(kwargs.get("device")):
        kwargs = kwargs | {"device": CPU}
    result = func(*args, **kwargs)
    if not isinstance(result, Tensor) or is_on_device(result) == to_device:
        return result
    if func is torch.as_tensor or any(result is each for each in inputs):
        result = result.clone()
    return _register(result) if to_device else result


class _Rules(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = func.__name__
        if name == "__get__":
            name = getattr(func.__self__, "__name__", name)
        inputs = list(_tensors_in([*args, *kwargs.values()]))
        destination = _destination(name, args, kwargs)
        if destination is not None and name != "_parse_to":
            return _moved(func, args, kwargs, inputs, destination)
        if not any(map(is_on_device, inputs)):
            return func(*args, **kwargs)

        if name == "device":
            return DEVICE
        if name == "is_cpu":
            return False
        if name == "register_hook":
            tensor, hook = args
            return tensor.register_hook(lambda gradient: hook(_register(gradient)))
        _check_rules(name, args, kwargs)
        result = func(*args, **kwargs)
        for tensor in _tensors_in([result]):
            if not any(tensor is each for each in inputs):
                _register(tensor)
        return result


def _with_cpu_for_device(function):
    def call(*args, **kwargs):
        args = ["cpu" if _is_our_device(each) else each for each in args]
        kwargs = {key: "cpu" if _is_our_device(each) else each for key, each in kwargs.items()}
        return function(*args, **kwargs)

    return call


@contextmanager
def stand_in_device():
    """Makes the stand-in this machine's accelerator, for torch, accelerate and transformers."""
    if torch.accelerator.is_available():
        pytest.skip("this machine has a real accelerator")
    random_state = SimpleNamespace(get_rng_state=lambda device: None, set_rng_state=lambda state, device: None)
    with pytest.MonkeyPatch.context() as patch, _Rules():

        def choose_device(args, set_up=TrainingArguments.__post_init__):
            # accelerate takes this variable even over use_cpu.
            patch.setenv("ACCELERATE_TORCH_DEVICE", str(CPU if args.use_cpu else DEVICE))
            set_up(args)

        patch.setattr(TrainingArguments, "__post_init__", choose_device)
        patch.setenv("USE_HUB_KERNELS", "0")  # There are none for this device.
        patch.setattr(torch, DEVICE.type, random_state, raising=False)
        patch.setattr(torch.accelerator, "empty_cache", lambda: None, raising=False)
        patch.setattr(torch.accelerator, "is_available", lambda: True)
        patch.setattr(torch.accelerator, "current_accelerator", lambda check_available=False: torch.device(DEVICE.type))
        patch.setattr(torch.accelerator, "current_device_index", lambda: DEVICE.index)
        patch.setattr(torch.autocast, "__init__", _with_cpu_for_device(torch.autocast.__init__))
        patch.setattr(torch, "is_autocast_enabled", _with_cpu_for_device(torch.is_autocast_enabled))
        patch.setattr("transformers.training_args.is_torch_bf16_gpu_available", lambda: True)
        try:
            yield DEVICE
        finally:
            AcceleratorState._reset_state(reset_partial_state=True)
