"""A prompted model as a classifier."""

import json
import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from lm_eval.api.model import LM
from lm_eval.api.registry import get_model
from lm_eval.utils import simple_parse_args_string
from scipy.special import log_softmax, softmax

from lm_eval_tasks import filters
from lm_eval_tasks.compat import is_hf
from lm_eval_tasks.context_window import find_window
from lm_eval_tasks.documents import Document, document
from lm_eval_tasks.estimates import even_offsets
from lm_eval_tasks.replies import Replies
from lm_eval_tasks.untied_weights import restore_untied_weights
from lm_eval_tasks.user_task import UserTask
from msft_trainer.data.label_names import label_key
from msft_trainer.data.labels import LabelSet
from msft_trainer.errors import UsageError
from msft_trainer.targets import SingleLabel

logger = logging.getLogger(f"lm_eval.{__name__}")

_CALIBRATION_ROWS = 100
_NO_BEARING_ON_REPLIES = ("max_retries", "timeout", "num_concurrent", "batch_size", "device", "auth_token", "api_key")
Texts = Sequence[str | Sequence[str]]


class PromptedClassifier:
    """Labels texts with a language model, under one prompt variant of your own task.

    ```python
    from lm_eval_tasks import PromptedClassifier

    classifier = PromptedClassifier("reviews.yaml", "mixed_labels", model_args="pretrained=google/flan-t5-base")
    classifier.predict(["It broke on the first day."])   # ["negative"]
    ```

    Args:
        task: The path of your task's YAML.
        variant: One of the six prompt variants.
        model: The name of an lm-eval backend, or one that you have built.
        model_args: That backend's arguments, as for `--model_args`.
        num_fewshot: How many demonstrations to show. They are drawn once, and every text gets the same ones.
        apply_chat_template: Sends the prompt as a conversation. A chat API always gets one.
        system_instruction: Goes before the demonstrations.
        max_gen_toks: For a task that generates, the longest reply. A model that reasons first needs more.
        seed: Draws the demonstrations.
        cache: A file that keeps the replies, so that a run which was cut short goes on from where it stopped.

    Attributes:
        labels: Your file's labels, in the order of the columns of `predict_proba`.
        model: The lm-eval backend, which another classifier can share.
    """

    def __init__(
        self,
        task: str | PathLike[str],
        variant: str = "manual",
        model: str | LM = "hf",
        model_args: str | Mapping[str, Any] | None = None,
        *,
        num_fewshot: int | None = None,
        apply_chat_template: bool = False,
        system_instruction: str | None = None,
        max_gen_toks: int | None = None,
        seed: int = 1234,
        cache: str | PathLike[str] | None = None,
    ) -> None:
        is_chat = "chat" in (model if isinstance(model, str) else type(model).__name__).lower()
        config: dict[str, Any] = _read_yaml(Path(task).expanduser()) | {"variants": [variant]}
        config["metadata"] = {**(config.get("metadata") or {}), "fsli_shared_demonstrations": True}
        group = UserTask(config | ({"output_type": "generate_until"} if is_chat else {}))
        self._task, self.columns = group.by_variant[variant], group.columns
        self._shots = self._task.config.num_fewshot if num_fewshot is None else num_fewshot
        self._task.check_shots(self._shots)
        self._task.set_fewshot_seed(seed)
        if self._task.generates and max_gen_toks is not None:
            self._task.config.generation_kwargs["max_gen_toks"] = max_gen_toks

        self.labels = LabelSet.sorted(group.label_names).names
        self._columns = [group.label_names.index(name) for name in self.labels]
        self.has_probabilities = not self._task.generates
        self.target = SingleLabel(self.labels)
        self._offsets = np.zeros(len(self.labels))

        arguments = dict(simple_parse_args_string(model_args) if isinstance(model_args, str) else model_args or {})
        self.model = _built(model, arguments) if isinstance(model, str) else model
        if is_hf(self.model):
            restore_untied_weights(self.model)
        self._task.backend_strips_reasoning = getattr(self.model, "think_end_token", None) is not None
        self._is_chat, self._system_instruction = apply_chat_template or is_chat, system_instruction
        decisive = {key: value for key, value in arguments.items() if key not in _NO_BEARING_ON_REPLIES}
        identity = json.dumps([type(self.model).__name__, decisive, max_gen_toks], sort_keys=True, default=str)
        if cache is not None and not decisive:
            raise UsageError("A cache must know which model wrote it. Pass model_args that name the model too.")
        path = None if cache is None else Path(cache).expanduser()
        self._replies, self._second_replies = (Replies(self.model, identity + mark, path) for mark in ("", " again"))
        answers = [" " * (not self._is_chat) + word for word in self._task.labels.choices]
        generation = self._task.config.generation_kwargs if self._task.generates else None
        self._window = find_window(self.model, self._context(document(-1, ["a"], True)), answers, generation)
        self._has_cut = False

    def predict(self, texts: Texts) -> list[str | None]:
        """Labels some texts.

        Args:
            texts: A list of texts. A pair is a tuple of two texts.

        Returns:
            Each text's label, or `None` where the reply names no one label.
        """
        return [None if np.isnan(row).any() else self.labels[row.argmax()] for row in self._outputs(texts)]

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """Gives each label's probability. It raises for a chat API, which has none.

        Args:
            texts: A list of texts. A pair is a tuple of two texts.

        Returns:
            An array with one row for each text, and one column for each of `labels`.
        """
        self._require_probabilities()
        return self._outputs(texts)

    def prompt(self, text: str | Sequence[str]) -> str | list[dict[str, str]]:
        """Shows exactly what the backend gets for a text.

        Args:
            text: One text, or the two of a pair.

        Returns:
            A string, or the list of messages for a chat API.
        """
        context = self._fitting(self._document(text))[1]
        return json.loads(context.prompt) if hasattr(context, "prompt") else context

    def calibrate(self, texts: Texts | None = None, labels: Sequence[Any] | None = None) -> "PromptedClassifier":
        """Removes the prompt's own leaning, by centring each label's log-probability on some texts.

        Args:
            texts: By default 100 of the task's own rows. Without `labels`, each label should be about as common.
            labels: One for each text. It then sets the threshold at which the model gives each label as often as it
                should on these texts, with every label weighing the same. That removes more of a leaning, and the texts
                need not be balanced.

        Returns:
            This classifier, whose later answers are calibrated.
        """
        self._require_probabilities()
        if labels is not None:
            numbers = {label_key(name): number for number, name in enumerate(self.labels)}
            keys = [label_key(str(label)) for label in labels]
            if texts is None or len(texts) != len(keys) or {*keys} != numbers.keys():
                raise UsageError(f"Give the texts and one label for each, with all of {self.labels} and no others.")
            answers, classes = self._answers(texts), np.array([numbers[key] for key in keys])
            is_answered = np.isfinite(answers).all(axis=1)
            self._offsets = even_offsets(answers[is_answered], classes[is_answered])
            return self
        own = [
            each["texts"]
            for each in self._task.eval_docs.select(range(min(_CALIBRATION_ROWS, len(self._task.eval_docs))))
        ]
        self._offsets = np.nanmean(log_softmax(self._answers(own if texts is None else texts), axis=1), axis=0)
        return self

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """For `check` and `msft predict`, which give one list for each text column."""
        return self._outputs(list(zip(*texts, strict=True)))

    def outputs_afresh(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """Asks a second time, so that `check` sees whether a sampled model keeps to its answers."""
        return self._outputs(list(zip(*texts, strict=True)), self._second_replies)

    def _outputs(self, texts: Texts, source: Replies | None = None) -> np.ndarray:
        answers = self._answers(texts, source)
        return softmax(answers - self._offsets, axis=1) if self.has_probabilities else answers

    def _answers(self, texts: Texts, source: Replies | None = None) -> np.ndarray:
        """For each text, its labels' scores, or 1 for the label in its reply. All NaN if it got no answer."""
        if isinstance(texts, str):
            raise UsageError("Give a list of texts, even for one.")
        requests = []
        for doc, context in map(self._fitting, map(self._document, texts)):
            made = self._task.construct_requests(doc, context, apply_chat_template=self._is_chat)
            requests += made if isinstance(made, list) else [made]
        replies, count = (source or self._replies).to(requests), len(self.labels)
        favoured, other, *more = self._task.labels.by_label
        if self._task.generates:
            columns = {filters.label_name(label): column for column, label in enumerate(self._columns)}
            parser = filters.ParseLabel(favoured, other, more)
            read = parser.apply([[reply or ""] for reply in replies], [each.doc for each in requests])
            return np.vstack([np.eye(count), np.full(count, np.nan)])[[columns.get(name, count) for name in read]]
        summed = filters.SumLabelSets(favoured, other, more).apply([[each or (-1.0, False)] for each in replies], [])
        totals = np.reshape(summed, (-1, count, len(favoured)))[:, self._columns, 0]
        if np.isnan(totals).any():
            raise UsageError("The model scored a label as NaN. Try a wider dtype.")
        if replies and all(reply and reply[0] == 0 for reply in replies):
            raise UsageError(
                "The server gives every label a log-probability of 0, so it ignores `echo` and has scored nothing. "
                "Use a chat backend, such as local-chat-completions."
            )
        is_rejected = np.reshape([reply is None for reply in replies], (-1, count * len(favoured))).any(axis=1)
        return np.where((is_rejected | (np.ptp(totals, axis=1) == 0))[:, None], np.nan, totals)

    def _document(self, text: str | Sequence[str]) -> Document:
        sides = [text] if isinstance(text, str) else list(text)
        if len(sides) != len(self.columns["text"]) or not all(isinstance(side, str) for side in sides):
            raise UsageError(f"The task's rows have the texts {self.columns['text']}, but got {text!r:.80}.")
        return document(-1, map(str.strip, sides), True)

    def _context(self, doc: Document) -> Any:
        template = self.model.apply_chat_template if self._is_chat else None
        return self._task.fewshot_context(doc, self._shots, self._system_instruction, self._is_chat, True, template)

    def _fitting(self, doc: Document) -> tuple[Document, Any]:
        """A backend would cut a long prompt from the left, and lose the instruction. This cuts the text's end."""
        context = self._context(doc)
        while self._window is not None and self._window.tokens_needed(context) > self._window.limit:
            longest = max(doc["texts"], key=len)
            if len(longest) < 20:
                raise UsageError(f"The demonstrations alone fill the model's {self._window.limit} tokens. Show fewer.")
            if not self._has_cut:
                logger.warning(
                    f"Some texts do not fit in {self._window.limit} tokens with the prompt, and are cut short."
                )
            self._has_cut = True
            doc = document(
                -1, [text[: int(0.9 * len(text))] if text is longest else text for text in doc["texts"]], True
            )
            context = self._context(doc)
        return doc, context

    def _require_probabilities(self) -> None:
        if not self.has_probabilities:
            raise UsageError("This classifier reads generated replies, which have no probabilities. Use predict.")


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(path.read_bytes().replace(b"!function ", b""))
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"Cannot read the task {path}: {error}") from error
    if not isinstance(config, dict) or "task" not in config:
        raise UsageError(f"{path} is not a task's YAML. It needs task, file, instruction and favoured_label.")
    return config


def _built(name: str, arguments: dict[str, Any]) -> LM:
    if name == "hf":
        from lm_eval_tasks.prefix_cache import MODEL_NAME  # Imports torch and transformers, which an API does not need.
        from msft_trainer.models.hardware import device_type

        name, arguments = MODEL_NAME, {"batch_size": 8, "device": device_type(), **arguments}
    try:
        return get_model(name)(**arguments)
    except (OSError, TypeError, ValueError, KeyError) as error:
        raise UsageError(f"Cannot build the backend {name!r}: {error} Check its name and model_args.") from error
