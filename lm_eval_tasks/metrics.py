"""The metrics as lm-eval wants them: a value per document, and an aggregation over the values of all processes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lm_eval_tasks import estimates
from lm_eval_tasks.documents import Document
from lm_eval_tasks.estimates import Estimate

# lm-eval's own word for a figure that it cannot give. NaN would make the results file invalid JSON.
UNDEFINED = "N/A"


@dataclass(frozen=True)
class Outcome:
    document: Document
    credit: float
    margin: float | None = None
    unparsed: bool = False


@dataclass(frozen=True)
class Metric:
    of_document: Callable[[Outcome], Any]
    estimate: Callable[[list[Any]], Estimate]
    higher_is_better: bool | None


class Metrics:
    """Each metric is followed by a `<name>_stderr` twin, which is how a task fills lm-eval's error column."""

    def __init__(self, slices: Sequence[str], generates: bool, labels: int) -> None:
        self._metrics = {
            "acc": _accuracy(lambda document: True),
            "acc_favoured": _accuracy(lambda document: document["favoured"]),
            "acc_other": _accuracy(lambda document: not document["favoured"]),
            **{f"acc_{name}": _accuracy(partial(_is_in_slice, name)) for name in slices},
            # A decline is best at zero, so it has no direction.
            "decline": _by_label("credit", estimates.decline, None),
        }
        if generates:
            self._metrics["unparsed"] = Metric(lambda outcome: float(outcome.unparsed), _mean_of_present, False)
        else:
            self._metrics["auc"] = _by_label("margin", estimates.auc, True)
        if not generates and labels == 2:
            self._metrics["calibrated_acc"] = _by_label("margin", estimates.calibrated_accuracy, True)
            self._metrics["calibrated_decline"] = _by_label("margin", estimates.calibrated_decline, None)

    def of_document(self, outcome: Outcome) -> dict[str, Any]:
        return {
            name + suffix: metric.of_document(outcome)
            for name, metric in self._metrics.items()
            for suffix in ("", "_stderr")
        }

    def aggregations(self) -> dict[str, Callable[[list[Any]], float | str]]:
        return {
            name + suffix: partial(_aggregate, metric, part)
            for name, metric in self._metrics.items()
            for suffix, part in (("", "value"), ("_stderr", "stderr"))
        }

    def higher_is_better(self) -> dict[str, bool | None]:
        return {name: metric.higher_is_better for name, metric in self._metrics.items()}


def _aggregate(metric: Metric, part: str, values: list[Any]) -> float | str:
    figure = getattr(metric.estimate(values), part)
    return UNDEFINED if math.isnan(figure) else figure


def _is_in_slice(name: str, document: Document) -> bool:
    return document["slice"] == name


def _accuracy(includes: Callable[[Document], bool]) -> Metric:
    # Other documents give None rather than no value: processes with different keys crash when they gather.
    return Metric(lambda outcome: outcome.credit if includes(outcome.document) else None, _mean_of_present, True)


def _mean_of_present(values: list[float | None]) -> Estimate:
    return estimates.mean(np.array([value for value in values if value is not None]))


def _by_label(
    field: str, estimate: Callable[[np.ndarray, np.ndarray], Estimate], higher_is_better: bool | None
) -> Metric:
    return Metric(
        lambda outcome: (outcome.document["favoured"], getattr(outcome, field)),
        lambda pairs: estimate(*map(np.array, zip(*pairs, strict=True))),
        higher_is_better,
    )
