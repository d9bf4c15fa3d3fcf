"""Decides the target from a table, and lays it over the outputs that a checkpoint already has."""

import logging
from collections.abc import Sequence

import numpy as np

from msft_trainer.data.label_names import some
from msft_trainer.data.labels import LabelSet, holds_measurements, mapping
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.targets.base import Target
from msft_trainer.targets.binary import Binary
from msft_trainer.targets.multi_label import MultiLabel
from msft_trainer.targets.regression import Regression
from msft_trainer.targets.single_label import SingleLabel

logger = logging.getLogger(__name__)


def target_of(table: Table, problem_type: str | None) -> Target:
    if table.label_lists is not None:
        return MultiLabel(LabelSet.of(table).names)
    if problem_type is None and holds_measurements(table):
        logger.info("%s: the labels are measurements, so this is regression.", table.source)
        problem_type = Regression.kind
    if problem_type == Regression.kind:
        return Regression([str(table.label_column)])
    names = LabelSet.of(table).names
    if problem_type != Binary.kind:
        return SingleLabel(names)
    if len(names) != 2:
        raise UsageError(
            f"One logit tells two classes apart, but {table.source} has {some(names)}. Drop --problem_type."
        )
    return Binary(names)


def continued(target: Target, table: Table, trained: Target, name: str) -> Target:
    """The table's `target`, ordered so that each output of the `trained` model keeps its meaning."""
    if target.is_continuous:
        return target
    if type(trained) is type(target):
        known = LabelSet(trained.as_named_in(table).names)
        places = [known.find(label) for label in target.names]
        if None not in places or len(known) == len(target.names):
            return type(target)(_in_order(target.names, places, known.names, name))
    if (kept := known_places(trained, target)) is not None:
        old = [target.names[kept.index(place)] for place in range(len(trained.names))]
        new = [label for label, place in zip(target.names, kept, strict=True) if place is None]
        return type(target)(old + new)
    is_new = len(trained.output_names) != len(target.output_names)
    logger.warning(
        "%s is a %s model of %s, and %s is %s data with the labels %s. The model's last layer %s.",
        name,
        trained.title,
        some(trained.names),
        table.source,
        target.title,
        some(target.names),
        "starts afresh" if is_new else f"is kept: {mapping(target.output_names, trained.output_names)}",
    )
    return target


def with_new_labels(target: Target, names: Sequence[str]) -> Target:
    """Returns the target with those of these labels that it lacks, after its own. One logit becomes one per class."""
    if target.is_continuous:
        raise UsageError(f"A regression has no labels, so it cannot gain {some(names)}.")
    labels = list(target.names)
    for name in names:
        if LabelSet(labels).find(name) is None:
            labels.append(name)
    if len(labels) == len(target.names):
        return target
    return SingleLabel(labels) if target.is_exclusive else MultiLabel(labels)


def known_places(trained: Target, target: Target) -> list[int | None] | None:
    """Returns the place of each of the target's labels among those of a trained model, with None for a new label.

    The result itself is None unless the target is of a like kind, and has every label of the model.
    """
    if trained.is_continuous or target.is_continuous:
        return [0] if trained.is_continuous and target.is_continuous else None
    if trained.is_exclusive != target.is_exclusive:
        return None
    known = LabelSet(trained.names)
    places = [known.find(name) for name in target.names]
    numbers = [str(number) for number in range(len(known))]
    is_numbered = [name for name in target.names if name.isdigit()] == numbers == target.names[: len(known)]
    if is_numbered and all(place is None for place in places):  # A file may give a model's classes by number.
        places[: len(known)] = range(len(known))
    if sorted(place for place in places if place is not None) != list(range(len(known))):
        return None
    return places


def _in_order(labels: list[str], places: list[int | None], known: list[str], name: str) -> list[str]:
    """Returns the known labels in their order and spelling. Any other takes over an output that no label has."""
    names = np.array([label.removeprefix("LABEL_") for label in known], dtype=object)
    free = [place for place in range(len(known)) if place not in places]
    strangers = [label for label, place in zip(labels, places, strict=True) if place is None]
    if strangers:
        logger.warning(
            "%s lacks some of the file's labels, so they take over its other outputs: %s. To pair them otherwise, give "
            "the file the model's names.",
            name,
            mapping(strangers, [known[place] for place in free]),
        )
    elif free:
        logger.warning("No training row has %s. The model keeps those outputs.", some(names[free]))
    for label, place in zip(labels, places, strict=True):
        if place is None:
            names[free.pop(0)] = label
    return names.tolist()
