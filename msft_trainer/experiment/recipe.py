"""The settings of one training run. Each field is a flag of `msft train`, and a key of a recipe's YAML."""

import logging
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from transformers import TrainingArguments

import msft_trainer.auto  # noqa: F401  It registers itself.
from msft_trainer.data.table import TargetOptions
from msft_trainer.errors import UsageError
from msft_trainer.methods import METHODS, StretchConfig, build_methods, method_class
from msft_trainer.methods.base import MethodConfig
from msft_trainer.methods.declared import DeclaredConfig
from msft_trainer.models.hardware import bf16_is_faster, has_accelerator
from msft_trainer.plan import PlanConfig
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.audit_file import StoredFinding, findings_to_treat
from msft_trainer.shortcuts.word_lists import with_word_lists
from msft_trainer.targets import Target
from msft_trainer.text.phrases import quoted
from msft_trainer.training.compat import use_one_gpu
from msft_trainer.validation import check_count, check_number, flag

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
GROUP_COLUMN = "msft_group"
_OWN_FLAGS = ("shortcuts", "word_lists")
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


def _like(config: type, name: str) -> Any:
    original = next(candidate for candidate in fields(config) if candidate.name == name)
    return field(default=original.default, metadata=original.metadata)


@dataclass
class DataArguments(TargetOptions):
    train_file: str | None = flag("The training rows: CSV, TSV, JSON Lines, Parquet or xlsx.")
    validation_file: str | None = flag("Rows for evaluation during training, and for methods that need held-out rows.")
    test_file: str | None = flag("Rows to score the model on.")
    anti_test_file: str | None = flag("Rows to score the model on, in which the shortcut is reversed.")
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
    shortcuts_file: str | None = flag("An audit.json whose findings to treat. Without --method, each gets its own.")
    findings: list[int] | None = flag("The numbers of the findings to take from --shortcuts_file.")
    num_clusters: int | None = _like(PlanConfig, "num_clusters")
    embedder: str = _like(PlanConfig, "embedder")
    missing_label: str = _like(PlanConfig, "missing_label")
    plan_seed: int = _like(PlanConfig, "seed")
    average_last_epochs: int | None = flag("Also score the test files after each of the last N epochs, and average.")

    def __post_init__(self) -> None:
        if self.findings and not self.shortcuts_file:
            raise UsageError("--findings picks from an audit. Give that with --shortcuts_file audit.json.")
        phrases = [phrase for finding in self.treated for phrase in finding.shortcuts]
        self.shortcuts = list(dict.fromkeys([*with_word_lists(self.shortcuts, self.word_lists), *phrases])) or None
        if self._style_clusters and self.num_clusters is None:
            self.embedder, self.num_clusters = "tfidf", self._style_clusters
        if self.method:
            self.method = [name for names in self.method for name in names.split("+")]
        if self.average_last_epochs is not None:
            check_count("average_last_epochs", self.average_last_epochs)

    @cached_property
    def treated(self) -> list[StoredFinding]:
        return findings_to_treat(self.shortcuts_file, self.findings) if self.shortcuts_file else []

    @property
    def grouping_shortcuts(self) -> list[Shortcut]:
        """The findings whose own groups take the place of clusters."""
        return [] if self._style_clusters else [finding.shortcut for finding in self.treated if finding.has_groups]

    @property
    def _style_clusters(self) -> int | None:
        """A style alone is found by clustering, which also knows how surely each row belongs."""
        grouped = [finding.treatment for finding in self.treated if finding.has_groups]
        return grouped[0].num_clusters if len(grouped) == 1 else None

    @property
    def suggested_methods(self) -> list[str]:
        return list(dict.fromkeys(name for finding in self.treated for name in finding.treatment.methods))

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

    def configs(self) -> list[MethodConfig]:
        if not self.method:
            raise UsageError(f"Choose a --method: {', '.join(METHODS)}. `none` is plain training.")
        configs = []
        for name in self.method:
            config_class, options = method_class(name).config_class, self.options().get(name, {})
            if issubclass(config_class, DeclaredConfig):
                options["shortcuts"] = self._phrases_for(name)
            elif hasattr(config_class, "shortcuts") and not options.keys() & {"reads", "column"}:
                options["shortcuts"] = [each.shortcut for each in self.treated] or self.shortcuts
            configs.append(config_class(**options))
        build_methods(configs)
        self._check_all_is_treated(configs)
        return configs

    def _check_all_is_treated(self, configs: list[MethodConfig]) -> None:
        edits_words = [isinstance(config, DeclaredConfig) for config in configs]
        for finding in self.treated:
            if not finding.shortcuts and all(edits_words):
                raise UsageError(
                    f"{(self.method or [])[0]} edits words, and the finding {finding.shortcut.title!r} has none. Add "
                    f"{finding.treatment.method} to the methods, or leave that finding out."
                )
        grouped = {phrase for finding in self.treated if finding.has_groups for phrase in finding.shortcuts}
        left = [phrase for phrase in self.shortcuts or [] if phrase not in grouped]
        reads_words = any(hasattr(config, "shortcuts") for config in configs) or self.method == ["none"]
        if left and not reads_words and any(finding.has_groups for finding in self.treated):
            raise UsageError(
                f"The groups come from another finding, so {quoted(left)} would go untreated. Add erase to the methods."
            )

    def _phrases_for(self, method: str) -> list[str]:
        """Where findings call for several methods, each of those gets its own. Typed phrases go to one of them."""
        others = {*(self.method or [])} - {method}
        taken = {
            phrase
            for each in self.treated
            if method not in each.treatment.methods and others & {*each.treatment.methods}
            for phrase in each.shortcuts
        }
        found = {phrase for each in self.treated for phrase in each.shortcuts}
        is_last = (
            method
            == [name for name in self.method or [] if issubclass(method_class(name).config_class, DeclaredConfig)][-1]
        )
        own = [phrase for phrase in self.shortcuts or [] if phrase not in taken and (is_last or phrase in found)]
        return own or self.shortcuts or []

    def check_target(self, target: Target) -> None:
        for method in build_methods(self.configs()):
            method.check_target(target)

    @property
    def stretch_alpha(self) -> float | None:
        return next((config.alpha for config in self.configs() if isinstance(config, StretchConfig)), None)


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
        given = (data.train_file, data.validation_file, data.test_file, data.anti_test_file, self.method.shortcuts_file)
        return list(filter(None, given))

    def plan_config(self) -> PlanConfig:
        method = self.method
        # Words that a method takes out of the text cannot group the rows, and one that puts them in groups them itself.
        rewrites_text = any(issubclass(method_class(name).config_class, DeclaredConfig) for name in method.method or [])
        has_groups = self.data.group_column_name or method.grouping_shortcuts
        is_clustered = any(finding.has_groups for finding in method.treated)
        return PlanConfig(
            groups=GROUP_COLUMN if has_groups else None,
            shortcuts=None if rewrites_text or has_groups or is_clustered else method.shortcuts,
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
