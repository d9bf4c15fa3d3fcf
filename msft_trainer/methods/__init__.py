"""The training methods: one file each, registered here."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.methods.afr import Afr, AfrConfig
from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.dfr import Dfr, DfrConfig
from msft_trainer.methods.dro import Dro, DroConfig
from msft_trainer.methods.drop import Drop
from msft_trainer.methods.erase import Erase, EraseConfig
from msft_trainer.methods.jtt import Jtt, JttConfig
from msft_trainer.methods.llr import Llr, LlrConfig
from msft_trainer.methods.nfl_co import NflCo, NflCoConfig
from msft_trainer.methods.nfl_cp import NflCp, NflCpConfig
from msft_trainer.methods.none import Plain
from msft_trainer.methods.prior import Prior, PriorConfig
from msft_trainer.methods.reweight import Reweight
from msft_trainer.methods.self_tuning import SelfConfig, SelfTuning
from msft_trainer.methods.stretch import Stretch, StretchConfig
from msft_trainer.methods.swap import Swap, SwapConfig

__all__ = [
    "METHODS",
    "AfrConfig",
    "DfrConfig",
    "DroConfig",
    "EraseConfig",
    "JttConfig",
    "LlrConfig",
    "MethodChoice",
    "NflCoConfig",
    "NflCpConfig",
    "PriorConfig",
    "SelfConfig",
    "StretchConfig",
    "SwapConfig",
    "build_methods",
    "method_class",
]

_REGISTERED: list[type[Method[Any]]] = [
    Plain, Stretch, Drop, Prior, Erase, Swap, Dro, Dfr, Llr, SelfTuning, NflCo, NflCp, Reweight, Jtt, Afr,
]  # fmt: skip
METHODS = {method.name: method for method in _REGISTERED}

MethodChoice = str | MethodConfig | Sequence[str | MethodConfig]

_SAME_ROLE = {
    Role.TEXT: "both rewrite the text, and erasing removes the words that swapping looks for",
    Role.BALANCE: "both correct the imbalance of labels within groups, so together they would overshoot",
    Role.ANCHOR: "both hold the model near its pretrained self; raise the strength of one instead",
}


def method_class(choice: str | MethodConfig) -> type[Method[Any]]:
    for method in METHODS.values():
        if choice == method.name or isinstance(choice, method.config_class):
            return method
    raise UsageError(f"There is no method {choice!r}. Pass a method's config, or one of: {', '.join(METHODS)}.")


def build_methods(choice: MethodChoice) -> list[Method[Any]]:
    """Fresh methods for one run, in the order in which they act."""
    choices: list[Any] = list(choice) if isinstance(choice, list | tuple) else [choice]
    if not choices:
        raise UsageError("The list of methods is empty. Pass 'none' for plain training.")
    methods = []
    for item in choices:
        cls = method_class(item)
        methods.append(cls(cls.config_class() if isinstance(item, str) else item))
    methods.sort(key=lambda method: method.role)
    for first, second in combinations(methods, 2):
        if reason := _conflict(first, second):
            raise UsageError(f"{first.name} and {second.name} cannot be combined: {reason}. Choose one of them.")
    return methods


def _conflict(first: Method[Any], second: Method[Any]) -> str | None:
    if first.name == second.name:
        return "they are the same method"
    if isinstance(first, Plain) or isinstance(second, Plain):
        return "none means plain training"
    if second.role == Role.WHOLE_RUN:
        return f"{second.name} trains in two stages, and {first.name} would be missing from one of them"
    if first.role == second.role:
        return _SAME_ROLE[first.role]
    if isinstance(first, Stretch) and isinstance(second, Drop):
        return "drop removes every row that stretch acts on"
    if isinstance(first, Stretch) and isinstance(second, NflCo):
        return "nfl_co would train the model to undo the stretch"
    return None
