"""The flags that `msft fix` has of its own. This module imports nothing slow, because `--help` reads it."""

from dataclasses import dataclass

from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.validation import check_choice, check_count, flag

ROWS_TO_LABEL = 100
METRICS = ("balanced_accuracy", "accuracy", "macro_f1")
DEFAULT_TEACHER = "sentence-transformers/all-mpnet-base-v2"


@dataclass
class FixArguments:
    """What to start from, what to aim at, and how many rows to label."""

    trained_model: str | None = flag("Your own trained model, which takes the place of the plain one.")
    rows_to_label: int | None = flag(f"How many production rows to draw for labelling. By default {ROWS_TO_LABEL}.")
    metric: str = flag("The figure to raise in production.", METRICS[0], choices=METRICS)
    min_recall: list[str] | None = flag("Aim at this recall of a label, as in toxic=0.8.")
    min_precision: list[str] | None = flag("Aim at this precision of a label, as in toxic=0.9.")
    new_labels: list[str] | None = flag("Labels that production has, and the model lacks.")
    teacher: str = flag("The encoder that helps to label the unlabelled production rows, or none.", DEFAULT_TEACHER)
    leave: list[int] | None = flag("The numbers of cues to leave alone, whatever the audit's verdict.")
    encoder: str = flag("The pretrained model with which the audit judges what words mean.", DEFAULT_MODEL)

    def __post_init__(self) -> None:
        if self.trained_model is not None:
            self.trained_model = str(self.trained_model)
        self.encoder = str(self.encoder or "none")
        self.teacher = str(self.teacher or "none")
        check_choice("metric", self.metric, METRICS)
        if self.rows_to_label is not None:
            check_count("rows_to_label", self.rows_to_label, low=FEWEST_LABELS)
