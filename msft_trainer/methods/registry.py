"""The methods by name, and which of them combine."""

import re
from collections.abc import Sequence
from dataclasses import is_dataclass
from itertools import combinations
from typing import Any, TypeVar

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, MethodConfig, Role

METHODS: dict[str, type[Method[Any]]] = {}
MethodChoice = str | MethodConfig | Sequence[str | MethodConfig] | Any
"""A method's name or config, or a list of them. The config of a method from elsewhere is any dataclass."""

_SAME_ROLE = {
    Role.BALANCE: "both correct the imbalance of labels within groups, so together they would overshoot",
    Role.ANCHOR: "both hold the model near its pretrained self; raise the strength of one instead",
}
_SOLE_HOOKS = {
    "select_rows": "both choose the training rows",
    "edit_embeddings": "both edit the embeddings",
}

Registered = TypeVar("Registered", bound=type[Method[Any]])


def register_method(method: Registered) -> Registered:
    """Makes a subclass of `Method` known to the trainers, by its `name` and by its config. It is a decorator too.

    ```python
    register_method(SmallGroupsFirst)
    MitigationTrainer(model, args, train_dataset=dataset, method="small_groups_first").train()
    ```

    Args:
        method: The class. It needs a `name` that no other method has, and any `config_class` must be a dataclass.

    Returns:
        The same class.
    """
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise UsageError(f"register_method takes a subclass of Method, but got {method!r}.")
    name = getattr(method, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name) or name == "plan":
        raise UsageError(f"{method.__name__} needs a name of letters, digits and underscores, as in name = 'mine'.")
    if not is_dataclass(method.config_class):
        raise UsageError(f"The config_class of {name} must be a dataclass, so that checkpoints can record it.")
    # A notebook's cell that runs twice defines its class twice.
    if repr(METHODS.get(name, method)) != repr(method):
        raise UsageError(f"The name {name!r} is taken by {METHODS[name].__name__}. Choose another.")
    # A config stands for its method, so one that is inherited would bring in the parent, or nothing.
    if method.config_class in (MethodConfig, *(each.config_class for key, each in METHODS.items() if key != name)):
        method.config_class = type(f"{method.__name__}Config", (method.config_class,), {})
    METHODS[name] = method
    return method


def method_class(choice: Any) -> type[Method[Any]]:
    if isinstance(choice, str) and choice in METHODS:
        return METHODS[choice]
    for kind in type(choice).__mro__:
        if kind is not MethodConfig and (owners := [each for each in METHODS.values() if each.config_class is kind]):
            return owners[0]
    if callable(choice) and not isinstance(choice, type):
        return next(each for each in METHODS.values() if hasattr(each.config_class, "function"))
    raise UsageError(
        f"There is no method {choice!r}. Pass a method's config, or one of: {', '.join(METHODS)}. "
        "A method of your own needs register_method first."
    )


def build_methods(choice: MethodChoice) -> list[Method[Any]]:
    """Fresh methods for one run, in the order in which they act."""
    choices: list[Any] = list(choice) if isinstance(choice, list | tuple) else [choice]
    if not choices:
        raise UsageError("The list of methods is empty. Pass 'none' for plain training.")
    methods = []
    for item in choices:
        cls = method_class(item)
        methods.append(cls(item if is_dataclass(item) and not callable(item) else cls.config_class(**_implied(item))))
    methods.sort(key=lambda method: method.role or Role.ANCHOR)
    for first, second in combinations(methods, 2):
        if reason := _conflict(first, second):
            raise UsageError(f"{first.name} and {second.name} cannot be combined: {reason}. Choose one of them.")
    return methods


def _implied(choice: Any) -> dict[str, Any]:
    return {} if isinstance(choice, str) else {"function": choice}


def _conflict(first: Method[Any], second: Method[Any]) -> str | None:
    if first.name == second.name:
        return "they are the same method"
    if reason := first.conflict(second) or second.conflict(first):
        return reason
    if second.role == Role.WHOLE_RUN:
        return f"{second.name} trains in two stages, and {first.name} would be missing from one of them"
    if first.role == second.role and first.role in _SAME_ROLE:
        return _SAME_ROLE[first.role]
    return next((reason for hook, reason in _SOLE_HOOKS.items() if first.uses(hook) and second.uses(hook)), None)
