"""The six ways to prompt: where the instruction stands, and which labels answer it."""

from dataclasses import dataclass
from typing import Literal

from msft_trainer.errors import UsageError


@dataclass(frozen=True)
class Variant:
    name: str
    instruction_on: Literal["every", "first", "none"]
    labels: Literal["natural", "symbolic", "mixed"]
    explains_symbols: bool = False

    @property
    def needs_demonstrations(self) -> bool:
        """Whether only demonstrations can tell the model what the labels stand for."""
        return self.instruction_on == "none" or not (self.labels == "natural" or self.explains_symbols)


VARIANTS = {
    variant.name: variant
    for variant in (
        Variant("manual", "every", "natural"),
        Variant("minimal", "none", "natural"),
        Variant("symbolic", "none", "symbolic"),
        Variant("manual_symbolic", "every", "symbolic"),
        Variant("mixed_prompts", "first", "symbolic", explains_symbols=True),
        Variant("mixed_labels", "none", "mixed"),
    )
}


def find_variant(name: str) -> Variant:
    if name not in VARIANTS:
        raise UsageError(f"There is no variant {name!r}. Choose from: {', '.join(VARIANTS)}.")
    return VARIANTS[name]
