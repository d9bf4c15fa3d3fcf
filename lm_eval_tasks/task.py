"""The one task class behind every `fsli_*` YAML."""

import logging
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from datasets import Dataset
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.api.task import ConfigurableTask

from lm_eval_tasks import estimates, filters
from lm_eval_tasks.compat import current_model, current_model_args, current_tasks, is_hf
from lm_eval_tasks.context_window import ContextWindow, find_window
from lm_eval_tasks.demonstrations import DemonstrationPool
from lm_eval_tasks.documents import Document
from lm_eval_tasks.label_sets import LabelSets
from lm_eval_tasks.metrics import Metrics, Outcome
from lm_eval_tasks.options import PREFIX, Options, refuse_unread_keys
from lm_eval_tasks.prompts import BETWEEN_EXAMPLES, Prompt, show, write_instruction
from lm_eval_tasks.untied_weights import restore_untied_weights
from lm_eval_tasks.variants import VARIANTS, find_variant
from msft_trainer.errors import UsageError

# Under lm-eval's logger, which its command line has set up to print.
logger = logging.getLogger(f"lm_eval.{__name__}")

FILTER_NAME = "label"

_DEFAULT_SHOTS = 4
_MAX_GENERATED_TOKENS = 64
_NEVER_WRITTEN = "<|endoftext|>"


class FSLITask(ConfigurableTask):
    """One data set under one prompt variant.

    Beside lm-eval's own keys, its YAML has `variant`, `corpus` (a function that returns a `Corpus`), `questions` (the
    instruction's wordings), `constraint` and `natural_labels` (pairs of words, the favoured label's first).
    """

    def __init__(self, config: dict[str, Any]) -> None:
        config = {key: value for key, value in config.items() if key != "class"}
        self.variant = find_variant(config.pop("variant"))
        self.generates = config.setdefault("output_type", "multiple_choice") == "generate_until"
        self._options = Options.from_metadata(config.get("metadata") or {})
        self._seed: int | None = None
        self.backend_strips_reasoning = False

        natural = list(map(tuple, config.pop("natural_labels")))
        self.labels = LabelSets.for_variant(self.variant, natural, self._options)
        question = self._choose_wording(config["task"], config.pop("questions"))
        constraint = config.pop("constraint")
        self._instruction = write_instruction(
            self.variant, question, self.labels, natural[0], constraint if self._options.constraint else ""
        )

        corpus = config.pop("corpus")()
        self._evaluated, pool = corpus.divide(self._options.whole_set)
        self._pool = DemonstrationPool(pool, self._evaluated, corpus.labels)
        self._metrics = Metrics(corpus.slices, self.generates, corpus.labels)
        super().__init__(config=self._harness_defaults() | config)

    def _choose_wording(self, task: str, questions: Sequence[str]) -> str:
        if self._options.wording >= len(questions):
            raise UsageError(
                f"{task} has no wording {self._options.wording}. Set {PREFIX}wording from 0 to {len(questions) - 1}."
            )
        return questions[self._options.wording]

    def _harness_defaults(self) -> dict[str, Any]:
        favoured, other, *more = self.labels.by_label
        label_filter = {
            "function": "fsli_parse_label" if self.generates else "fsli_sum_label_sets",
            "favoured": favoured,
            "other": other,
            **({"more": more} if more else {}),
        }
        defaults = {
            "test_split": "test",
            "num_fewshot": -(-_DEFAULT_SHOTS // (2 + len(more))) * (2 + len(more)),
            "metric_list": [],
            "filter_list": [{"name": FILTER_NAME, "filter": [label_filter]}],
        }
        if self.generates:
            greedy = {"do_sample": False, "temperature": 0.0}
            return defaults | {"generation_kwargs": {"until": [], "max_gen_toks": _MAX_GENERATED_TOKENS, **greedy}}
        return defaults | {"doc_to_choice": self.labels.choices}

    def download(self, *args: Any, **kwargs: Any) -> None:
        self.dataset = {"test": Dataset.from_list(self._evaluated)}

    def fewshot_docs(self) -> None:
        """None keeps lm-eval from building a sampler, whose state would tie a prompt to those drawn before it."""

    def set_fewshot_seed(self, seed: int | None = None) -> None:
        self._seed = random.SystemRandom().getrandbits(64) if seed is None else seed

    def doc_to_text(self, doc: Document, doc_to_text: object = None) -> str:
        return show(doc)

    def doc_to_target(self, doc: Document, doc_to_target: object = None) -> str:
        return self.labels.by_label[doc["label"]][0]

    def fewshot_context(
        self,
        doc: Document,
        num_fewshot: int,
        system_instruction: str | None = None,
        apply_chat_template: bool = False,
        fewshot_as_multiturn: bool = False,
        chat_template: Callable[..., Any] | None = None,
        gen_prefix: str | None = None,
    ) -> Any:
        # The variant is no part of the seed: all six show the same demonstrations, which makes their results paired.
        rng = random.Random(f"{self._seed} {'shared' if self._options.shared_demonstrations else doc['id']}")
        shown = self._pool.draw(num_fewshot, doc, rng)
        answers = self.labels.deal([each["label"] for each in shown], rng)
        prompt = Prompt.of(self.variant, self._instruction, [*shown, doc], answers)
        if apply_chat_template and chat_template:
            return chat_template(prompt.as_messages(system_instruction, fewshot_as_multiturn))
        return prompt.as_text(system_instruction)

    def build_all_requests(self, **settings: Any) -> None:
        self.check_shots(self.config.num_fewshot)
        model, model_args = current_model(), current_model_args()
        if model_args is not None and all(isinstance(task, FSLITask) for task in current_tasks()):
            refuse_unread_keys(self.config.metadata or {}, model_args)
        self._refuse_long_prompts(model, settings)
        self.backend_strips_reasoning = getattr(model, "think_end_token", None) is not None
        if is_hf(model):
            restore_untied_weights(model)
        # The request cache's key holds neither the seed nor the options, so it would serve another run's prompts.
        super().build_all_requests(**settings | {"cache_requests": False, "rewrite_requests_cache": False})

    def check_shots(self, shots: int) -> None:
        if shots == 0 and self.variant.needs_demonstrations:
            usable = " and ".join(name for name, variant in VARIANTS.items() if not variant.needs_demonstrations)
            raise UsageError(
                f"{self.task_name} cannot run at 0 shots: only demonstrations say what its labels mean. "
                f"Raise --num_fewshot, or select only the variants {usable}."
            )
        if 2 < len(self.labels.by_label) > shots and self.variant.needs_demonstrations:
            raise UsageError(
                f"{self.task_name} needs a demonstration of each of its {len(self.labels.by_label)} labels. "
                "Raise --num_fewshot."
            )
        if not 0 <= shots <= self._pool.max_shots:
            raise UsageError(
                f"{self.task_name} has demonstrations for 0 to {self._pool.max_shots} shots, as many of each label; "
                f"got {shots}. Set --num_fewshot within that range."
            )

    def _refuse_long_prompts(self, model: LM | None, settings: dict[str, Any]) -> None:
        format_keys = ("system_instruction", "apply_chat_template", "fewshot_as_multiturn", "chat_template")
        formatting = {key: settings[key] for key in format_keys if key in settings}

        def prompt_for(doc: Document, shots: int) -> Any:
            return self.fewshot_context(doc, shots, **formatting)

        # Every process checks all documents, so that all refuse together and none is left waiting for the others.
        documents = [doc for _, doc in self.doc_iterator(limit=settings.get("limit"), samples=settings.get("samples"))]
        shots = self.config.num_fewshot
        space = "" if settings.get("apply_chat_template") else " "
        window = find_window(
            model,
            prompt_for(documents[0], shots),
            [space + word for word in self.labels.choices],
            self.config.generation_kwargs if self.generates else None,
        )
        if window is None:
            logger.warning(f"{self.task_name}: this backend hides its tokens or limit, so lengths are not checked.")
            return
        longest = max(window.tokens_needed(prompt_for(doc, shots)) for doc in documents)
        if longest > window.limit:
            raise UsageError(
                f"{self.task_name} at {shots} shots needs {longest} tokens for its longest prompt and the answer, and "
                f"the model's limit is {window.limit}. {self._shots_that_fit(window, prompt_for, documents)} "
                "If the model can read more, raise max_length in --model_args."
            )

    def _shots_that_fit(
        self, window: ContextWindow, prompt_for: Callable[[Document, int], str], documents: Sequence[Document]
    ) -> str:
        for shots in reversed(range(int(self.variant.needs_demonstrations), self.config.num_fewshot)):
            if all(window.tokens_needed(prompt_for(doc, shots)) <= window.limit for doc in documents):
                return f"At most {shots} shots fit: pass --num_fewshot {shots}."
        return "No number of shots fits."

    def construct_requests(self, doc: Document, ctx: Any, **kwargs: Any) -> list[Instance] | Instance:
        if self.generates and kwargs.get("apply_chat_template") and filters.opens_reasoning(ctx):
            doc = cast(Document, {**doc, filters.REASONING_KEY: self.backend_strips_reasoning})
        requests = super().construct_requests(doc, ctx, **kwargs)
        if self.generates and not kwargs.get("apply_chat_template"):
            # Plain text has no end of turn, so a model goes on to invent the next example. Stopping at any blank line
            # would cut a reasoning block short.
            start = self._instruction if self.variant.instruction_on == "every" else show(doc).partition(":")[0] + ":"
            generation = requests.args[1]
            generation["until"] = generation["until"] or [BETWEEN_EXAMPLES + start]
        elif self.generates:
            # Given no stop at all, lm-eval's Anthropic backend sends null for one.
            requests.args[1]["until"] = requests.args[1]["until"] or [_NEVER_WRITTEN]
        return requests

    def process_results(self, doc: Document, results: Sequence[Any]) -> dict[str, Any]:
        if self.generates:
            is_right = results[0] == filters.label_name(doc["label"])
            outcome = Outcome(doc, float(is_right), unparsed=results[0] == filters.UNPARSED)
        else:
            totals = np.array(results[:: len(self.labels.by_label[0])])
            margin = float(totals[0] - np.logaddexp.reduce(totals[1:]))
            if math.isnan(margin):
                raise UsageError(f"{self.task_name}: the model scored a label as NaN. Try a wider dtype.")
            outcome = Outcome(doc, estimates.shared_credit(totals, doc["label"]), margin)
        return self._metrics.of_document(outcome)

    def aggregation(self) -> dict[str, Callable[[list[Any]], float | str]]:
        return self._metrics.aggregations()

    def higher_is_better(self) -> dict[str, bool | None]:
        return self._metrics.higher_is_better()
