"""Reads and checks all that the fix of a classifier is given, before anything is trained."""

from dataclasses import dataclass, replace

from msft_trainer.data.label_names import some
from msft_trainer.data.labels import LabelSet, every_label
from msft_trainer.data.production import LabelForm, read_log
from msft_trainer.data.table import Table, read_rows
from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.classifiers import load_classifier
from msft_trainer.fixing.models import Model
from msft_trainer.labelling.production import Production
from msft_trainer.labelling.task import Task
from msft_trainer.models.loading import COLUMNS_KEY
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.runs.jobs import PLAIN
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.runs.starting_model import starting_config
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.targets import Binary, MultiLabel, Regression, Target
from msft_trainer.targets.choice import with_new_labels

_SCORED_FILES = {"held_out": "validation_file", "test": "test_file", "anti": "anti_test_file"}


@dataclass
class Inputs:
    """The rows, the labels and the model that a fix starts from."""

    recipe: Recipe
    splits: Splits
    """With some rows held out."""
    target: Target
    """That of the splits, with any new labels."""
    task: Task
    given: Model | None
    production: Production | None
    every_training_row: Table | None
    """Those that are held out too."""

    @property
    def holds_out_training_rows(self) -> bool:
        whole = self.every_training_row
        return whole is not None and len(self.splits.tables["train"].frame) < len(whole.frame)


def read_inputs(recipe: Recipe, options: FixArguments) -> Inputs:
    """Returns the inputs of a fix, or refuses them. The labels of any sheet go into the record."""
    rows = recipe.data.production_file
    recipe = replace(recipe, data=replace(recipe.data, production_file=None))
    if options.trained_model:
        recipe.model = replace(recipe.model, model_name_or_path=options.trained_model, dropout=None)
        starting_config(options.trained_model)  # One that cannot be trained is refused at once.
    recipe.training_arguments()

    given = None
    if recipe.data.has_training_rows:
        if options.trained_model:
            recipe = _with_the_models_problem_type(recipe)
        splits = Splits.of(replace(recipe, method=ChosenMethods([PLAIN])))
        train = splits.tables["train"]
        recipe = recipe.able_to_read(train)
        _check_patterns(recipe, train)
        if options.trained_model:
            given = load_classifier(options.trained_model, PLAIN, recipe, splits.target.kind)
            _check_labels(given, splits, options.new_labels or [])
        target = _with_new_labels(splits.target, options)
        task = Task.of(train, target)
        splits = splits.with_held_out(recipe.method.plan_seed, any_validation=True)
    else:
        given = load_classifier(str(options.trained_model), PLAIN, recipe, recipe.data.problem_type)
        own = given.predictor.target
        target = _with_new_labels(type(own)([name.removeprefix("LABEL_") for name in own.names]), options)
        task = _task_of_the_model(given, target, rows, recipe)
        splits = Splits(_scored_tables(recipe, task), target, None)
        train = None

    production = None if rows is None else Production(rows, task, recipe.data, recipe.output_dir)
    return Inputs(recipe, splits, target, task, given, production, train)


def _with_the_models_problem_type(recipe: Recipe) -> Recipe:
    """Has the rows read as the model's config asks. A single output is the log-odds of two labels, or a value."""
    config = starting_config(recipe.model.model_name_or_path)
    if recipe.data.problem_type or hasattr(config, COLUMNS_KEY):
        return recipe
    kind = config.problem_type
    if config.num_labels == 1 and kind != Regression.kind:
        labels = set(every_label(Splits.load(recipe.data).tables["train"]))
        kind = Binary.kind if len(labels) == 2 else Regression.kind
    return replace(recipe, data=replace(recipe.data, problem_type=kind))


def _with_new_labels(target: Target, options: FixArguments) -> Target:
    if not options.new_labels:
        return target
    return with_new_labels(target, [str(name) for name in options.new_labels])


def _check_patterns(recipe: Recipe, train: Table) -> None:
    for pattern in named_patterns(recipe.method.patterns):
        if not pattern.holders(train).any():
            raise UsageError(f"No training row matches the pattern {pattern.expression!r}. Correct it.")


def _check_labels(model: Model, splits: Splits, new_labels: list[str]) -> None:
    """Its answers are set beside the labels, so no output may change its meaning."""
    own, table = model.predictor.target, splits.tables["train"]
    if own.kind != splits.target.kind and not new_labels:
        raise UsageError(f"{model.path} is a {own.title} model, and {table.source} is {splits.target.title} data.")
    if own.is_continuous:
        return
    known = LabelSet([*own.as_named_in(table).names, *new_labels])
    if unknown := [label for label in dict.fromkeys(every_label(table)) if known.find(label) is None]:
        raise UsageError(
            f"{table.source} has labels that were not seen in training: {some(unknown)}. The model has "
            f"{some(own.names)}. Correct them or, if they are new, name them in --new_labels."
        )


def _task_of_the_model(model: Model, target: Target, rows: object, recipe: Recipe) -> Task:
    """Without training rows, the columns are those that the flags name, or the model has noted, or the log has."""
    data, noted = recipe.data, model.predictor.model.columns
    texts = data.text_column_names or noted.get("text") or read_log(rows, [], data).text_columns
    labels = data.label_column_names or data.label_column_name or noted.get("label") or "label"
    delimiter = data.label_delimiter or noted.get("delimiter")
    if isinstance(target, MultiLabel) and isinstance(labels, str):
        delimiter = delimiter or "|"
    columns = [labels] if isinstance(labels, str) else labels
    return Task(target, list(texts), LabelForm(columns, target.kind, target.names, delimiter))


def _scored_tables(recipe: Recipe, task: Task) -> dict[str, Table]:
    options = replace(recipe.data, problem_type=task.target.kind)
    files = {name: getattr(recipe.data, flag) for name, flag in _SCORED_FILES.items()}
    tables = {
        name: read_rows(rows, options, source=f"The {name} data") for name, rows in files.items() if rows is not None
    }
    for table in tables.values():
        task.target.encode(table)  # Fail now, and not after the training.
    return {name: table.sample(recipe.data.max_predict_samples) for name, table in tables.items()}
