"""What a fix's report says of single labels: their recall, precision and share of the traffic."""

from collections.abc import Mapping

from msft_trainer.fixing.results import Band, FixSummary, FloorResult, LabelFigures
from msft_trainer.report.page import percent
from msft_trainer.targets import MultiLabel

LEGEND = (
    "Recall is how many of a label's rows the model finds. Precision is how often it is right when it gives that label."
)
FEW_ROWS = 20
_LARGE_FALL, _FEWEST_ROWS_OF_A_FALL = 0.15, 5
_LABELS_SHOWN, _LABELS_NAMED = 8, 3
_LARGE_SHIFT_POINTS, _LARGE_SHIFT_FACTOR = 0.05, 1.5


def in_order(fix: FixSummary) -> list[LabelFigures]:
    """Returns the labels that got worse or may have, those with a least figure, and the rest, commonest first."""
    if fix.production is None:
        return []
    floored = {floor.label for floor in fix.production.floors}

    def rank(each: LabelFigures) -> tuple[bool, bool, bool, float]:
        return not each.clearly_worse, not _may_be_worse(each), each.label not in floored, -each.share

    return sorted(fix.production.by_label, key=rank)


def _may_be_worse(figures: LabelFigures) -> bool:
    """A rare label has too few rows to make even a large fall in its recall clear."""
    if figures.clearly_worse or figures.recall_gain is None:
        return False
    return figures.recall_gain.mean <= -_LARGE_FALL and judging_rows(figures) >= _FEWEST_ROWS_OF_A_FALL


def shown_count(fix: FixSummary) -> int:
    """Returns how many labels stand in plain view. One that got worse is never folded away."""
    return max(_LABELS_SHOWN, sum(bool(each.clearly_worse) for each in in_order(fix)))


def judging_rows(figures: LabelFigures) -> int:
    """Returns how many rows of a label judge the treated model."""
    return figures.rows if figures.fresh_rows is None else figures.fresh_rows


def unmet_floors(fix: FixSummary) -> list[FloorResult]:
    """Returns the least figures that the delivered model is not shown to reach."""
    floors = fix.production.floors if fix.production else []
    return [floor for floor in floors if not floor.is_shown or floor.model != fix.kept]


def before_and_after(figure: Mapping[str, float | None], between: str = " to ") -> str:
    return f"{percent(figure['plain'])}{between}{percent(figure['treated'])}"


def table(fix: FixSummary) -> list[list[str]]:
    """Returns the titles, and then a line for each label that is shown."""
    labels, count = in_order(fix), shown_count(fix)
    lines = [["plain to treated", "labelled rows", "recall", "precision", "share of the traffic"]]
    for each in labels[:count]:
        figures = [before_and_after(each.recall), before_and_after(each.precision), before_and_after(each.answered)]
        lines.append([each.label, f"{each.rows:,}", *figures])
    if len(labels) > count:
        lines.append([f"and {len(labels) - count:,} more", "", "", "", ""])
    return lines


def warnings(fix: FixSummary) -> list[str]:
    """Returns a warning for each label that got clearly worse, with the figure that it may have been traded for."""
    said = []
    for each in in_order(fix):
        if each.clearly_worse:
            recall, precision = before_and_after(each.recall), before_and_after(each.precision)
            meaning = "More of its rows are missed."
            if "recall" not in each.clearly_worse:
                meaning = "More of the rows that get it are false alarms."
            elif _has_two_answers(fix):
                (other,) = (name for name in fix.labels if name != each.label)
                meaning = f'More of its rows are wrongly given "{other}".'
            said.append(
                f'The treated model has a clearly lower {" and ".join(each.clearly_worse)} of "{each.label}": '
                f"recall goes from {recall}, and precision from {precision}. {meaning}"
            )
    return said


def remarks(fix: FixSummary) -> list[str]:
    """Returns what else one should know of the labels before deciding."""
    falls = [
        f'The recall of "{each.label}" falls from {before_and_after(each.recall)}, though that could be chance.'
        for each in filter(_may_be_worse, in_order(fix))
    ]
    return [*falls[:_LABELS_NAMED], *_floors(fix), *_shifts(fix), *_few_rows(fix)]


def _floors(fix: FixSummary) -> list[str]:
    said = []
    for floor in fix.production.floors if fix.production else []:
        aim = f'A {floor.figure} of {floor.least:.0%} for "{floor.label}"'
        if floor.found is None:
            said.append(f"{aim} cannot be shown, since no labelled row gives that figure.")
            continue
        found = f"{floor.found.mean:.0%} ({floor.found.low:.0%} to {floor.found.high:.0%})"
        verdict = "is not shown to be met"
        if floor.is_shown:
            verdict = "is met"
        elif floor.found.high < floor.least:
            verdict = "is missed"
        said.append(f"{aim} {verdict} by the {floor.model} model: the labelled rows put it at {found}.")
    return said


def _shifts(fix: FixSummary) -> list[str]:
    """Returns the flag rate of the rarer of two labels or, of more labels, those that changed most."""
    labels = in_order(fix)
    if labels and _has_two_answers(fix):
        shifted = [min(labels, key=lambda each: each.share)]
    else:
        shifted = sorted(filter(_has_shifted, labels), key=lambda each: -abs(_shift(each)))[:_LABELS_NAMED]
    said = []
    for each in shifted:
        moves = f"{'falls' if _shift(each) < 0 else 'rises'} from {before_and_after(each.answered)}"
        if percent(each.answered["plain"]) == percent(each.answered["treated"]):
            moves = f"stays at {percent(each.answered['plain'])}"
        said.append(
            f'With the treated model, the share of the traffic that is flagged as "{each.label}" {moves}, '
            f"and about {percent(each.share)} truly has that label."
        )
    return said


def _has_two_answers(fix: FixSummary) -> bool:
    return len(fix.labels) == 2 and fix.target != MultiLabel.kind


def _shift(figures: LabelFigures) -> float:
    return figures.answered["treated"] - figures.answered["plain"]


def _has_shifted(figures: LabelFigures) -> bool:
    low, high = sorted(figures.answered.values())
    return high - low >= _LARGE_SHIFT_POINTS and high >= _LARGE_SHIFT_FACTOR * low


def _few_rows(fix: FixSummary) -> list[str]:
    labels = in_order(fix)
    few = [each for each in labels if judging_rows(each) < FEW_ROWS]
    rows = "fresh rows" if fix.production and fix.production.is_proof else "labelled rows"
    if len(few) > _LABELS_NAMED:
        empty = sum(not judging_rows(each) for each in few)
        none = f" ({empty} with none)" if empty else ""
        return [
            f"{len(few)} of the {len(labels)} labels have fewer than {FEW_ROWS} {rows}{none}, "
            "so one of them could get much worse without showing it here."
        ]
    said = []
    for each in few:
        if count := judging_rows(each):
            said.append(f'The label "{each.label}" is on only {count} of the {rows}, so its figures are rough.')
        else:
            said.append(f'The label "{each.label}" is on none of the {rows}, so its recall is unknown.')
    return said


def band_lines(fix: FixSummary) -> list[tuple[str | None, str, dict[str, Band]]]:
    """Returns each answer and range of scores that occurs, with each model's band. The highest scores come first."""
    bands = fix.production.bands if fix.production else []
    lines: dict[tuple[str | None, str], dict[str, Band]] = {}
    for band in sorted(bands, key=lambda band: (band.answer or "", -band.low)):
        scores = f"{band.low:g} to {band.high:g}" if band.low else f"under {band.high:g}"
        lines.setdefault((band.answer, scores), {})[band.model] = band
    return [(answer, scores, by_model) for (answer, scores), by_model in lines.items()]
