"""Loads, trains and mends the classifiers of a fix."""

import hashlib
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from msft_trainer.data.output import write_json, written_whole
from msft_trainer.data.table import Table
from msft_trainer.fixing.models import Model, note_trained_on, treating
from msft_trainer.methods import AdaptConfig
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.loading import configured_target
from msft_trainer.models.predictor import Remembering
from msft_trainer.runs.arguments import TRAINING_DEFAULTS
from msft_trainer.runs.directory import RESULTS_FILE
from msft_trainer.runs.jobs import Job, job_of
from msft_trainer.runs.operating_point import save_with_offsets
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reusable_run import run_once, trained
from msft_trainer.runs.splits import Splits
from msft_trainer.runs.training import Rows, Training, saved_columns, train_model
from msft_trainer.shortcuts import Shortcut
from msft_trainer.targets import Target

TAUGHT, THRESHOLD = "taught", "threshold"
"""These stand among a model's methods where it has learnt from a teacher, and where its threshold has been set."""
_FOLDS_FOLDER = "folds"
_LEARNING_RATE = 5e-5
_SMALL_MODEL_WIDTH = 384
"""A model this narrow takes the teacher's labels at twice the learning rate."""
_PASSES, _FEWEST_DRAWS, _MOST_REPEATED_DRAWS = 4, 200, 4_000
"""How often a run without a teacher sees each labelled row, and the bounds on all of those draws."""
_TAUGHT_SHARE = 0.7
"""Of production rows, in a run with a teacher. The others are training rows, which keep the ordinary test up."""
_ROWS_WITHOUT_PRODUCTION = 3_000
_OF_THE_LONG_RUN = ("num_train_epochs", "warmup_steps", "warmup_ratio", "eval_strategy", "load_best_model_at_end")


@dataclass
class Mend:
    """A short run from a trained model."""

    start: Model
    shortcuts: Sequence[Shortcut]
    production: Rows | None = None
    labels: int = 0
    """How many labels there are in all. A fold trains for as long as the model that it stands for."""


@dataclass
class Classifiers:
    """Every model that it trains is kept under `runs/`, and is reused if it is asked for again."""

    recipe: Recipe
    splits: Splits
    """Without a training file, these have no `train`."""
    target: Target
    """That of the splits, with any new labels."""

    @property
    def seed(self) -> int:
        return self.recipe.method.plan_seed

    @property
    def train(self) -> Table | None:
        return self.splits.tables.get("train")

    @property
    def scored_tables(self) -> dict[str, Table]:
        return {name: table for name, table in self.splits.tables.items() if name in ("held_out", "test", "anti")}

    def load(self, path: str | Path, method: str) -> Model:
        return load_classifier(str(path), method, self.recipe, self.splits.target.kind)

    def outputs(self, model: Model, table: Table) -> np.ndarray:
        """Returns a model's probabilities or values. A label that it lacks gets 0."""
        outputs = model.predictor.outputs(table.texts)
        return np.pad(outputs, [(0, 0), (0, len(self.target.names) - outputs.shape[1])])

    def trained(self, recipe: Recipe) -> Model:
        """Returns a model that this recipe trains from the pretrained one, on all the training rows."""
        job = trained(recipe, self.splits)
        return self.load(job.folder, job.name)

    def mended(self, mend: Mend, learnt: Collection[str] = ()) -> Model:
        """Returns the model of a short run. `learnt` has the digests of the labelled rows in it."""
        job, train = self._planned(mend, self.recipe.output_dir)
        train()
        note_trained_on(job.folder, {*mend.start.trained_on, *learnt})
        return self.load(job.folder, job.name)

    def outputs_after(self, mend: Mend, tables: Sequence[Table]) -> list[np.ndarray]:
        """Returns what the model of a short run makes of each table. Only these outputs are kept, and not the model."""
        with TemporaryDirectory(prefix=".partial-", dir=self.recipe.output_dir) as folder:
            job, train = self._planned(mend, Path(folder))
            asked = _digest(*(table.texts for table in tables))[:10]
            path = self.recipe.output_dir / _FOLDS_FOLDER / f"{job.folder.name}-{asked}.npz"
            if not path.exists():
                train()
                model = self.load(job.folder, job.name)
                with written_whole(path) as scratch:
                    np.savez(scratch, *(self.outputs(model, table) for table in tables))
        with np.load(path) as stored:
            return list(stored.values())

    def with_offsets(self, model: Model, offsets: np.ndarray, traffic: Table, learnt: Collection[str]) -> Model:
        """Returns a copy of the model whose head adds the offsets to its logits."""
        if not offsets.any():
            return model
        name = THRESHOLD if model.method == "none" else f"{model.method}+{THRESHOLD}"
        recipe = replace(self.recipe, model=replace(self.recipe.model, model_name_or_path=model.path))
        job = self._job(treating(recipe, []), name, _digest(offsets.round(4)), {}, self.recipe.output_dir)

        def save() -> None:
            save_with_offsets(model.path, offsets, traffic.texts, job.folder)
            note_trained_on(job.folder, {*model.trained_on, *learnt})
            write_json(job.folder / RESULTS_FILE, {**self.target.stamp(), "method": name, "offsets": offsets.tolist()})

        run_once(job, save, disable_tqdm=True)
        return self.load(job.folder, name)

    def recipe_of(self, mend: Mend) -> Recipe:
        """Returns the recipe with the methods of a short run."""
        shortcuts = list(mend.shortcuts)
        if self.train is not None:
            shortcuts = [each.fitted(self.train) for each in shortcuts]  # The sample may lack a rare cue.
        if not self.recipe.method.method:
            # A model does not forget a cue that it no longer sees, so the cue has to turn up under every label.
            shortcuts = [replace(each, method="vary") if each.is_erased else each for each in shortcuts]
        adapts = mend.production is not None and self.train is not None
        recipe = treating(self.recipe, shortcuts, ["adapt"] if adapts else [])
        return replace(recipe, model=replace(recipe.model, model_name_or_path=mend.start.path))

    def _planned(self, mend: Mend, folder: Path) -> tuple[Job, Callable[[], object]]:
        """Returns the job of a short run, and a function that carries it out unless it is finished."""
        recipe = self.recipe_of(mend)
        production = mend.production
        is_taught = production is not None and production.soft_labels is not None
        share = recipe.method.options().get("adapt", {}).get("share", _TAUGHT_SHARE if is_taught else AdaptConfig.share)
        rows, seen = self._rows(mend, recipe, share)
        recipe = replace(recipe, training=self._settings(mend.start, seen, is_taught=is_taught))

        name = "+".join(recipe.method.method or [])
        if production is not None:
            name = name.replace("none", "adapt").replace("adapt", TAUGHT if is_taught else "adapt")
        parts = [
            (each.table.texts, self.target.encode(each.table), each.soft_labels, each.weights) for each in rows.values()
        ]
        columns = saved_columns(self.target, rows["train"].table)
        job = self._job(
            recipe, name, _digest(self.target.names, *(part for each in parts for part in each)), columns, folder
        )
        return job, partial(run_once, job, partial(self._train, job, rows, share), recipe.training.get("disable_tqdm"))

    def _rows(self, mend: Mend, recipe: Recipe, share: float) -> tuple[dict[str, Rows], int]:
        """Returns the rows of a short run, and how many rows it sees in all, with their repeats."""
        production = mend.production
        draws = 0
        if production is not None and production.soft_labels is not None:
            draws = len(production.soft_labels)
        elif production is not None:
            draws = max(min(_PASSES * mend.labels, _MOST_REPEATED_DRAWS), _FEWEST_DRAWS, mend.labels)
        if self.train is None:
            assert production is not None
            return {"train": production}, draws

        seen = math.ceil(draws / share) if draws else _ROWS_WITHOUT_PRODUCTION
        tables = {"train": self.train.sample(max(seen - draws, 1), self._training_seed)}
        if production is not None:
            tables["production"] = production.table
        splits = replace(self.splits, tables=tables).grouped_by(recipe)
        rows = {"train": Rows(tables["train"], splits.groups("train"))}
        if production is not None:
            rows["production"] = replace(production, groups=splits.groups("production"))
        return rows, seen

    def _settings(self, start: Model, seen: int, *, is_taught: bool) -> dict[str, object]:
        """Returns the training arguments of a short run that sees so many rows."""
        given = {name: value for name, value in self.recipe.training.items() if name not in _OF_THE_LONG_RUN}
        batch = (TRAINING_DEFAULTS | given)["per_device_train_batch_size"] * given.get("gradient_accumulation_steps", 1)
        is_small = getattr(start.predictor.model.config, "hidden_size", math.inf) <= _SMALL_MODEL_WIDTH
        rate = 2 * _LEARNING_RATE if is_taught and is_small else _LEARNING_RATE
        return {"learning_rate": rate, **given, "max_steps": math.ceil(seen / batch), "save_strategy": "no"}

    def _train(self, job: Job, rows: dict[str, Rows], share: float) -> None:
        recipe = job.recipe
        methods = [
            replace(each, share=share) if isinstance(each, AdaptConfig) else each for each in recipe.method.configs()
        ]
        args = recipe.training_arguments()
        train_model(
            Training(recipe.model, self.target, rows, methods, args, recipe.plan_config(), recipe.data.max_seq_length)
        )
        samples = sum(len(each.table.frame) for each in rows.values())
        write_json(job.folder / RESULTS_FILE, {**self.target.stamp(), "method": job.name, "train_samples": samples})

    def _job(self, recipe: Recipe, name: str, fingerprint: str, columns: dict[str, object], folder: Path) -> Job:
        return job_of(recipe, name, self._training_seed, fingerprint, columns, folder)

    @property
    def _training_seed(self) -> int:
        return self.recipe.training.get("seed", 42)


def load_classifier(path: str, method: str, recipe: Recipe, problem_type: str | None) -> Model:
    """Loads a classifier. Where its config leaves the meaning of its outputs open, `problem_type` settles it."""
    args = recipe.training_arguments()
    classifier = Classifier(path, max_seq_length=recipe.data.max_seq_length, bf16=args.bf16, use_cpu=args.use_cpu)
    if problem_type and not classifier.config.problem_type and not classifier.columns:
        classifier.target = configured_target(classifier.config, problem_type)
    return Model(path, method, Remembering(classifier))


def _digest(*parts: object) -> str:
    plain = [part.round(3).tolist() if isinstance(part, np.ndarray) else part for part in parts]
    return hashlib.sha256(repr(plain).encode()).hexdigest()
