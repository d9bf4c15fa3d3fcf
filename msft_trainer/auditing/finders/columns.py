"""Other columns, such as a source or a date. The model never sees them, but the text often betrays them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.finders.measures import Measure, measured_cue
from msft_trainer.shortcuts.column import RARE_VALUES, Column, as_numbers, cell_texts
from msft_trainer.stats.contingency import crosstab, most_telling_group, p_values

_MAX_VALUES = 200
_MIN_VALUE_ROWS = 5
_MAX_NUMBERS_AS_VALUES = 20


def find(evidence: Evidence) -> Iterator[Cue]:
    frame = evidence.table.frame
    others = frame.loc[:, ~frame.columns.isin([*evidence.table.text_columns, *evidence.table.label_columns])]
    for name, column in others.items():
        if not column.map(pd.api.types.is_scalar).all():
            continue
        values = cell_texts(column)
        if measure := _as_measure(values):
            shortcut = Column(name=str(name))
            yield from measured_cue(evidence, "column", f"The column {name}", measure, others.shape[1], shortcut)
        else:
            yield from _categorical(evidence, str(name), values.replace("", "(missing)"), others.shape[1])


def _as_measure(values: pd.Series) -> dict[str, Measure] | None:
    if values[values != ""].nunique() <= _MAX_NUMBERS_AS_VALUES or (read := as_numbers(values)) is None:
        return None
    numbers, are_dates = read
    return {"in years": Measure(numbers, ".2f")} if are_dates else {"in value": Measure(numbers, ".10g")}


def _categorical(evidence: Evidence, name: str, values: pd.Series, tests: int) -> Iterator[Cue]:
    counts = values.value_counts()
    names = counts.index[counts >= _MIN_VALUE_ROWS][:_MAX_VALUES].tolist()
    groups = values.map({value: number for number, value in enumerate(names)}).fillna(len(names)).to_numpy(np.intp)
    # One text from two sources is evidence about both.
    counted = evidence.counted | ~pd.DataFrame({"text": evidence.text_ids, "group": groups}).duplicated().to_numpy()
    table = crosstab(groups[counted], evidence.labels[counted])
    p_value = evidence.adjusted(float(p_values(table)), tests)
    restates_label = "label" in name.casefold() and (np.count_nonzero(table, axis=1) <= 1).all()
    if p_value >= FALSE_ALARM_RATE or restates_label:
        return
    has_rare = len(names) < len(counts)
    marked = most_telling_group(table)
    group_names = [*names, RARE_VALUES]
    yield Cue(
        kind="column",
        title=f"The column {name}: {group_names[marked][:80]}",
        words=[name, group_names[marked]],
        groups=groups,
        p_value=p_value,
        as_shortcut=lambda: Column(name=name, values=names, marked=group_names[marked]),
        group_names=group_names,
        marked=marked,
        column=None if has_rare else name,
    )
