"""`method="auto"`. It stands above the other methods because it needs the audit."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from msft_trainer.auditing.meaning import DEFAULT_ENCODER
from msft_trainer.auditing.results import Finding
from msft_trainer.auditing.search import audit_table
from msft_trainer.data.table import Table
from msft_trainer.methods import Method, PoeConfig, method_class, register_method
from msft_trainer.methods.base import Choice, MethodConfig, Role
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.plan import PlanConfig
from msft_trainer.targets import SingleLabel, Target

_AUDITED_ROWS = 20_000


@dataclass(kw_only=True)
class AutoConfig(MethodConfig):
    """Audits the training rows, and treats each finding that it judges a shortcut with the method for its kind.

    ```python
    MitigationTrainer(..., method="auto").train()   # prints what it chose, as arguments that can be pasted back
    ```
    """

    encoder: str = field(default=DEFAULT_ENCODER, metadata={"help": "The model that judges what the words mean."})


@register_method
class Auto(Method[AutoConfig]):
    name = "auto"
    role = Role.WHOLE_RUN
    config_class = AutoConfig

    def conflict(self, other: Method[Any]) -> str | None:
        return "auto chooses all the methods itself"

    def choose(self, texts: TrainingTexts, target: Target, labels: np.ndarray) -> Choice:
        table, names = texts.table(), target.stratum_names(labels)
        frame = table.frame.assign(label=np.array(names, dtype=object)[target.strata(labels)])
        table = replace(table, frame=frame, label_column="label").sample(_AUDITED_ROWS)
        findings = audit_table(table, SingleLabel(names), 0, self.config.encoder)
        treated = [finding for finding in findings if finding.verdict == "shortcut"]
        choice = _choice(treated, target, texts.table())
        lines = [f"auto treats: {finding.title}" for finding in treated] or [
            "auto found no shortcut, and trains plain."
        ]
        if unclear := [finding.title for finding in findings if finding.verdict == "unclear"]:
            lines.append(
                f"It leaves {len(unclear)} unclear findings for you to judge with `msft audit`. The first: {unclear[0]}"
            )
        plan = f", plan={_source(choice.groups)}" if choice.groups else ""
        print(*lines, f"To repeat this choice, pass method=[{', '.join(map(_source, choice.configs))}]{plan}", sep="\n")
        return choice


def _choice(findings: list[Finding], target: Target, table: Table) -> Choice:
    phrases: dict[str, list[str]] = {}
    for finding in findings:
        for name in finding.treatment.methods[:1] if finding.treatment.phrases else ():
            taken = {phrase.lower() for listed in phrases.values() for phrase in listed}
            if new := [phrase for phrase in finding.treatment.phrases if phrase.lower() not in taken]:
                phrases.setdefault(name, []).extend(new)
    configs = [method_class(name).config_class(shortcuts=listed) for name, listed in phrases.items()]
    grouped = [finding for finding in findings if "prior" in finding.treatment.methods]
    if not grouped:
        return Choice(configs or ["none"])
    first = grouped[0].treatment
    if (first.num_clusters or first.phrases) and (len(grouped) == 1 or target.is_continuous):
        groups = PlanConfig(embedder="tfidf", num_clusters=first.num_clusters) if first.num_clusters else None
        return Choice([*configs, *first.methods[bool(first.phrases) :]], groups)
    if target.is_continuous:
        return Choice([*configs, "prior"], PlanConfig(groups=grouped[0].shortcut.groups(table)))
    # A bias-only model on the findings' groups is `prior` for several sets of groups at once.
    return Choice([*configs, PoeConfig(shortcuts=[finding.shortcut.to_json() for finding in grouped])])


def _source(config: Any) -> str:
    if isinstance(config, str):
        return repr(config)
    given = {
        each.name: getattr(config, each.name) for each in fields(config) if getattr(config, each.name) != each.default
    }
    return f"{type(config).__name__}({', '.join(f'{name}={value!r}' for name, value in given.items())})"
