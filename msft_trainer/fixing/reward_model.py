"""A reward model as the subject of a fix. Production pairs are never trained on, so all of them can prove a gain."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from msft_trainer.auditing.results import AuditSummary
from msft_trainer.auditing.search import search
from msft_trainer.checking.checker import Checker
from msft_trainer.checking.results import Result
from msft_trainer.checking.search import Effort
from msft_trainer.checking.verdict import MIN_EFFECT
from msft_trainer.data.preferences import Preferences
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.metrics import Accuracy, classifier_metric
from msft_trainer.evaluation.scoring import LabelledRows
from msft_trainer.fixing.arguments import METRICS, FixArguments
from msft_trainer.fixing.figures import Answered, Figures, ScoredRows
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.outcome import LITTLE_LOSS
from msft_trainer.fixing.results import AGAINST, BOTH, HELD_OUT, PRODUCTION, REVERSED, SEEN, WITH, Suspect
from msft_trainer.fixing.subject import Attempt, Subject
from msft_trainer.models.judge import Judge
from msft_trainer.models.reward import RewardModel
from msft_trainer.runs.chosen_methods import ChosenMethods, FoundMethods
from msft_trainer.runs.jobs import PLAIN, job_of
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reusable_run import run_once
from msft_trainer.runs.reward_run import PairSplits, figures, pair_scores, split_by_prompt, train_reward_model
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.answer_cues import PairBias, form_cues
from msft_trainer.targets import Preference
from msft_trainer.tasks import Pairs
from msft_trainer.tasks.reversal import reverse_cues
from msft_trainer.treatment import methods_for

logger = logging.getLogger(__name__)

_MOST_PAIRS, _MOST_REVERSED = 5_000, 1_000


class RewardSubject(Subject):
    """Preference pairs, and the reward models that are trained on them."""

    def __init__(self, recipe: Recipe, options: FixArguments, splits: PairSplits) -> None:
        _check_flags(recipe, options)
        if options.trained_model:
            recipe = replace(recipe, model=replace(recipe.model, model_name_or_path=options.trained_model))
        self.recipe = recipe
        self.target = Preference()
        self.text_columns = ["prompt", "answer", "other answer"]
        self.metric_name = Accuracy.name
        self._given = options.trained_model
        self._encoder = options.encoder
        self._seed = recipe.method.plan_seed

        self._scored = dict(splits.pairs)
        self.train = self._scored.pop("train")
        held_out = self._scored.pop("validation", None)
        if PRODUCTION in self._scored:
            self.train = self.train.without_prompts_of(self._scored[PRODUCTION])
        self._held_out_name = SEEN if self._given and held_out is None else HELD_OUT
        if held_out is None:
            self.train, held_out = split_by_prompt(self.train, self._seed)
        self._held_out = self._scored[self._held_out_name] = held_out.sample(_MOST_PAIRS, self._seed)

    def plain_model(self) -> Model:
        if self._given:
            model = self._load(self._given, PLAIN)
        else:
            model = self._trained(ChosenMethods([PLAIN], plan_seed=self._seed))
        # A pair whose answers lie beyond the window is a tie for both models, and no evidence.
        for name, pairs in self._scored.items():
            self._scored[name] = model.predictor.read_pairs(pairs)
            if not len(self._scored[name]):
                raise UsageError(f"The model reads no answer of {pairs.source}. Raise --max_seq_length.")
        self._held_out = self._scored[self._held_out_name]
        return model

    def audit(self) -> AuditSummary:
        return search(Pairs(self.train), self._seed, self._encoder)

    def check(self, model: Model, shortcuts: Sequence[Shortcut], efforts: Sequence[Effort]) -> list[Result]:
        checker = Checker(Pairs(self._held_out), [model.predictor], shortcuts, MIN_EFFECT, self._seed, efforts[0])
        return checker.results(efforts)

    def treat(self, plain: Model, suspects: list[Suspect]) -> Model:
        given = self.recipe.method
        cues = [each.shortcut for each in suspects]
        names = given.method or methods_for(cues, self.target)
        method = FoundMethods(names, given.alpha, given.method_options, plan_seed=self._seed, found=cues)
        method.check_target(self.target)
        model = self._trained(method)
        for suspect in suspects:
            suspect.method = model.method
        return model

    def scored_rows(self, treated_cues: Sequence[Shortcut]) -> dict[str, ScoredRows]:
        scored = {name: _scored(pairs) for name, pairs in self._scored.items()}
        if not treated_cues:
            return scored
        cues = [each for each in treated_cues if each.reads_text] or form_cues()
        unedited = Pairs(self._held_out).sample(_MOST_REVERSED)
        edited, reversed_cues = reverse_cues(unedited, cues, Pairs(self.train), self._seed)
        if reversed_cues:
            scored[REVERSED] = _scored(edited.preferences)
        favoured = np.sign(PairBias(cues, self.train.responses).log_odds(self._held_out.responses))
        if (favoured > 0).any() and (favoured < 0).any():
            for name, is_member in {WITH: favoured > 0, AGAINST: favoured < 0, BOTH: favoured != 0}.items():
                scored[name] = _scored(self._held_out.take(np.flatnonzero(is_member)), favoured[is_member] > 0)
        return scored

    def row_counts(self) -> dict[str, int]:
        return {"train": len(self.train)} | {name: len(pairs) for name, pairs in self._scored.items()}

    def is_sound(self, figures: Figures) -> bool:
        """To pick the shorter answer gains where the chosen one is the shorter, and is no better a model."""
        both = figures.differences.get(BOTH)
        return both is not None and both.gain.mean >= -LITTLE_LOSS and both.treated > 0.5

    def is_favoured(self, attempt: Attempt, figures: Figures) -> bool:
        """A gain that could be chance counts only if the model is sound, and loses little on the ordinary pairs."""
        production = figures.differences.get(PRODUCTION)
        if production is None or production.gain.mean <= 0:
            return False
        loses_little = figures.differences[self._held_out_name].gain.mean >= -LITTLE_LOSS
        return production.gain.low > 0 or (loses_little and self.is_sound(figures))

    def _trained(self, method: ChosenMethods) -> Model:
        name = "+".join(method.method or [])
        logger.info("Training a reward model with the method %s.", name)
        recipe = replace(self.recipe, method=method)
        fingerprint = hashlib.sha256(json.dumps(self.train.records(), default=str).encode()).hexdigest()
        job = job_of(recipe, name, recipe.training.get("seed", 42), fingerprint, {}, recipe.output_dir)
        splits = PairSplits({"train": self.train})
        run_once(job, lambda: train_reward_model(job.recipe, splits), recipe.training.get("disable_tqdm"))
        return self._load(str(job.folder), name)

    def _load(self, path: str, method: str) -> Model:
        use_cpu = self.recipe.training.get("use_cpu", False)
        model = RewardModel(path, max_seq_length=self.recipe.data.max_seq_length, use_cpu=use_cpu)
        return Model(path, method, Judge(model))


def _scored(pairs: Preferences, groups: np.ndarray | None = None) -> ScoredRows:
    """Returns pairs as rows to score. Their two `groups`, if any, stand for labels, so that each weighs the same."""
    labels = np.eye(2)[np.zeros(len(pairs), dtype=int) if groups is None else groups.astype(int)]
    rows = LabelledRows(labels, np.ones(len(pairs)), pairs.prompt_ids)
    return ScoredRows(rows, classifier_metric(METRICS[0], labels), partial(_answered, pairs, labels))


def _answered(pairs: Preferences, labels: np.ndarray, model: Model) -> Answered:
    right = pair_scores(model.predictor, pairs)
    answers = right[:, None] * labels + (1 - right[:, None]) * (1 - labels)
    return Answered(answers, figures(pairs, right))


def _check_flags(recipe: Recipe, options: FixArguments) -> None:
    if options.rows_to_label or "adapt" in (recipe.method.method or []):
        raise UsageError(
            "For preference pairs, msft fix only scores the production pairs. Leave out --rows_to_label and adapt. "
            "To train on such pairs, run `msft train --method poe adapt`."
        )
    if options.metric != METRICS[0] or options.min_recall or options.min_precision or options.new_labels:
        raise UsageError("A reward model has no labels and no threshold. Leave out the flags that set those.")
    if recipe.training.get("eval_strategy", "no") != "no":
        raise UsageError("The held-out pairs judge the models, so they must not steer them. Leave out --eval_strategy.")
