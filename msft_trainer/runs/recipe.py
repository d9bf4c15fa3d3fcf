"""The settings of one training run. Each field is a flag of `msft train`, and a key of a recipe's YAML."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

from transformers import TrainingArguments

import msft_trainer.auto  # noqa: F401  It registers itself.
from msft_trainer.data.table import Table, TargetOptions
from msft_trainer.errors import UsageError
from msft_trainer.methods import METHODS, StretchConfig, build_methods, method_class
from msft_trainer.methods.base import MethodConfig
from msft_trainer.models.adapter import BASE_CONFIG_FOLDER, is_adapter
from msft_trainer.models.hardware import bf16_is_faster, has_accelerator
from msft_trainer.models.languages import DEFAULT_MODEL, MULTILINGUAL_MODEL, CannotReadError, check_can_read
from msft_trainer.models.loading import load_config, load_tokenizer
from msft_trainer.plan import PlanConfig
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.audit_file import findings_to_treat
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.shortcuts.word_lists import with_word_lists
from msft_trainer.targets import Target
from msft_trainer.training.compat import use_one_gpu
from msft_trainer.treatment import Treatment, methods_for, treat
from msft_trainer.validation import check_count, check_number, flag

logger = logging.getLogger(__name__)

GROUP_COLUMN = "msft_group"
_OWN_FLAGS = ("shortcuts", "word_lists", "patterns", "dataset")
TRAINING_DEFAULTS = {
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 16,
    "bf16": None,
    "learning_rate": None,
}
"""`None` stands for a default that depends on the machine or the model."""
# At TrainingArguments' 5e-5 and its own dropout, this small model has not learnt the rarer classes after three epochs.
_DEFAULT_MODEL_LEARNING_RATE = 1e-4
_DEFAULT_MODEL_DROPOUT = 0.0
_ROWS_READ = 500


def starting_config(name_or_path: str) -> Any:
    """That of a model, or of the model under an adapter."""
    return load_config(name_or_path, **({"subfolder": BASE_CONFIG_FOLDER} if is_adapter(name_or_path) else {}))


def _like(config: type, name: str) -> Any:
    original = next(candidate for candidate in fields(config) if candidate.name == name)
    return field(default=original.default, metadata=original.metadata)


@dataclass
class DataArguments(TargetOptions):
    train_file: str | None = flag("The training rows: CSV, TSV, JSON Lines, Parquet or xlsx.")
    validation_file: str | None = flag("Rows for evaluation during training, and for methods that need held-out rows.")
    test_file: str | None = flag("Rows to score the model on.")
    anti_test_file: str | None = flag("Rows to score the model on, in which the shortcut is reversed.")
    production_file: str | None = flag("Rows from where the model is used. `adapt` trains on those that have a label.")
    dataset_name: str | None = flag("A Hub data set, or a benchmark such as maze/emotion_author or natural/fever.")
    dataset_config_name: str | None = flag("The Hub data set's configuration.")
    group_column_name: str | None = flag("A column whose values are the groups, in place of clusters.")
    max_seq_length: int | None = flag("Texts are cut at this many tokens. By default the model's limit, up to 512.")

    max_train_samples: int | None = flag("Train on a seeded sample of so many rows.")
    max_predict_samples: int | None = flag("Score on a seeded sample of so many rows of each test file.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("max_train_samples", "max_predict_samples"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if (self.train_file is None) == (self.dataset_name is None):
            raise UsageError("Give the training data as one of --train_file and --dataset_name.")


@dataclass
class ModelArguments:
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
    method: list[str] | None = flag(f"One of {', '.join(METHODS)}; or several, to combine them.")
    alpha: float | None = flag("stretch's ratio: 0.5 by default, and 1 is plain training.")
    method_options: list[str] | None = flag("Other settings of the methods, as in prior.tau=0.5 stretch.layer=output.")
    shortcuts: list[str] | None = flag("Words or phrases to erase, swap or scatter. Otherwise they define the groups.")
    word_lists: list[str] | None = flag("identity, countries, names, or files of phrases, to count among --shortcuts.")
    patterns: list[str] | None = flag(
        "Regular expressions, or names such as headers and urls, to treat like --shortcuts."
    )
    shortcuts_file: str | None = flag("An audit.json whose cues to treat. Without --method, each gets its own.")
    findings: list[int] | None = flag("The numbers of the audit's cues to treat.")
    num_clusters: int | None = _like(PlanConfig, "num_clusters")
    embedder: str = _like(PlanConfig, "embedder")
    missing_label: str = _like(PlanConfig, "missing_label")
    plan_seed: int = _like(PlanConfig, "seed")
    average_last_epochs: int | None = flag("Also score the test files after each of the last N epochs, and average.")

    def __post_init__(self) -> None:
        if self.findings and not self.shortcuts_file:
            raise UsageError("--findings picks from an audit. Give that with --shortcuts_file audit.json.")
        self.shortcuts = list(dict.fromkeys(with_word_lists(self.shortcuts, self.word_lists))) or None
        named_patterns(self.patterns)
        if self.method:
            self.method = [name for names in self.method for name in names.split("+")]
        if self.average_last_epochs is not None:
            check_count("average_last_epochs", self.average_last_epochs)

    @cached_property
    def treated(self) -> list[Shortcut]:
        found = findings_to_treat(self.shortcuts_file, self.findings) if self.shortcuts_file else []
        return [*found, *named_patterns(self.patterns)]

    @property
    def suggested_methods(self) -> list[str]:
        return methods_for(self.treated)

    @property
    def every_phrase(self) -> list[str]:
        return list(
            dict.fromkeys([*(self.shortcuts or []), *(word for each in self.treated for word in each.declared)])
        )

    @property
    def grouping_shortcuts(self) -> list[Shortcut]:
        """The findings whose groups the models are scored by, whatever the method."""
        return [each for each in self.treated if not each.declared or "prior" in each.methods]

    def options(self) -> dict[str, dict[str, Any]]:
        """The settings given for each method."""
        options: dict[str, dict[str, Any]] = {} if self.alpha is None else {"stretch": {"alpha": self.alpha}}
        for option in self.method_options or []:
            key, is_assignment, value = option.partition("=")
            method, _, name = key.partition(".")
            if not is_assignment or not name:
                raise UsageError(
                    f"--method_options takes method.setting=value, as in prior.tau=0.5, but got {option!r}."
                )
            known = [
                setting.name for setting in fields(method_class(method).config_class) if setting.name not in _OWN_FLAGS
            ]
            if name not in known:
                raise UsageError(f"{method} has no option {name!r}. Its options are: {', '.join(known) or 'none'}.")
            options.setdefault(method, {})[name] = _parsed(value)
        return options

    def check_options_apply(self, methods: list[str]) -> None:
        if unused := [name for name in self.options() if name not in methods]:
            raise UsageError(
                f"Settings were given for {unused[0]}, which is not among the methods. Add it, or remove them "
                "from --alpha and --method_options."
            )

    def treatment(self) -> Treatment:
        if not self.method:
            raise UsageError(f"Choose a --method: {', '.join(METHODS)}. `none` is plain training.")
        return treat(self.treated, self.shortcuts or (), self.method, self.options())

    def configs(self) -> list[MethodConfig]:
        return self.treatment().configs

    def check_target(self, target: Target) -> None:
        for method in build_methods(self.configs()):
            method.check_target(target)

    @property
    def stretch_alpha(self) -> float | None:
        return next((config.alpha for config in self.configs() if isinstance(config, StretchConfig)), None)


@dataclass
class FoundMethodArguments(MethodArguments):
    """With shortcuts from memory, in place of a file's."""

    found: Sequence[Shortcut] = ()

    @property
    def treated(self) -> list[Shortcut]:
        return list(self.found)


@dataclass
class Recipe:
    data: DataArguments
    model: ModelArguments
    method: MethodArguments
    training: dict[str, Any]
    """The `TrainingArguments` that were given."""

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        rest = dict(settings)

        def take(kind: type) -> Any:
            return kind(**{each.name: rest.pop(each.name) for each in fields(kind) if each.name in rest})

        return cls(take(DataArguments), take(ModelArguments), take(MethodArguments), rest)

    @property
    def output_dir(self) -> Path:
        if not self.training.get("output_dir"):
            raise UsageError("Give an --output_dir for the models and their figures.")
        return Path(self.training["output_dir"]).expanduser()

    @property
    def input_files(self) -> list[str]:
        data = self.data
        given = (
            data.train_file,
            data.validation_file,
            data.test_file,
            data.anti_test_file,
            data.production_file,
            self.method.shortcuts_file,
        )
        return [str(each) for each in given if isinstance(each, str | PathLike)]

    @property
    def data_name(self) -> str:
        file = self.data.train_file
        return self.data.dataset_name or (Path(file).name if isinstance(file, str | PathLike) else "the training data")

    def able_to_read(self, table: Table) -> Self:
        """With a multilingual model in place of a default one that cannot read the rows."""
        name, texts = self.model.model_name_or_path, [text for side in table.sample(_ROWS_READ).texts for text in side]
        starting_config(name)  # Its error for a wrong name is the clearer one.
        try:
            check_can_read(name, load_tokenizer(name), texts)
        except CannotReadError as error:
            if name != DEFAULT_MODEL:
                raise UsageError(f"{error} Give a multilingual model, such as {MULTILINGUAL_MODEL}.") from error
            logger.warning("%s The model is %s.", error, MULTILINGUAL_MODEL)
            training = {"learning_rate": _DEFAULT_MODEL_LEARNING_RATE, **self.training}
            return replace(self, model=replace(self.model, model_name_or_path=MULTILINGUAL_MODEL), training=training)
        return self

    def plan_config(self) -> PlanConfig:
        method = self.method
        groups = method.treatment().groups
        # The plan reads the text itself, and needs to be told what is in other columns.
        has_column = self.data.group_column_name or any(not getattr(each, "reads_text", True) for each in groups)
        return PlanConfig(
            groups=GROUP_COLUMN if has_column else None,
            shortcuts=None if has_column else groups or None,
            num_clusters=method.num_clusters,
            embedder=method.embedder,
            missing_label=method.missing_label,
            seed=method.plan_seed,
        )

    def training_arguments(self) -> TrainingArguments:
        given = {"use_cpu": not has_accelerator(), **TRAINING_DEFAULTS, **self.training}
        given["output_dir"] = str(self.output_dir)
        if given["bf16"] is None:
            given["bf16"] = not given.get("fp16") and bf16_is_faster(on_cpu=given["use_cpu"])
        if given["learning_rate"] is None:
            is_default_model = self.model.model_name_or_path == DEFAULT_MODEL
            given["learning_rate"] = (
                _DEFAULT_MODEL_LEARNING_RATE if is_default_model else TrainingArguments.learning_rate
            )
        if given["use_cpu"]:
            given.setdefault("dataloader_pin_memory", False)
        try:
            args = TrainingArguments(**given)
        except ValueError as error:
            raise UsageError(str(error)) from error
        if args.n_gpu > 1:  # nn.DataParallel would drop bf16, and multiply the batch size.
            logger.warning("Training on one of %d GPUs. To use all, run accelerate launch -m msft_trainer.", args.n_gpu)
            use_one_gpu(args)
        return args


def _parsed(value: str) -> Any:
    for kind in (int, float):
        try:
            return kind(value)
        except ValueError:
            continue
    return value
