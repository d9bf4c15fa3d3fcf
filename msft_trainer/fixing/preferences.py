"""`fix` for preference pairs: audit them, train a reward model plain and treated, and compare the two."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from msft_trainer.auditing.results import AuditSummary
from msft_trainer.auditing.search import search
from msft_trainer.checking.checker import Checker
from msft_trainer.checking.verdict import MIN_EFFECT
from msft_trainer.data.preferences import Preferences
from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.delivery import MODEL_FOLDER, deliver
from msft_trainer.fixing.outcome import LITTLE_LOSS, labels_to_settle, outcome_of, paired_difference
from msft_trainer.fixing.results import (
    AGAINST,
    BETTER,
    BOTH,
    HELD_OUT,
    NOTHING_TREATED,
    PRODUCTION,
    REVERSED,
    SEEN,
    UNPROVEN,
    WITH,
    Difference,
    FixSummary,
    Suspect,
)
from msft_trainer.fixing.run import check_setting
from msft_trainer.fixing.suspects import is_shortcut_in_training, suspects_of
from msft_trainer.models.judge import Judge
from msft_trainer.models.languages import DEFAULT_MODEL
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

logger = logging.getLogger(__name__)

_MOST_PAIRS, _MOST_REVERSED = 5_000, 1_000


class PreferenceFixer:
    """Production pairs are never trained on, so that all of them can prove a gain."""

    def __init__(self, recipe: Recipe, options: FixArguments, findings: Sequence[int], splits: PairSplits) -> None:
        check_setting(recipe, options, usual=["poe"])
        if options.rows_to_label or "adapt" in (recipe.method.method or []):
            raise UsageError(
                "For preference pairs, msft fix only scores the production pairs. Leave out --rows_to_label and adapt. "
                "To train on such pairs, run `msft train --method poe adapt`."
            )
        if recipe.training.get("eval_strategy", "no") != "no":
            raise UsageError(
                "The held-out pairs judge the models, so they must not steer them. Leave out --eval_strategy."
            )
        self._options, self._picked, self._seed = options, findings, recipe.method.plan_seed
        if options.trained_model:
            recipe = replace(recipe, model=replace(recipe.model, model_name_or_path=options.trained_model))
        self._recipe, self._scored = recipe, dict(splits.pairs)
        train, held_out = self._scored.pop("train"), self._scored.pop("validation", None)
        train = train.without_prompts_of(self._scored[PRODUCTION]) if PRODUCTION in self._scored else train
        self._real_rows = SEEN if options.trained_model and held_out is None else HELD_OUT
        self.train, held_out = split_by_prompt(train, self._seed) if held_out is None else (train, held_out)
        self._held_out = self._scored[self._real_rows] = held_out.sample(_MOST_PAIRS, self._seed)

    def run(self) -> tuple[FixSummary, AuditSummary]:
        recipe, given, left_alone = self._recipe, self._options.trained_model, self._options.leave or []
        audit = search(Pairs(self.train), self._seed, DEFAULT_MODEL)
        suspects = suspects_of(audit.findings, self._picked, left_alone, recipe.method)
        wanted = [
            each
            for each in suspects
            if each.finding not in left_alone and (each.is_named or is_shortcut_in_training(each))
        ]
        method = FoundMethods(
            recipe.method.method or ["poe"],
            recipe.method.alpha,
            recipe.method.method_options,
            plan_seed=self._seed,
            found=[each.shortcut for each in wanted],
        )
        cues = [each.shortcut for each in wanted if each.shortcut.reads_text] or form_cues()
        if wanted:
            method.check_target(Preference())
            edited, _ = reverse_cues(Pairs(self._held_out).sample(_MOST_REVERSED), cues, Pairs(self.train), self._seed)
            self._scored[REVERSED] = edited.preferences
        folders = {"plain": Path(given) if given else self._trained(ChosenMethods([PLAIN], plan_seed=self._seed))}
        scores = {"plain": self._measure(str(given or folders["plain"]), wanted, "before")}
        differences, outcome, name = {}, NOTHING_TREATED, "+".join(method.method or [])
        if wanted:
            folders["treated"] = self._trained(method)
            scores["treated"] = self._measure(str(folders["treated"]), wanted, "after")
            differences = self._differences(scores["plain"], scores["treated"], cues)
            # To pick the shorter answer gains where the chosen one is the shorter, and is no better a model.
            both = differences.get(BOTH)
            is_sound = both is not None and both.gain.mean >= -LITTLE_LOSS and both.treated > 0.5
            outcome = outcome_of(differences, 1.0, has_learnt=is_sound)
        for suspect in wanted:
            suspect.method = name
        kept, folder = "treated" if outcome in (BETTER, UNPROVEN) else "plain", recipe.output_dir / MODEL_FOLDER
        keeps_given = given is not None and kept == "plain"
        deliver(None if keeps_given else folders[kept], folder)
        summary = FixSummary(
            data=recipe.data_name,
            model=recipe.model.model_name_or_path,
            target=Preference.kind,
            labels=Preference().names,
            text_columns=["prompt", "answer", "other answer"],
            rows={"train": len(self.train)} | {split: len(pairs) for split, pairs in self._scored.items()},
            outcome=outcome,
            method=name if kept == "treated" else PLAIN,
            tried_method=name if wanted else None,
            kept=kept,
            model_dir=str(given if keeps_given else folder),
            treated=wanted if kept == "treated" else [],
            tried=[] if kept == "treated" else wanted,
            left=[each for each in suspects if each not in wanted],
            figures={
                model: {
                    f"{split}_{key}": value
                    for split, pairs in self._scored.items()
                    for key, value in figures(pairs, own[split]).items()
                }
                for model, own in scores.items()
            },
            differences=differences,
            source_cues=[],
            labels_to_settle=labels_to_settle(differences[PRODUCTION].gain) if PRODUCTION in differences else None,
        )
        return summary, audit

    def _trained(self, method: ChosenMethods) -> Path:
        logger.info("Training a reward model with the method %s.", "+".join(method.method or []))
        recipe = replace(self._recipe, method=method)
        name = "+".join(method.method or [])
        job = job_of(recipe, name, recipe.training.get("seed", 42), _fingerprint(self.train), {}, recipe.output_dir)
        run_once(
            job,
            lambda: train_reward_model(job.recipe, PairSplits({"train": self.train})),
            self._recipe.training.get("disable_tqdm"),
        )
        return job.folder

    def _measure(self, model: str, suspects: list[Suspect], moment: str) -> dict[str, np.ndarray]:
        """Each set's scores, pair by pair. The suspects get their checks."""
        length, use_cpu = self._recipe.data.max_seq_length, self._recipe.training.get("use_cpu", False)
        judge = Judge(RewardModel(model, max_seq_length=length, use_cpu=use_cpu))
        if suspects:
            checker = Checker(
                Pairs(self._held_out), [judge], [each.shortcut for each in suspects], MIN_EFFECT, self._seed
            )
            for suspect, result in zip(suspects, checker.results(), strict=True):
                setattr(suspect, moment, result)
        return {split: pair_scores(judge, pairs) for split, pairs in self._scored.items()}

    def _differences(
        self, plain: dict[str, np.ndarray], treated: dict[str, np.ndarray], cues: list[Shortcut]
    ) -> dict[str, Difference]:
        def on(split: str, rows: np.ndarray, strata: np.ndarray) -> Difference:
            copies = np.unique(self._scored[split].prompt_ids[rows], return_inverse=True)[1]
            return paired_difference(plain[split][rows], treated[split][rows], strata[rows], copies)

        found = {
            split: on(split, np.arange(len(pairs)), np.zeros(len(pairs), int)) for split, pairs in self._scored.items()
        }
        favoured = np.sign(PairBias(cues, self.train.responses).log_odds(self._held_out.responses))
        if {1, -1} <= {*favoured}:
            groups = {WITH: favoured > 0, AGAINST: favoured < 0, BOTH: favoured != 0}
            found |= {
                name: on(self._real_rows, np.flatnonzero(rows), 1 * (favoured > 0)) for name, rows in groups.items()
            }
        return found


def _fingerprint(pairs: Preferences) -> str:
    return hashlib.sha256(json.dumps(pairs.records(), default=str).encode()).hexdigest()
