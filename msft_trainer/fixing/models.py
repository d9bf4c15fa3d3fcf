"""The models of a fix: trained from the start, given by the user, or mended in a short run."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.methods import AdaptConfig
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.predictor import Remembering
from msft_trainer.runs.arguments import TRAINING_DEFAULTS
from msft_trainer.runs.chosen_methods import ChosenMethods, FoundMethods
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reusable_run import trained
from msft_trainer.runs.splits import Splits
from msft_trainer.shortcuts import Shortcut
from msft_trainer.treatment import methods_for

logger = logging.getLogger(__name__)

_LEARNING_RATE = 5e-5
_PASSES, _FEWEST_DRAWS, _MOST_REPEATED_DRAWS = 4, 200, 4_000
"""How often a short run sees each production row, and the bounds on all of those draws."""
_ROWS_WITHOUT_PRODUCTION = 3_000
_OF_THE_LONG_RUN = ("num_train_epochs", "warmup_steps", "warmup_ratio", "eval_strategy", "load_best_model_at_end")


@dataclass
class Model:
    path: str
    method: str
    predictor: Remembering

    @classmethod
    def load(cls, path: str, method: str, recipe: Recipe) -> Self:
        args = recipe.training_arguments()
        classifier = Classifier(path, max_seq_length=recipe.data.max_seq_length, bf16=args.bf16, use_cpu=args.use_cpu)
        return cls(path, method, Remembering(classifier))

    @classmethod
    def train(cls, recipe: Recipe, splits: Splits) -> Self:
        job = trained(recipe, splits)
        return cls.load(str(job.folder), job.name, recipe)

    def outputs(self, table: Table) -> np.ndarray:
        return self.predictor.outputs(table.texts)


def treating(recipe: Recipe, shortcuts: Sequence[Shortcut], more: Sequence[str] = ()) -> Recipe:
    """The user's --method, if any, takes the place of each shortcut's own."""
    own = [name for name in recipe.method.method or [] if name != "adapt"]
    methods = [*(own or methods_for(shortcuts)), *more] if shortcuts else list(more)
    options = [each for each in recipe.method.method_options or [] if each.partition(".")[0] in methods]
    settings: dict[str, Any] = {each.name: getattr(recipe.method, each.name) for each in fields(ChosenMethods)}
    settings |= {"shortcuts": None, "word_lists": None, "patterns": None, "method": methods, "method_options": options}
    return replace(recipe, method=FoundMethods(**settings, found=shortcuts))


def mending(
    start: Model,
    recipe: Recipe,
    splits: Splits,
    shortcuts: Sequence[Shortcut],
    production: Table | None,
    labels: int = 0,
) -> tuple[Recipe, Splits]:
    """A short run from a trained model, on a sample of the training rows.

    Its length suits so many `labels`, so that a fold trains for as long as the model that it stands for.
    """
    shortcuts = [each.fitted(splits.tables["train"]) for each in shortcuts]  # The sample may lack a rare cue.
    # A model does not forget a cue that it no longer sees, so the cue has to turn up under every label.
    shortcuts = [
        replace(each, method="vary") if each.is_erased and not recipe.method.method else each for each in shortcuts
    ]
    recipe = treating(recipe, shortcuts, ["adapt"] if production else [])
    rows = own_rows = _ROWS_WITHOUT_PRODUCTION
    if production is not None:
        share = recipe.method.options().get("adapt", {}).get("share", AdaptConfig.share)
        rows = math.ceil(max(min(_PASSES * labels, _MOST_REPEATED_DRAWS), _FEWEST_DRAWS, labels) / share)
        own_rows = max(round(rows * (1 - share)), 1)
    training = {name: value for name, value in recipe.training.items() if name not in _OF_THE_LONG_RUN}
    settings = {**TRAINING_DEFAULTS, **training}
    batch = settings["per_device_train_batch_size"] * settings.get("gradient_accumulation_steps", 1)
    training = {
        "learning_rate": _LEARNING_RATE,
        **training,
        "max_steps": math.ceil(rows / batch),
        "save_strategy": "no",
    }
    tables = {"train": splits.tables["train"].sample(own_rows, training.get("seed", 42))}
    tables |= {"production": production} if production else {}
    model = replace(recipe.model, model_name_or_path=start.path)
    return replace(recipe, model=model, training=training), replace(splits, tables=tables)


@contextmanager
def scratch_model(recipe: Recipe, splits: Splits) -> Iterator[Model]:
    with TemporaryDirectory(prefix=".partial-", dir=recipe.output_dir) as folder:
        yield Model.train(replace(recipe, training={**recipe.training, "output_dir": folder}), splits)
