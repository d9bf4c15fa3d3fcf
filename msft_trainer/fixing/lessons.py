"""The production rows that a short run learns from: the labelled ones and, with a teacher, the unlabelled ones too."""

import logging
from functools import cached_property

import numpy as np

from msft_trainer.data.near_copies import copies_of
from msft_trainer.data.production import labels_of
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import DEFAULT_TEACHER
from msft_trainer.fixing.classifiers import Classifiers
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.teacher import Seen, Teacher
from msft_trainer.labelling.evidence import Evidence
from msft_trainer.labelling.task import Texts
from msft_trainer.models.defaults import MULTILINGUAL_MODEL
from msft_trainer.models.languages import CannotReadError, check_can_read
from msft_trainer.models.loading import load_config, load_tokenizer
from msft_trainer.models.predictor import as_marks
from msft_trainer.models.sentence_vectors import sentence_vectors
from msft_trainer.runs.training import Rows
from msft_trainer.text.language import is_other_than_english

logger = logging.getLogger(__name__)

_UNLABELLED_ROWS, _TRAINING_ROWS = 1_200, 1_500
"""The most that the teacher reads. It takes several times as long over a row as a small model does."""
_FEWEST_UNLABELLED_ROWS = 50
_ROWS_READ = 500
_REPEATS, _MOST_REPEATED_ROWS = 3, 1_000
"""How often a person's label is seen among those of a teacher or a model, and the bound on all of those."""
_MODEL_LABEL_WEIGHT = 0.3


class Lessons:
    """Each fold gets a teacher of its own, since one that has seen a label passes it on to the rows near it."""

    def __init__(self, evidence: Evidence, models: Classifiers, old: Model, encoder: str) -> None:
        self._evidence = evidence
        self._models = models
        self._old = old
        self._encoder = encoder
        self._trust = np.where(evidence.is_by_model, _MODEL_LABEL_WEIGHT, 1.0)

    def prepare(self) -> None:
        """Has the teacher read the rows now, while a person labels, so that the next command finds them cached."""
        if self._readable_encoder is not None:
            drawn = [draw.texts for each in self._evidence.rounds for draw in each.draws]
            self._vectors([*self._sampled, *drawn])
            self._training_vectors()

    def of(self, seen: np.ndarray) -> Rows:
        """Returns the rows to learn from, given the indices of the labelled rows that may be used."""
        evidence = self._evidence
        by_model, by_people = seen[evidence.is_by_model[seen]], seen[~evidence.is_by_model[seen]]
        repeats = np.clip(_MOST_REPEATED_ROWS // len(by_people), 1, _REPEATS)
        repeated = np.concatenate([np.tile(by_people, repeats), by_model])

        soft_labels = None
        if self._readable_encoder is not None:
            trust = np.bincount(repeated, self._trust[repeated])[seen] / repeats
            soft_labels = self._teacher.soft_labels(self._labelled.take(seen), evidence.marks[seen], trust)
        if soft_labels is None:
            if not len(by_model):
                return Rows(evidence.table.take(seen))
            return Rows(evidence.table.take(repeated), weights=self._trust[repeated])

        given = labels_of(evidence.table)
        texts = [*self._unlabelled, *(evidence.rows[row] for row in repeated)]
        labels = [*evidence.task.answers_of(soft_labels), *(given[row] for row in repeated)]
        return Rows(
            evidence.task.table(texts, labels),
            soft_labels=np.vstack([soft_labels, evidence.marks[repeated]]),
            weights=np.concatenate([np.ones(len(soft_labels)), self._trust[repeated]]),
        )

    @cached_property
    def _readable_encoder(self) -> str | None:
        """The teacher's encoder. None where no teacher helps: a linear model cannot compare two texts."""
        task = self._evidence.task
        suits = task.target.is_exclusive and len(task.text_columns) == 1
        if self._encoder == "none" or not suits or len(self._unlabelled) < _FEWEST_UNLABELLED_ROWS:
            return None
        texts = [text for (text,) in self._unlabelled[:_ROWS_READ]]
        encoder = self._encoder
        if encoder == DEFAULT_TEACHER and is_other_than_english(texts):
            encoder = MULTILINGUAL_MODEL
        try:
            load_config(encoder)
            check_can_read(encoder, load_tokenizer(encoder), texts)
        except CannotReadError as error:
            logger.warning("%s So the model learns from the labelled rows alone. Give another --teacher.", error)
            return None
        except UsageError as error:
            cause = str(error.__cause__ or error).splitlines()[0]
            logger.warning("The teacher %s could not be loaded (%.120s), so it labels no rows.", encoder, cause)
            return None
        return encoder

    @cached_property
    def _sampled(self) -> list[Texts]:
        """The rows for the teacher to label. One that is also in a set to be scored would flatter the model."""
        rows = self._evidence.pool.sample(_UNLABELLED_ROWS, self._models.seed).rows
        for table in self._models.scored_tables.values():
            if rows:
                is_scored = copies_of(table.texts, list(zip(*rows, strict=True)))
                rows = [row for row, scored in zip(rows, is_scored, strict=True) if not scored]
        return rows

    @cached_property
    def _unlabelled(self) -> list[Texts]:
        labelled = set(self._evidence.rows)
        return [row for row in self._sampled if row not in labelled]

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(self._seen(self._unlabelled), self._training_vectors())

    @cached_property
    def _labelled(self) -> Seen:
        return self._seen(self._evidence.rows)

    def _seen(self, rows: list[Texts]) -> Seen:
        return Seen(self._vectors(rows), self._models.outputs(self._old, self._evidence.task.table(rows)))

    def _training_vectors(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self._models.train is None:
            return None
        table: Table = self._models.train.sample(_TRAINING_ROWS, self._models.seed)
        target = self._models.target
        return self._vectors(list(zip(*table.texts, strict=True))), as_marks(target, target.encode(table))

    def _vectors(self, rows: list[Texts]) -> np.ndarray:
        assert self._readable_encoder is not None
        recipe = self._models.recipe
        return sentence_vectors(
            self._readable_encoder,
            [text for (text,) in rows],
            recipe.output_dir / "vectors",
            max_length=self._old.predictor.model.max_length,
            use_cpu=recipe.training.get("use_cpu", False),
        )
