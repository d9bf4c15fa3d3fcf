"""All six variants over a user's own labelled file."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

from lm_eval.api.group import Group

from lm_eval_tasks.documents import Corpus, Document, document
from lm_eval_tasks.label_sets import MAX_LABELS, Words
from lm_eval_tasks.task import FSLITask
from lm_eval_tasks.variants import VARIANTS
from msft_trainer.data.files import exists
from msft_trainer.data.label_names import label_key
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import ReadOptions, Table, read_table
from msft_trainer.errors import UsageError

_VERSION = 1.0
_OUTPUT_TYPES = ("multiple_choice", "generate_until")
_TRUTH_OF = {label_key(name): name in ("1", "yes", "true") for name in ("1", "yes", "true", "0", "no", "false")}
_WORDS_FOR_TRUTH = {True: ["Yes", "True"], False: ["No", "False"]}


class UserTask(Group):
    """The `class` of a user's YAML. lm-eval runs it as a group with one task for each variant.

    ```yaml
    task: reviews
    class: !function lm_eval_tasks.user_task.UserTask
    file: reviews.csv
    instruction: What is the sentiment of this review?
    favoured_label: positive
    ```
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        settings = _Settings.from_yaml(config)
        metadata = {"version": _VERSION} | dict(config.get("metadata") or {})
        super().__init__(name=settings.task, metadata=metadata)
        table, corpus, natural_labels, self.label_names = _load(settings)
        self.columns: dict[str, Any] = {"text": table.text_columns, "label": table.label_column}
        self.by_variant: dict[str, FSLITask] = {}
        suffix = "_gen" if settings.output_type == "generate_until" else ""
        for variant in _listed(settings.variants):
            variant_config = {
                "task": f"{settings.task}_{variant}{suffix}",
                "variant": variant,
                "output_type": settings.output_type,
                "corpus": lambda: corpus,
                "questions": [question.strip() for question in _listed(settings.instruction)],
                "constraint": settings.constraint,
                "natural_labels": natural_labels,
                "metadata": metadata,
            }
            self.by_variant[variant] = FSLITask(variant_config)
            self.add(self.by_variant[variant])


@dataclass(frozen=True)
class _Settings:
    task: str
    file: str
    instruction: str | list[str]
    favoured_label: object
    text_column_names: str | list[str] | None = None
    label_column_name: str | None = None
    demonstration_file: str | None = None
    answers: dict[object, str | list[str]] | None = None
    constraint: str = "Judge by the meaning of the whole text, not by single words."
    variants: str | Sequence[str] = tuple(VARIANTS)
    output_type: str = "multiple_choice"
    encoding: str = ReadOptions.encoding
    encoding_errors: str = ReadOptions.encoding_errors

    @classmethod
    def from_yaml(cls, config: Mapping[str, Any]) -> Self:
        given = {key: value for key, value in config.items() if key not in ("class", "metadata") and value is not None}
        known = [field.name for field in fields(cls)]
        if unknown := [str(key) for key in given if key not in known]:
            raise UsageError(f"{config['task']} has the unknown key {unknown[0]}. The known ones: {', '.join(known)}.")
        if missing := [field.name for field in fields(cls) if field.default is MISSING and field.name not in given]:
            raise UsageError(f"{config['task']} lacks {' and '.join(missing)}. Add that to its YAML.")
        for key, value in given.items():
            may_be_list = key in ("instruction", "text_column_names", "variants")
            if key not in ("favoured_label", "answers") and not _are_texts(_listed(value) if may_be_list else [value]):
                raise UsageError(f"{config['task']}: {key} must be text, and YAML read it as {value!r}. Quote it.")
        return cls(**given)

    def __post_init__(self) -> None:
        if self.output_type not in _OUTPUT_TYPES:
            raise UsageError(f"{self.task}: output_type must be {' or '.join(_OUTPUT_TYPES)}; got {self.output_type}.")

    def read(self, file: str) -> Table:
        if not exists(file):
            raise UsageError(
                f"{self.task}: {file} does not exist. A relative path starts from the working directory, {Path.cwd()}."
            )
        columns = None if self.text_column_names is None else _listed(self.text_column_names)
        return read_table(file, ReadOptions(columns, self.label_column_name, self.encoding, self.encoding_errors))


class _Loaded(NamedTuple):
    table: Table
    corpus: Corpus
    natural_labels: list[Words]
    label_names: list[str]


def _load(settings: _Settings) -> _Loaded:
    table = settings.read(settings.file)
    labels = LabelSet.of(table)
    if len(labels) > MAX_LABELS:
        raise UsageError(
            f"{table.source} has {len(labels)} labels, and a prompt takes at most {MAX_LABELS}. Merge some."
        )
    favoured = _find_label(settings.favoured_label, labels, f"{settings.task}: favoured_label")
    order = [favoured, *(label for label in range(len(labels)) if label != favoured)]

    def documents(rows: Table) -> list[Document]:
        pairs = enumerate(zip(zip(*rows.texts, strict=True), labels.encode(rows).tolist(), strict=True))
        return [
            document(index, map(str.strip, texts), label == favoured, label=order.index(label))
            for index, (texts, label) in pairs
        ]

    shown = documents(settings.read(settings.demonstration_file)) if settings.demonstration_file else None
    words = _answer_words(settings, labels)
    corpus = Corpus(table.source, documents(table), shown, labels=len(labels))
    return _Loaded(
        table,
        corpus,
        list(zip(*(words[label] for label in order), strict=True)),
        [labels.names[label] for label in order],
    )


def _find_label(value: object, labels: LabelSet, what: str) -> int:
    for index, name in enumerate(labels.names):
        # YAML reads a bare yes or true as a boolean.
        if label_key(name) == label_key(str(value)) or _TRUTH_OF.get(label_key(name), "neither") is value:
            return index
    raise UsageError(f"{what} is {value!r}, but the file's labels are {' and '.join(labels.names)}. Use one of them.")


def _answer_words(settings: _Settings, labels: LabelSet) -> list[list[str]]:
    """For each label, the natural words that a model may answer with."""
    if settings.answers is None:
        truths = [_TRUTH_OF.get(label_key(name)) for name in labels.names]
        if truths in ([True, False], [False, True]):
            return [_WORDS_FOR_TRUTH[bool(truth)] for truth in truths]
        if all(any(map(str.isalpha, name)) for name in labels.names):
            return [[name] for name in labels.names]
    elif isinstance(settings.answers, dict):
        words_of = {
            _find_label(label, labels, f"{settings.task}: a key of answers"): _listed(words)
            for label, words in settings.answers.items()
        }
        lists = [words_of.get(label, []) for label in range(len(labels))]
        every = [word for words in lists for word in words]
        if _are_texts(every) and len(set(map(len, lists))) == 1 and len(set(map(str.casefold, every))) == len(every):
            return lists
    raise UsageError(
        f"{settings.task}: each label needs its own word to answer with, or an equally long list of them. Write "
        f'answers: {{"{labels.names[0]}": "one word", "{labels.names[1]}": "another"}}, with the quotes.'
    )


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _are_texts(values: Sequence[object]) -> bool:
    return bool(values) and all(isinstance(value, str) and value.strip() for value in values)
