"""The flags that say what `msft inject` plants. This module imports nothing slow, because `--help` reads it."""

from dataclasses import dataclass

from msft_trainer.validation import check_count, check_number, flag

TEMPLATE = "Posted from {}."


@dataclass
class CueOptions:
    """The cue as it was typed. `PlantedCue` fills in the rest, and plants it."""

    kind: str | None = flag(
        "What to plant. By default a word, or what --shortcuts implies.", choices=["word", "family", "category"]
    )
    shortcuts: list[str] | None = flag("The word, the phrases, or a category's members. Each kind has a default.")
    contrast: list[str] | None = flag("For a category: the members of the other one, for the rows without the cue.")
    template: str | None = flag(f"For a category: the sentence that holds a member. By default '{TEMPLATE}'")


@dataclass
class InjectOptions:
    """How closely the cue follows the label, and how the rows are split."""

    strength: float = flag("From 0 (the cue tells nothing) to 1 (it follows the label).", 1.0)
    test_strength: float | None = flag("The strength in the test and anti-test files. By default --strength.")
    test_size: float = flag("The share of rows held out when there is no --test_file.", 0.2)
    cue_column_name: str = flag("The new column: 1 with the cue and 0 without.", "cue")
    seed: int = flag("Seeds the split, the rows that get the cue, and its place.", 0)

    def __post_init__(self) -> None:
        check_number("strength", self.strength, 0, 1)
        if self.test_strength is not None:
            check_number("test_strength", self.test_strength, 0, 1)
        check_number("test_size", self.test_size, 0, 0.9, open_low=True)
        check_count("seed", self.seed, low=0)
