"""Find the shortcut a text classifier has learnt, train past it, and see whether that worked.

The names exported here are the public interface. They load on first use, which keeps `msft --help` quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from msft_trainer.api.audit import audit as audit
    from msft_trainer.api.check import check as check
    from msft_trainer.api.fix import fix as fix
    from msft_trainer.auto import AutoConfig as AutoConfig
    from msft_trainer.callback import StretchCallback as StretchCallback
    from msft_trainer.methods import AdaptConfig as AdaptConfig
    from msft_trainer.methods import AfrConfig as AfrConfig
    from msft_trainer.methods import DfrConfig as DfrConfig
    from msft_trainer.methods import DroConfig as DroConfig
    from msft_trainer.methods import EditConfig as EditConfig
    from msft_trainer.methods import EraseConfig as EraseConfig
    from msft_trainer.methods import JttConfig as JttConfig
    from msft_trainer.methods import LlrConfig as LlrConfig
    from msft_trainer.methods import Method as Method
    from msft_trainer.methods import NflCoConfig as NflCoConfig
    from msft_trainer.methods import NflCpConfig as NflCpConfig
    from msft_trainer.methods import PoeConfig as PoeConfig
    from msft_trainer.methods import PriorConfig as PriorConfig
    from msft_trainer.methods import RestyleConfig as RestyleConfig
    from msft_trainer.methods import ScatterConfig as ScatterConfig
    from msft_trainer.methods import SelfConfig as SelfConfig
    from msft_trainer.methods import StretchConfig as StretchConfig
    from msft_trainer.methods import SwapConfig as SwapConfig
    from msft_trainer.methods import VaryConfig as VaryConfig
    from msft_trainer.methods import register_method as register_method
    from msft_trainer.plan import Plan as Plan
    from msft_trainer.plan import PlanConfig as PlanConfig
    from msft_trainer.shortcuts import Shortcut as Shortcut
    from msft_trainer.shortcuts import register_shortcut as register_shortcut
    from msft_trainer.trainer import MitigationTrainer as MitigationTrainer
    from msft_trainer.trainer import StretchTrainer as StretchTrainer
    from msft_trainer.training.mixin import MitigationMixin as MitigationMixin

_EXPORTS = {
    "api.audit": ["audit"],
    "shortcuts": ["Shortcut", "register_shortcut"],
    "auto": ["AutoConfig"],
    "callback": ["StretchCallback"],
    "methods": [
        "AdaptConfig",
        "AfrConfig",
        "DfrConfig",
        "DroConfig",
        "EditConfig",
        "EraseConfig",
        "JttConfig",
        "LlrConfig",
        "Method",
        "NflCoConfig",
        "NflCpConfig",
        "PoeConfig",
        "PriorConfig",
        "RestyleConfig",
        "ScatterConfig",
        "SelfConfig",
        "StretchConfig",
        "SwapConfig",
        "VaryConfig",
        "register_method",
    ],
    "api.check": ["check"],
    "api.fix": ["fix"],
    "plan": ["Plan", "PlanConfig"],
    "trainer": ["MitigationMixin", "MitigationTrainer", "StretchTrainer"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
