"""The flags that only the command line has. This module imports nothing slow, because `--help` reads it."""

from dataclasses import MISSING, dataclass

from msft_trainer.errors import UsageError
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.runs.arguments import TRAINING_DEFAULTS
from msft_trainer.validation import check_count, flag


@dataclass
class AuditArguments:
    train_file: str | None = flag("The file to audit, if not given first.")
    dataset_name: str | None = flag("A benchmark, such as maze/emotion_word or natural/fever.")
    production_file: str | None = flag("Rows from where the model is used. Any labels there judge each cue.")
    output_dir: str = flag("Where audit.json and audit.html go.", "audit")
    model_name_or_path: str | None = flag("A trained classifier, to measure how much it leans on each cue.")
    encoder: str = flag(
        "The pretrained model that judges what words mean: a multilingual one, say, or none.", DEFAULT_MODEL
    )
    max_findings: int = flag("The most cues to report.", 10)
    seed: int = flag("Seeds the clusters, the folds and the choice of examples.", 0)

    def __post_init__(self) -> None:
        _check_one_source(self.train_file, self.dataset_name)


@dataclass
class CheckArguments:
    test_file: str | None = flag("The rows to edit, if not given first.")
    output_dir: str = flag("Where check.json and check.html go.", "check")
    shortcuts: list[str] | None = flag("Words or phrases that together are one cue.")
    shortcuts_file: str | None = flag("An audit.json. Each of its cues is checked.")
    findings: list[int] | None = flag("The numbers of the audit's cues to check. By default all.")
    word_lists: list[str] | None = flag("identity, countries, names, or files with a phrase on each line.")
    patterns: list[str] | None = flag("Regular expressions, or names such as headers and urls. Each is a cue.")
    against: str | None = flag("An older model, or another prompt variant, to set beside this one on the same edits.")
    fail_if_leans: bool = flag("Exit with 1 if the model leans on a cue, and with 3 if one is not cleared.", False)
    min_effect: float = flag("The smallest share of answers, or change in probability, that counts.", 0.05)
    max_predictions: int | None = flag("For each cue. By default 50,000, or a quick look if none is named.")
    seed: int = flag("Seeds the sample of rows and the edits.", 0)

    def __post_init__(self) -> None:
        if self.test_file is None:
            raise UsageError("Give the rows once: as a file before the flags, or as --test_file.")
        if self.findings and not self.shortcuts_file:
            raise UsageError("--findings picks from an audit. Give that with --shortcuts_file audit.json.")


@dataclass
class PredictArguments:
    output_dir: str = flag("Where the predictions and their scores go.", MISSING)
    test_file: str = flag("The file to label, if not given first.", "")
    output_format: str = flag("The predictions' format.", "csv", choices=["csv", "tsv", "jsonl", "parquet", "xlsx"])

    def __post_init__(self) -> None:
        if not self.test_file:
            raise UsageError("Give the file to label once: first, or as --test_file.")


@dataclass
class InjectArguments:
    train_file: str | None = flag("The clean file, if not given first.")
    test_file: str | None = flag("Clean test rows. By default some are held out.")
    dataset_name: str | None = flag("maze/emotion_clean or maze/yelp_clean.")
    output_dir: str = flag("Where the train, test and anti-test files go.", "")
    overwrite_output_dir: bool = flag("Replace those files if they exist.", False)

    def __post_init__(self) -> None:
        _check_one_source(self.train_file, self.dataset_name)
        if not self.output_dir:
            raise UsageError("Name a folder for the new files with --output_dir.")


@dataclass
class DemoArguments:
    output_dir: str = flag("For the data, the models and the report.", "msft-demo")
    model_name_or_path: str = flag("The pretrained model.", DEFAULT_MODEL)
    seed: int = flag("Seeds the reviews and the training.", 0)

    def __post_init__(self) -> None:
        check_count("seed", self.seed, low=0)


@dataclass
class UsualTrainingArguments:
    """The commonest flags of `TrainingArguments`. A command line with no others is parsed without importing that."""

    output_dir: str | None = flag("Where the models and their figures go.")
    num_train_epochs: float = flag("Passes over the training rows.", 3.0, metavar="N")
    learning_rate: float | None = flag("By default one that suits the model.")
    per_device_train_batch_size: int = flag("Rows in a batch.", TRAINING_DEFAULTS["per_device_train_batch_size"])
    seed: int | None = flag("Seeds the training.")


@dataclass
class UsualEvalArguments:
    """The commonest flags of lm-eval, for the help alone. lm-eval parses the command line itself."""

    tasks: list[str] | None = flag("Names such as fsli_hans, or your own task's YAML.", metavar="TASK")
    model: str | None = flag("The lm-eval backend, such as hf, vllm or local-chat-completions.", metavar="BACKEND")
    model_args: list[str] | None = flag(
        "The backend's arguments, as in pretrained=google/flan-t5-base.", metavar="KEY=VALUE"
    )
    num_fewshot: int | None = flag("How many demonstrations to show.")
    limit: int | None = flag("Score only so many documents of each task.")
    apply_chat_template: bool = flag("Send the prompt as a conversation.", False)
    output_path: str | None = flag("Where lm-eval writes its results.", metavar="DIR")


def _check_one_source(train_file: str | None, dataset_name: str | None) -> None:
    if (train_file is None) == (dataset_name is None):
        raise UsageError("Give the data once: as a file before the flags, as --train_file or as --dataset_name.")
