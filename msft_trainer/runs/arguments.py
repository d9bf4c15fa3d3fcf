"""The settings of one training run. Each field is a flag of `msft train`, and a key of a recipe's YAML.

This module imports nothing slow, because `--help` reads it.
"""

from dataclasses import dataclass

from msft_trainer.data.options import ProductionOptions
from msft_trainer.errors import UsageError
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.validation import check_count, check_number, flag

NO_TRAINING_DATA = "Give the training data as one of --train_file and --dataset_name."
TRAINING_DEFAULTS = {
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 16,
    "bf16": None,
    "learning_rate": None,
}
"""`None` stands for a default that depends on the machine or the model."""
# With its own dropout, this small model has not learnt the rarer classes after three epochs.
_DEFAULT_MODEL_DROPOUT = 0.0


@dataclass
class DataArguments(ProductionOptions):
    """The rows to train on and to score."""

    train_file: str | None = flag("The training rows: CSV, TSV, JSON Lines, Parquet or xlsx.")
    validation_file: str | None = flag("Rows for evaluation during training, and for methods that need held-out rows.")
    test_file: str | None = flag("Rows to score the model on.")
    anti_test_file: str | None = flag("Rows to score the model on, in which the shortcut is reversed.")
    production_file: str | None = flag("Rows from where the model is used. `adapt` trains on those that have a label.")
    dataset_name: str | None = flag("A Hub data set, or a benchmark such as maze/emotion_author or natural/fever.")
    dataset_config_name: str | None = flag("The Hub data set's configuration.")
    group_column_name: str | None = flag("A column whose values are the groups, in place of clusters.")
    max_seq_length: int | None = flag("Texts are cut at this many tokens. By default the model's limit.")

    max_train_samples: int | None = flag("Train on a seeded sample of so many rows.")
    max_predict_samples: int | None = flag("Score on a seeded sample of so many rows of each test file.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("max_train_samples", "max_predict_samples"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.train_file is not None and self.dataset_name is not None:
            raise UsageError(NO_TRAINING_DATA)

    @property
    def has_training_rows(self) -> bool:
        """Only `msft fix` can do without."""
        return self.train_file is not None or self.dataset_name is not None


@dataclass
class ModelArguments:
    """The model to start from, and its adapter."""

    model_name_or_path: str = flag("A Hub model or a folder.", DEFAULT_MODEL)
    dropout: float | None = flag("Replaces every dropout rate in the model's config. 0 for the default model.")
    use_peft: bool = flag("Train a LoRA adapter and the head, and not the whole model.", False)
    lora_r: int = flag("LoRA's rank.", 16)
    lora_alpha: int = flag("LoRA's scale, which has nothing to do with --alpha.", 32)
    lora_dropout: float = flag("LoRA's dropout.", 0.05)
    lora_target_modules: list[str] | None = flag("The modules to adapt, or all-linear. By default peft's choice.")

    def __post_init__(self) -> None:
        if self.dropout is None and self.model_name_or_path == DEFAULT_MODEL:
            self.dropout = _DEFAULT_MODEL_DROPOUT
        if self.dropout is not None:
            check_number("dropout", self.dropout, low=0, high=1)
        check_count("lora_r", self.lora_r)
        check_number("lora_dropout", self.lora_dropout, low=0, high=1)


@dataclass
class MethodArguments:
    """The methods and the shortcuts, as they were typed. `ChosenMethods` turns them into configs."""

    method: list[str] | None = flag(
        "One of none, stretch, drop, prior, erase, swap, scatter, vary, restyle, edit, poe, adapt, dro, dfr, llr, "
        "self, nfl_co, nfl_cp, reweight, jtt, afr, auto; or several, to combine them."
    )
    alpha: float | None = flag("stretch's ratio: 0.5 by default, and 1 is plain training.")
    method_options: list[str] | None = flag("Other settings of the methods, as in prior.tau=0.5 stretch.layer=output.")
    shortcuts: list[str] | None = flag("Words or phrases to erase, swap or scatter. Otherwise they define the groups.")
    word_lists: list[str] | None = flag("identity, countries, names, or files of phrases, to count among --shortcuts.")
    patterns: list[str] | None = flag(
        "Regular expressions, or names such as headers and urls, to treat like --shortcuts."
    )
    shortcuts_file: str | None = flag("An audit.json whose cues to treat. Without --method, each gets its own.")
    findings: list[int] | None = flag("The numbers of the audit's cues to treat.")
    num_clusters: int | None = flag("Number of k-means clusters. By default the elbow over 1 to 12.")
    embedder: str | None = flag("What is clustered: word_embeddings, raw, tfidf or encoder. By default the method's.")
    missing_label: str = flag(
        "When a cluster lacks a label, 'excess' marks the whole cluster, as the paper does, and 'ignore' balances the "
        "labels that are present.",
        "excess",
    )
    plan_seed: int = flag("Seeds the clusters and the choice of excess rows.", 0)
    average_last_epochs: int | None = flag("Also score the test files after each of the last N epochs, and average.")

    def __post_init__(self) -> None:
        if self.findings and not self.shortcuts_file:
            raise UsageError("--findings picks from an audit. Give that with --shortcuts_file audit.json.")
        if self.method:
            self.method = [name for names in self.method for name in names.split("+")]
        if self.average_last_epochs is not None:
            check_count("average_last_epochs", self.average_last_epochs)
