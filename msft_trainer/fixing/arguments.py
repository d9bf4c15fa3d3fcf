"""The flags that `msft fix` has of its own."""

from dataclasses import dataclass

from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.validation import check_count, flag

ROWS_TO_LABEL = 100


@dataclass
class FixArguments:
    trained_model: str | None = flag("Your own trained model, which takes the place of the plain one.")
    rows_to_label: int | None = flag(f"How many production rows should have a label. By default {ROWS_TO_LABEL}.")
    leave: list[int] | None = flag("The numbers of cues to leave alone, whatever the audit's verdict.")
    encoder: str = flag("The pretrained model with which the audit judges what words mean.", DEFAULT_MODEL)

    def __post_init__(self) -> None:
        self.trained_model, self.encoder = self.trained_model and str(self.trained_model), str(self.encoder or "none")
        if self.rows_to_label is not None:
            check_count("rows_to_label", self.rows_to_label, low=FEWEST_LABELS)
