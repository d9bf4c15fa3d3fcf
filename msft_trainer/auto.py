"""`method="auto"`. It stands above the other methods because it needs the audit."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from msft_trainer.auditing.results import Finding
from msft_trainer.auditing.search import findings_of
from msft_trainer.data.output import write_json
from msft_trainer.data.preferences import Preferences
from msft_trainer.methods import Method, register_method
from msft_trainer.methods.base import Choice, MethodConfig, Role
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.plan import PlanConfig
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.candidate import SHORTCUT, SIGNAL
from msft_trainer.targets import TARGETS, Preference, SingleLabel, Target
from msft_trainer.tasks import Pairs, Rows, Task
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
        findings = findings_of(_task(texts, target, labels).sample(_AUDITED_ROWS), 0, self.config.encoder)
        treated = [each for each in findings if each.verdict == SHORTCUT and not each.shortcut.is_partly_evidence]
        left = [each for each in findings if each.verdict != SIGNAL and each not in treated]
        treatment = treat([finding.shortcut for finding in treated], target=target)
        choice = Choice(treatment.configs, PlanConfig(shortcuts=treatment.groups) if treatment.groups else None)
        print(*_what_was_found(treated, left), _how_to_repeat(choice, treated, texts.output_dir), sep="\n")
        return choice


def _task(texts: TrainingTexts, target: Target, labels: np.ndarray) -> Task:
    """Returns the training rows as a task to audit."""
    table = texts.table()
    if isinstance(target, Preference):
        return Pairs(Preferences.of_answers(table.texts[0], table.source))
    names = target.stratum_names(labels)
    frame = table.frame.assign(label=np.array(names, dtype=object)[target.strata(labels)])
    return Rows(replace(table, frame=frame, label_column="label"), SingleLabel(names))


def _what_was_found(treated: list[Finding], left: list[Finding]) -> list[str]:
    lines = [f"auto treats: {finding.title}" for finding in treated]
    if not treated:
        lines.append("auto found nothing safe to treat, and trains plain.")
    if left:
        lines.append(f"It leaves {len(left)} cues, which `msft fix` can test. The first are:")
    for finding in left[:_LEFT_SHOWN]:
        why = "It is in part a real reason for the label." if finding.verdict == SHORTCUT else finding.signs[-1]
        lines.append(f"   {finding.title}. {why}")
    return lines


def _how_to_repeat(choice: Choice, treated: list[Finding], output_dir: Path) -> str:
    """Returns a sentence with the arguments that give this choice, and saves the shortcuts that they name."""
    files = {id(each.shortcut): output_dir / "msft_auto" / f"shortcut-{each.number}.json" for each in treated}
    methods = ", ".join(_source(config, files) for config in choice.configs) if treated else "'none'"
    plan = f", plan={_source(choice.groups, files)}" if choice.groups else ""
    return f"To repeat this choice, pass method=[{methods}]{plan}"


def _source(value: Any, files: dict[int, Path]) -> str:
    """Returns Python that gives the value. A shortcut is too long to print, so it is saved to its file."""
    if isinstance(value, Shortcut):
        write_json(files[id(value)], {"format_version": 1, "shortcut": value.to_json()})
        return f"Shortcut.load({str(files[id(value)])!r})"
    if isinstance(value, list):
        return f"[{', '.join(_source(each, files) for each in value)}]"
    if not isinstance(value, MethodConfig | PlanConfig):
        return repr(value)
    changed = [each.name for each in fields(value) if getattr(value, each.name) != each.default]
    arguments = ", ".join(f"{name}={_source(getattr(value, name), files)}" for name in changed)
    return f"{type(value).__name__}({arguments})"
