"""Runs an audit from the rows to the findings."""

import logging
from collections.abc import Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from msft_trainer.auditing.commands import Command, TrainingData
from msft_trainer.auditing.cue import POOLED_KINDS
from msft_trainer.auditing.evidence import Evidence
from msft_trainer.auditing.finders import find_cues
from msft_trainer.auditing.finders.styles import Clustering, cluster_rows
from msft_trainer.auditing.findings import cluster_map, describe, label_counts
from msft_trainer.auditing.meaning import DEFAULT_ENCODER, Meaning
from msft_trainer.auditing.reliance import RelianceMeter
from msft_trainer.auditing.results import Audit, Finding
from msft_trainer.auditing.suspects import Suspect, rank
from msft_trainer.auditing.verdict import judge, needs_meaning
from msft_trainer.data.table import Table, TargetOptions, as_table, read_table
from msft_trainer.errors import UsageError
from msft_trainer.models.predictor import Predictor
from msft_trainer.targets import Target
from msft_trainer.targets.choice import target_of
from msft_trainer.validation import check_count

logger = logging.getLogger(__name__)

MAX_FINDINGS = 10
_SPARE_SUSPECTS = 10
_SWAMPING_STRENGTH = 0.6
_FEW_ROWS = 200


def audit(
    data: Any,
    *,
    text_column_names: str | Sequence[str] | None = None,
    label_column_name: str | None = None,
    model_name_or_path: str | PathLike[str] | None = None,
    max_findings: int = MAX_FINDINGS,
    seed: int = 0,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
    encoder: str | PathLike[str] | None = DEFAULT_ENCODER,
    **target_options: Any,
) -> Audit:
    """Name and rank the shortcuts that labelled data may hold.

    ```python
    from msft_trainer import audit

    result = audit(reviews, text_column_names="review", label_column_name="stars")
    result.save("audit")
    print(result.findings[0].title, result.findings[0].command)
    ```

    Args:
        data: A pandas DataFrame, a `datasets.Dataset` or the path of a file.
        text_column_names: One column, or two for pairs. By default `text`, or the only column of prose.
        label_column_name: By default `label`, or the only column of classes.
        model_name_or_path: A trained classifier, to measure how much it leans on each finding.
        max_findings: The most findings to return.
        seed: Seeds the clusters, the folds and the choice of examples.
        encoding: For a file only, as is `encoding_errors`.
        encoder: The pretrained model that judges what the words mean. Give a multilingual one for other languages.
        **target_options: For other targets: `label_column_names`, `label_delimiter`, `problem_type` or `do_regression`.
    """
    check_count("max_findings", max_findings)
    check_count("seed", seed, low=0)
    names = [text_column_names] if isinstance(text_column_names, str) else list(text_column_names or [])
    options = TargetOptions(names, label_column_name, encoding, encoding_errors, **target_options)
    path = str(data) if isinstance(data, str | PathLike) else None
    table = as_table(data, options, source="The data") if path is None else read_table(path, options)
    target = target_of(table, options.problem_type)
    return audit_of(table, target, options, seed, str(encoder or "none"), path, model_name_or_path, max_findings)


def audit_of(
    table: Table,
    target: Target,
    options: TargetOptions,
    seed: int,
    encoder: str,
    path: str | None = None,
    model_name_or_path: str | PathLike[str] | None = None,
    max_findings: int = MAX_FINDINGS,
) -> Audit:
    """`path` is the file that holds these very rows, if one does."""
    # A model that cannot work is refused before the search, not after it.
    model = None if model_name_or_path is None else _load(str(model_name_or_path))
    model_labels = None if model is None else _model_labels(model, table, target)

    evidence = Evidence(table, target, seed)
    clustering = cluster_rows(evidence)
    suspects, commands, findings, notes = _search(evidence, clustering, max_findings, encoder)
    if model is not None and model_labels is not None:
        meter = RelianceMeter(evidence, model, model_labels)
        for finding, suspect in zip(findings, suspects, strict=True):
            finding.reliance = meter.measure(suspect.cue, finding.shortcut)
    return Audit(
        source=table.source,
        rows=len(evidence),
        text_columns=table.text_columns,
        label_column=", ".join(table.label_columns),
        labels=label_counts(evidence),
        majority_accuracy=float(np.bincount(evidence.labels).max() / len(evidence)),
        model=None if model is None else str(model_name_or_path),
        notes=notes + _notes(evidence, has_model=model is not None),
        findings=findings,
        cluster_map=None if clustering is None else cluster_map(evidence, clustering),
        _commands=commands,
        _training_data=TrainingData(table, options, path),
    )


def audit_table(table: Table, target: Target, seed: int, encoder: str) -> list[Finding]:
    """The findings alone, with any note on the encoder logged."""
    found = audit_of(table, target, TargetOptions(), seed, encoder)
    for note in filter(lambda note: "encoder" in note, found.notes):
        logger.warning(note)
    return found.findings


class _Found(NamedTuple):
    suspects: list[Suspect]
    commands: list[Command]
    findings: list[Finding]
    notes: list[str]


def _search(evidence: Evidence, clustering: Clustering | None, limit: int, encoder: str) -> _Found:
    suspects, notes = rank(evidence, find_cues(evidence, clustering), max(limit, MAX_FINDINGS) + _SPARE_SUSPECTS), []
    judged, scores = list(filter(needs_meaning, suspects)), {}
    try:
        if judged and encoder != "none":
            meaning = Meaning(evidence, [suspect.cue for suspect in judged], encoder)
            for suspect in judged:
                scores[suspect] = meaning.z(suspect.cue)
                if suspect.is_wording and judge(suspect, scores[suspect])[0] == "shortcut":
                    meaning.hide(suspect.cue)
    except UsageError as error:
        notes.append(
            f"The encoder {encoder} could not be loaded ({str(error.__cause__ or error).splitlines()[0]:.120})."
        )
    if judged and not scores:
        notes.append("Without an encoder no verdict rests on meaning, so words and styles are all left unclear.")

    # Beside a shortcut that all but equals the label, every word that comes with it seems to mean that label.
    if any(each.strength > _SWAMPING_STRENGTH and judge(each, scores.get(each))[0] == "shortcut" for each in suspects):
        scores = {each: z for each, z in scores.items() if judge(each, z)[0] != "signal"}

    def place(suspect: Suspect) -> int:
        verdict = judge(suspect, scores.get(suspect))[0]
        return 0 if verdict == "shortcut" else 1 if suspect.cue.kind in POOLED_KINDS else 2

    suspects = sorted(suspects, key=place)[:limit]
    commands = [Command.of(suspect, evidence.labels) for suspect in suspects]
    findings = [
        describe(evidence, suspect, number, command.treatment, scores.get(suspect))
        for number, (suspect, command) in enumerate(zip(suspects, commands, strict=True), start=1)
    ]
    return _Found(suspects, commands, findings, notes)


def _load(model_name_or_path: str) -> Predictor:
    from msft_trainer.models.classifier import Classifier  # Brings in torch, which nothing else here needs.

    return Classifier(model_name_or_path)


def _model_labels(model: Predictor, table: Table, target: Target) -> np.ndarray:
    if not (model.target.is_exclusive and target.is_exclusive):
        raise UsageError(
            "An audit measures a model only if each row has one class. Audit without it, and then give audit.json to "
            "`msft check` as --shortcuts_file."
        )
    return model.target.as_named_in(table).encode(table)


def _notes(evidence: Evidence, *, has_model: bool) -> list[str]:
    notes = [f"Rows skipped for having {reason}: {count:,}." for reason, count in evidence.table.skipped.items()]
    if repeats := int((~evidence.counted).sum()):
        notes.append(f"Rows that repeat an earlier text and were not counted as evidence: {repeats:,}.")
    if evidence.counted.sum() > evidence.text_ids.max() + 1:
        notes.append("Most rows repeat a text. If they are copies, weak findings may be chance.")
    if evidence.counted.sum() < _FEW_ROWS:
        notes.append("With so few distinct rows, only a very strong shortcut can be told from chance.")
    if has_model:
        notes.append("If the model was trained on these rows, it does better against a cue here than on new ones.")
    return notes
