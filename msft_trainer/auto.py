"""`method="auto"`. It stands above the other methods because it needs the audit."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from msft_trainer.auditing.preferences import findings_in_pairs
from msft_trainer.auditing.results import Finding
from msft_trainer.auditing.search import MAX_FINDINGS, findings_of
from msft_trainer.data.output import write_json
from msft_trainer.methods import Method, register_method
from msft_trainer.methods.base import Choice, MethodConfig, Role
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.models.languages import DEFAULT_MODEL
from msft_trainer.plan import PlanConfig
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.candidate import SHORTCUT, SIGNAL
from msft_trainer.targets import TARGETS, Preference, SingleLabel, Target
from msft_trainer.treatment import treat

_LEFT_SHOWN = 3
_AUDITED_ROWS = 20_000


@dataclass(kw_only=True)
class AutoConfig(MethodConfig):
    """Audits the training rows, and treats each shortcut that is safe to treat unchecked with the method for its kind.

    ```python
    method = AutoConfig()  # Or "auto". It prints what it chose, as arguments that can be pasted back.
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        encoder: The pretrained model with which the audit judges what words mean.
    """

    encoder: str = field(default=DEFAULT_MODEL, metadata={"help": "The model that judges what the words mean."})


@register_method
class Auto(Method[AutoConfig]):
    name = "auto"
    role = Role.WHOLE_RUN
    config_class = AutoConfig
    targets = tuple(TARGETS)

    def conflict(self, other: Method[Any]) -> str | None:
        return "auto chooses all the methods itself"

    def choose(self, texts: TrainingTexts, target: Target, labels: np.ndarray) -> Choice:
        findings = self._findings(texts, target, labels)
        treated = [each for each in findings if each.verdict == SHORTCUT and not each.shortcut.is_partly_evidence]
        treatment = treat([finding.shortcut for finding in treated])
        choice = Choice(treatment.configs, PlanConfig(shortcuts=treatment.groups) if treatment.groups else None)

        lines = [f"auto treats: {each.title}" for each in treated] or [
            "auto found nothing safe to treat, and trains plain."
        ]
        if left := [each for each in findings if each.verdict != SIGNAL and each not in treated]:
            lines.append(f"It leaves {len(left)} cues, which `msft fix` can test. The first are:")
            for each in left[:_LEFT_SHOWN]:
                why = "It is in part a real reason for the label." if each.verdict == SHORTCUT else each.signs[-1]
                lines.append(f"   {each.title}. {why}")
        files = {id(each.shortcut): texts.output_dir / "msft_auto" / f"shortcut-{each.number}.json" for each in treated}
        methods = ", ".join(_source(config, files) for config in choice.configs) if treated else "'none'"
        plan = f", plan={_source(choice.groups, files)}" if choice.groups else ""
        print(*lines, f"To repeat this choice, pass method=[{methods}]{plan}", sep="\n")
        return choice

    def _findings(self, texts: TrainingTexts, target: Target, labels: np.ndarray) -> list[Finding]:
        table, names = texts.table(), target.stratum_names(labels)
        frame = table.frame.assign(label=np.array(names, dtype=object)[target.strata(labels)])
        table = replace(table, frame=frame, label_column="label")
        if isinstance(target, Preference):
            return findings_in_pairs(table, np.arange(len(labels) // 2), 0, MAX_FINDINGS)
        return findings_of(table.sample(_AUDITED_ROWS), SingleLabel(names), 0, self.config.encoder)


def _source(value: Any, files: dict[int, Path]) -> str:
    """Python that gives the value. A shortcut is too long to print, so it is saved."""
    if isinstance(value, Shortcut):
        write_json(files[id(value)], {"format_version": 1, "shortcut": value.to_json()})
        return f"Shortcut.load({str(files[id(value)])!r})"
    if isinstance(value, list):
        return f"[{', '.join(_source(each, files) for each in value)}]"
    if not isinstance(value, MethodConfig | PlanConfig):
        return repr(value)
    given = [each.name for each in fields(value) if getattr(value, each.name) != each.default]
    return f"{type(value).__name__}({', '.join(f'{name}={_source(getattr(value, name), files)}' for name in given)})"
