"""All the settings of one training run, and the plan and the `TrainingArguments` that follow from them."""

import logging
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from transformers import TrainingArguments

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.defaults import DEFAULT_MODEL, MULTILINGUAL_MODEL
from msft_trainer.models.hardware import bf16_is_faster, has_accelerator
from msft_trainer.models.languages import CannotReadError, check_can_read
from msft_trainer.models.saved_model import saved_tokenizer
from msft_trainer.plan import PlanConfig
from msft_trainer.runs.arguments import TRAINING_DEFAULTS, DataArguments, ModelArguments
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.runs.starting_model import starting_config
from msft_trainer.runs.training import GROUP_COLUMN
from msft_trainer.training.compat import use_one_gpu

logger = logging.getLogger(__name__)

# At TrainingArguments' 5e-5, this small model has not learnt the rarer classes after three epochs.
_DEFAULT_MODEL_LEARNING_RATE = 1e-4
_ROWS_READ = 500


@dataclass
class Recipe:
    data: DataArguments
    model: ModelArguments
    method: ChosenMethods
    training: dict[str, Any]
    """The `TrainingArguments` that were given."""

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        rest = dict(settings)

        def take(kind: type) -> Any:
            return kind(**{each.name: rest.pop(each.name) for each in fields(kind) if each.name in rest})

        return cls(take(DataArguments), take(ModelArguments), take(ChosenMethods), rest)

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
        file = self.data.train_file if self.data.has_training_rows else self.model.model_name_or_path
        return self.data.dataset_name or (Path(file).name if isinstance(file, str | PathLike) else "the training data")

    def able_to_read(self, table: Table) -> Self:
        """With a multilingual model in place of a default one that cannot read the rows."""
        name, texts = self.model.model_name_or_path, [text for side in table.sample(_ROWS_READ).texts for text in side]
        starting_config(name)  # Its error for a wrong name is the clearer one.
        try:
            check_can_read(name, saved_tokenizer(name), texts)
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
            logger.warning(
                "Training on one of %d GPUs; CUDA_VISIBLE_DEVICES chooses which. msft fix always uses one. To train "
                "one model on all, run accelerate launch -m msft_trainer train.",
                args.n_gpu,
            )
            use_one_gpu(args)
        return args
