"""The fields of configs and flags, and the checks on their values."""

import math
from collections.abc import Collection, Sequence
from dataclasses import field
from numbers import Integral, Real
from typing import Any

from msft_trainer.errors import UsageError


def flag(help: str, default: Any = None, **argparse_options: Any) -> Any:
    """Returns a dataclass field that a command shows as a flag. Other keywords, such as `choices`, go to argparse."""
    return field(default=default, metadata={"help": help, **argparse_options})


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, open_low: bool = False
) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or value < low or value > high or (open_low and value == low):
        bounds = [f"above {low:g}" if open_low else f"at least {low:g}"] * math.isfinite(low)
        bounds += [f"at most {high:g}"] * math.isfinite(high)
        raise UsageError(f"{', '.join([f'{name} must be a finite number', *bounds])}, but got {value!r}.")


def check_count(name: str, value: Any, low: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise UsageError(f"{name} must be a whole number of at least {low}, but got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, but got {value!r}.")


def checked_phrases(name: str, value: str | Sequence[str]) -> list[str]:
    phrases = [value] if isinstance(value, str) else list(value)
    if not phrases or not all(isinstance(phrase, str) and phrase.strip() for phrase in phrases):
        raise UsageError(
            f"{name} needs the words that name the shortcut, but got {value!r}. Pass shortcuts=['honestly', "
            "'to be frank'] to its config, or --shortcuts to the command. `msft audit` suggests them."
        )
    return phrases


def check_instance(name: str, value: Any, kind: type) -> None:
    if value is not None and not isinstance(value, kind):
        raise UsageError(
            f"{name} must be a {kind.__name__}, but got a {type(value).__name__}. Pass {kind.__name__}(...)."
        )
