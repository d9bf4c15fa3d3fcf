"""The flags that say how a file is read. This module imports nothing slow, because `--help` reads it."""

from dataclasses import dataclass

from msft_trainer.errors import UsageError
from msft_trainer.validation import flag

MULTI_LABEL = "multi_label_classification"
PROBLEM_TYPES = ("single_label_classification", MULTI_LABEL, "binary_classification", "regression")


@dataclass
class ReadOptions:
    """Which columns hold the texts and the labels, and how the file is encoded."""

    text_column_names: list[str] | None = flag(
        "The text column, or two for pairs. By default `text`, or the only column of prose."
    )
    label_column_name: str | None = flag("The label column. By default `label`, or the only column of classes.")
    encoding: str = flag("The encoding of text files, such as cp1252 or utf-16.", "utf-8")
    encoding_errors: str = flag("`strict` stops at a byte that cannot be decoded; `replace` reads past it.", "strict")
    column_names: list[str] | None = flag("For a file without a header: a name for each column, as in `label text`.")


@dataclass
class TargetOptions(ReadOptions):
    """The same, for commands that also take several labels per row, or a number."""

    label_column_names: list[str] | None = flag("For multi-label data: one 0/1 column per label.")
    label_delimiter: str | None = flag("For multi-label data: what separates the labels in a cell.")
    problem_type: str | None = flag(
        "By default the labels decide. binary_classification is two classes on one logit.", choices=PROBLEM_TYPES
    )
    do_regression: bool = flag("Short for --problem_type regression.", False)

    def __post_init__(self) -> None:
        asked = set()
        if self.problem_type:
            asked.add(self.problem_type)
        if self.do_regression:
            asked.add("regression")
        if self.label_column_names or self.label_delimiter:
            asked.add(MULTI_LABEL)
        if len(asked) > 1:
            raise UsageError(f"The flags ask for both {' and '.join(sorted(asked))}. Keep those of one.")
        if self.label_column_names and self.label_column_name:
            raise UsageError("Give the labels once: as --label_column_name or as --label_column_names.")
        self.problem_type = next(iter(asked), None)


@dataclass
class ProductionOptions(TargetOptions):
    """The same, for commands that also read rows from production, whose file may be unlike the training file."""

    production_text_column_names: list[str] | None = flag("The production file's text column, or two for pairs.")
    production_label_column_name: str | None = flag("The column in which people have labelled production rows.")
    production_encoding: str | None = flag("The encoding of the production file, if it is not UTF-8.")
