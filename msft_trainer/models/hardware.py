import ctypes
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_ONE_GIGABYTE = 2**30


def has_accelerator() -> bool:
    return torch.accelerator.is_available()


def device_type() -> str:
    accelerator = torch.accelerator.current_accelerator() if has_accelerator() else None
    return accelerator.type if accelerator else "cpu"


def bf16_is_faster(on_cpu: bool) -> bool:
    """Whether the hardware computes in bf16 natively. Emulated, it is slower than fp32."""
    if on_cpu:
        if not hasattr(torch.cpu, "get_capabilities"):  # Older torch has only the private check.
            return torch.cpu._is_avx512_bf16_supported()
        capabilities = torch.cpu.get_capabilities()
        return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def keep_freed_memory() -> None:
    """Has glibc reuse large blocks. Otherwise each CPU step faults in fresh pages for every big tensor."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _ONE_GIGABYTE)
        libc.mallopt(_M_TRIM_THRESHOLD, _ONE_GIGABYTE)
