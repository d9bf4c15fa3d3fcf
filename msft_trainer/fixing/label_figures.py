"""How the plain model and the treated one do on each label, and what their scores are worth."""

from dataclasses import replace
from itertools import pairwise
from math import hypot

import numpy as np
from sklearn.metrics import precision_recall_curve

from msft_trainer.evaluation.estimator import LEVEL, mean_of
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.evaluation.metrics import Metric, Precision, Recall
from msft_trainer.evaluation.scoring import LabelledRows, gain, gain_on_fresh_rows, score
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.candidates import Judged
from msft_trainer.fixing.results import Band, Curve, FloorResult, LabelFigures, ProductionFigures

_MOST_LABELS, _MOST_CURVES, _MOST_POINTS = 100, 3, 200
_FEWEST_ROWS_OF_A_CURVE = 5
_BAND_EDGES = (0.0, 0.6, 0.8, 0.95, 1.0)
_MOST_ANSWERS_APART = 3
"""With more labels, a band has too few rows to be split by the answer."""


class TwoModels:
    """Two models on the labelled rows that stand for production. Every figure is weighted to stand for the traffic."""

    def __init__(
        self, aim: Aim, rows: LabelledRows, plain: Judged, treated: Judged, fresh_weights: np.ndarray | None = None
    ) -> None:
        """`fresh_weights` are for a round of proof. They are 0 for a row that the treated model has trained on."""
        self._aim = aim
        self._rows = rows
        self._judged = {"plain": plain, "treated": treated}
        self._answers = {name: aim.answers(each.outputs) for name, each in self._judged.items()}
        self._is_proof = fresh_weights is not None
        self._fresh = rows.weights if fresh_weights is None else fresh_weights

    def fill(self, figures: ProductionFigures, *, is_favoured: bool = True) -> None:
        """Sets the figures that concern labels. The least figures are measured for the model that is favoured."""
        if self._aim.target.is_continuous:
            return
        commonest = np.argsort(-self._rows.labels.sum(axis=0), kind="stable")[:_MOST_LABELS].tolist()
        by_column = {column: self._of_label(column) for column in sorted({*commonest, *self._floored_columns})}
        figures.by_label = list(by_column.values())
        figures.floors = self._floors("treated" if is_favoured else "plain")
        figures.curves = [self._curve(column, model) for column in self._to_plot(by_column) for model in self._judged]
        figures.bands = [band for model in self._judged for band in self._bands(model)]

    @property
    def _floored_columns(self) -> list[int]:
        return [floor.metric.column for floor in self._aim.floors]

    def _of_label(self, column: int) -> LabelFigures:
        rows = self._rows
        recall, recall_gain = self._compared(Recall(column))
        precision, precision_gain = self._compared(Precision(column))
        old, new = (each[:, column] for each in self._answers.values())
        answered = float(np.average(old, weights=rows.weights))
        change = self._fresh @ (new - old) / rows.weights.sum()
        return LabelFigures(
            label=self._aim.target.names[column],
            rows=int(rows.labels[:, column].sum()),
            share=float(np.average(rows.labels[:, column], weights=rows.weights)),
            recall={name: found.mean if found else None for name, found in recall.items()},
            precision={name: found.mean if found else None for name, found in precision.items()},
            answered={"plain": answered, "treated": _as_share(answered + change)},
            recall_gain=recall_gain,
            precision_gain=precision_gain,
            fresh_rows=self._fresh_rows_of(column) if self._is_proof else None,
        )

    def _fresh_rows_of(self, column: int) -> int:
        return int(self._rows.labels[self._fresh > 0, column].sum())

    def _floors(self, model: str) -> list[FloorResult]:
        results = []
        for floor in self._aim.floors:
            found = self._compared(floor.metric)[0][model]
            is_shown = found is not None and found.low >= floor.least
            label = self._aim.target.names[floor.metric.column]
            results.append(FloorResult(label, floor.metric.name, floor.least, found, is_shown, model))
        return results

    def _compared(self, metric: Metric) -> tuple[dict[str, Interval | None], Interval | None]:
        """Returns each model's figure, and the gain.

        In a round of proof, the treated model's figure is the plain one's plus the gain that the fresh rows show.
        """
        rows = self._rows
        old, new = self._answers.values()
        before = _score(metric, rows, old)
        if not self._is_proof:
            after = _score(metric, rows, new)
            return {"plain": before, "treated": after}, gain(metric, rows, old, new) if before and after else None

        is_fresh = self._fresh > 0
        clusters = None if rows.clusters is None else rows.clusters[is_fresh]
        after = _score(metric, LabelledRows(rows.labels[is_fresh], self._fresh[is_fresh], clusters), new[is_fresh])
        old_parts, new_parts = (metric.parts(rows.labels, each) for each in (old, new))
        sums = rows.weights @ old_parts + self._fresh @ (new_parts - old_parts)
        if before is None or after is None or np.isnan(metric.of_sums(sums)):
            return {"plain": before, "treated": after}, None

        found = gain_on_fresh_rows(metric, rows, old, new, self._fresh, LEVEL)
        mean = _as_share(before.mean + found.mean)
        low = mean - hypot(before.mean - before.low, found.mean - found.low)
        high = mean + hypot(before.high - before.mean, found.high - found.mean)
        after = Interval(mean, _as_share(low), _as_share(high), found.rows)
        if found.high - found.low < 1e-9:  # No fresh row shows a change, which does not prove that there is none.
            return {"plain": before, "treated": after}, None
        change = mean - before.mean
        ends = np.clip([min(found.low, change), max(found.high, change)], -1, 1).tolist()
        return {"plain": before, "treated": after}, replace(found, mean=change, low=ends[0], high=ends[1])

    def _to_plot(self, by_column: dict[int, LabelFigures]) -> list[int]:
        """Returns the labels with a least figure, those that got worse, and then the rarest that have enough rows."""
        worse = [column for column, each in by_column.items() if each.clearly_worse]
        wanted = [column for column in (*self._floored_columns, *worse) if self._fresh_rows_of(column)]
        rarest = sorted(by_column, key=lambda column: by_column[column].share)
        if self._aim.target.is_exclusive and len(rarest) == 2:
            rarest = rarest[:1]  # The other label's curve tells the same story.
        rarest = [column for column in rarest if self._fresh_rows_of(column) >= _FEWEST_ROWS_OF_A_CURVE]
        return list(dict.fromkeys([*wanted, *rarest]))[: max(_MOST_CURVES, len(self._floored_columns))]

    def _curve(self, column: int, model: str) -> Curve:
        labels, answers = self._rows.labels, self._answers[model]
        scores = self._judged[model].scores[:, column]
        precisions, recalls, _ = precision_recall_curve(labels[:, column], scores, sample_weight=self._fresh)
        # Its last point stands for no threshold.
        points = np.unique(np.linspace(0, len(recalls) - 2, _MOST_POINTS).round().astype(int))[::-1]
        recall, precision = (kind(column).of(labels, answers, self._fresh) for kind in (Recall, Precision))
        return Curve(
            label=self._aim.target.names[column],
            model=model,
            rows=self._fresh_rows_of(column),
            recalls=recalls[points].round(4).tolist(),
            precisions=precisions[points].round(4).tolist(),
            operating_point=None if np.isnan(precision) else (recall, precision),
        )

    def _bands(self, model: str) -> list[Band]:
        """Each label that a model gives to a row is one answer, which has a score and is right or wrong."""
        rows, names = self._rows, self._aim.target.names
        places, columns = np.nonzero(self._answers[model] * (self._fresh > 0)[:, None])
        band_of = np.digitize(self._judged[model].outputs[places, columns], _BAND_EDGES[1:-1])
        is_right = rows.labels[places, columns].astype(float)
        clusters = places if rows.clusters is None else rows.clusters[places]
        groups: dict[str | None, np.ndarray] = {None: np.ones(len(places), dtype=bool)}
        if len(names) <= _MOST_ANSWERS_APART:
            groups = {name: columns == column for column, name in enumerate(names)}

        bands = []
        for answer, is_member in groups.items():
            for number, (low, high) in enumerate(pairwise(_BAND_EDGES)):
                own = is_member & (band_of == number)
                if own.any():
                    right = mean_of(is_right[own], weights=self._fresh[places[own]], clusters=clusters[own])
                    bands.append(Band(model, answer, low, high, right))
        return bands


def _score(metric: Metric, rows: LabelledRows, answers: np.ndarray) -> Interval | None:
    if np.isnan(metric.of(rows.labels, answers, rows.weights)):
        return None
    return score(metric, rows, answers)


def _as_share(value: float) -> float:
    return float(np.clip(value, 0, 1))
