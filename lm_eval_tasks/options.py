"""The `fsli_*` keys of `--metadata`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, Self

from msft_trainer.errors import UsageError

# lm-eval merges the model's arguments into the metadata, so only a prefix tells a misspelt option from one of those.
PREFIX = "fsli_"

_HARNESS_KEYS = ("version", "config_source")
_LABEL_SETS = ("balanced", "natural", "symbolic")


@dataclass(frozen=True)
class Options:
    constraint: bool = False
    label_set: str = "balanced"
    natural_share: float = 0.5
    symbol_seed: int | None = None
    wording: int = 0
    shared_demonstrations: bool = False
    whole_set: bool = False

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        names = [field.name for field in fields(cls)]
        for key in metadata:
            is_meant_for_us = key.startswith("fsli") or get_close_matches(key, names, cutoff=0.85)
            if is_meant_for_us and key not in cls.known():
                raise _unknown_option(key)
        return cls(**{name: metadata[PREFIX + name] for name in names if PREFIX + name in metadata})

    @classmethod
    def known(cls) -> list[str]:
        return [PREFIX + field.name for field in fields(cls)]

    def __post_init__(self) -> None:
        for name in ("constraint", "shared_demonstrations", "whole_set"):
            self._require(name, type(getattr(self, name)) is bool, "true or false")
        self._require("label_set", self.label_set in _LABEL_SETS, f"one of {', '.join(_LABEL_SETS)}")
        is_share = type(self.natural_share) in (int, float) and 0 <= self.natural_share <= 1
        self._require("natural_share", is_share, "a number from 0 to 1")
        self._require("symbol_seed", self.symbol_seed is None or type(self.symbol_seed) is int, "a whole number")
        self._require("wording", type(self.wording) is int and self.wording >= 0, "a whole number from 0 up")
        if self.label_set != "balanced" and self.natural_share != Options.natural_share:
            raise UsageError(
                f"{PREFIX}natural_share needs both kinds of label, and {PREFIX}label_set={self.label_set} has one. "
                "Drop either option."
            )

    def _require(self, name: str, is_valid: bool, expected: str) -> None:
        if not is_valid:
            raise UsageError(f"{PREFIX}{name} must be {expected}; got {getattr(self, name)!r}.")


def refuse_unread_keys(metadata: Mapping[str, Any], model_args: Mapping[str, Any]) -> None:
    """For a run of FSLI tasks alone, where a key that is neither an option nor the model's has no reader."""
    for key in metadata:
        if key not in (*Options.known(), *model_args, *_HARNESS_KEYS):
            raise _unknown_option(key)


def _unknown_option(key: str) -> UsageError:
    return UsageError(f"--metadata has the unknown option {key!r}. The known ones are: {', '.join(Options.known())}.")
