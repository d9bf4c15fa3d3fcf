"""The table that ends `msft eval`: each variant's figures, and which differ from `manual`'s."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lm_eval_tasks import paired_tests
from lm_eval_tasks.metrics import UNDEFINED
from lm_eval_tasks.task import FILTER_NAME, FSLITask
from lm_eval_tasks.variants import VARIANTS
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.text.table import text_table

_BASELINE = "manual"
_LEVEL = 0.05
_MIN_DOCUMENTS_PER_LABEL = 10
_TESTS = {"acc": paired_tests.accuracy_p, "decline": paired_tests.decline_p, "auc": paired_tests.auc_p}
_HEADINGS = {"acc": "accuracy", "decline": "decline", "auc": "AUC", "unparsed": "unparsed"}


@dataclass
class Row:
    task: str
    variant: str
    documents: int
    figures: dict[str, float | str]
    # Adjusted p-values against the baseline, by metric. Empty where no test was made.
    p_values: dict[str, float]


def summarize(tasks: Sequence[FSLITask], results: Mapping[str, Any]) -> list[Row]:
    """`results` is what `simple_evaluate` returns with `log_samples`."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for task in sorted(tasks, key=lambda task: list(VARIANTS).index(task.variant.name)):
        before, _, after = task.task_name.rpartition(f"_{task.variant.name}")
        families[before + after][task.variant.name] = task.task_name
    rows = []
    for family, task_of in sorted(families.items()):
        p_values = _test_against_baseline({variant: results["samples"][name] for variant, name in task_of.items()})
        for variant, name in task_of.items():
            figures = {
                key.removesuffix(f",{FILTER_NAME}"): value
                for key, value in results["results"][name].items()
                if key.endswith(f",{FILTER_NAME}") and "_stderr_stderr" not in key
            }
            rows.append(Row(family, variant, len(results["samples"][name]), figures, p_values[variant]))
    return rows


def _test_against_baseline(samples_of: Mapping[str, list[dict[str, Any]]]) -> dict[str, dict[str, float]]:
    by_id = {variant: {each["doc"]["id"]: each for each in samples} for variant, samples in samples_of.items()}
    p_values: dict[str, dict[str, float]] = {variant: {} for variant in by_id}
    baseline = by_id.pop(_BASELINE, {})
    favoured = np.array([each["doc"]["favoured"] for each in baseline.values()], dtype=bool)
    if min(favoured.sum(), (~favoured).sum()) < _MIN_DOCUMENTS_PER_LABEL:
        return p_values
    # --samples can give each task other documents.
    paired = [variant for variant, samples in by_id.items() if samples.keys() == baseline.keys()]
    for metric, test in _TESTS.items():
        if metric in samples_of[_BASELINE][0]:
            reference = _values(list(baseline.values()), metric)
            raw = [test(favoured, _values([by_id[each][id] for id in baseline], metric), reference) for each in paired]
            for variant, p_value in zip(paired, holm(raw), strict=True):
                p_values[variant][metric] = p_value
    return p_values


def _values(samples: Sequence[Mapping[str, Any]], metric: str) -> np.ndarray:
    return np.array([each["auc"][1] if metric == "auc" else each["acc"] for each in samples])


def format_table(rows: Sequence[Row]) -> str:
    """Markdown, like lm-eval's own table."""
    metrics = [metric for metric in _HEADINGS if any(metric in row.figures for row in rows)]
    lines = [["task", "variant", "n", *(_HEADINGS[metric] for metric in metrics)]]
    lines += [[row.task, row.variant, str(row.documents), *(_cell(row, metric) for metric in metrics)] for row in rows]
    if any(row.p_values for row in rows):
        marks = f"* differs from {_BASELINE} in a paired test (p < {_LEVEL}, Holm-corrected over the variants)."
    else:
        marks = f"No paired test: it needs {_BASELINE}, another variant and {_MIN_DOCUMENTS_PER_LABEL} of each label."
    reading = "An AUC of 0.5 is chance, where a small decline means nothing. ± is one standard error."
    return "\n".join([text_table(lines, markdown=True), "", marks, reading])


def _cell(row: Row, metric: str) -> str:
    value, stderr = row.figures.get(metric, UNDEFINED), row.figures.get(f"{metric}_stderr", UNDEFINED)
    if value == UNDEFINED:
        return UNDEFINED
    text = format(value, "+.3f" if metric == "decline" else ".3f")
    if stderr != UNDEFINED:
        text += f" ± {stderr:.3f}"
    return f"{text} *" if row.p_values.get(metric, 1.0) < _LEVEL else text
