"""The tables of docs/explanation/prompting-results.md."""

from typing import Any

import numpy as np

from benchmarks.common import Table, recorded
from lm_eval_tasks.estimates import credit, decline, even_offsets

_FIGURES = {
    "acc": "Accuracy",
    "decline": "Decline",
    "auc": "AUC",
    "calibrated_acc": "Calibrated accuracy",
    "calibrated_decline": "Calibrated decline",
}
_LABELLED, _DRAWS = 32, 200


def _cases() -> dict[str, dict[str, Any]]:
    return {"{}, {} shots".format(*case.upper().split("/")): each for case, each in recorded("fsli_models").items()}


def prompt_variants() -> Table:
    rows = [["Task", "Variant", *_FIGURES.values()]]
    for title, variants in _cases().items():
        for place, (name, each) in enumerate(variants.items()):
            cells = (
                f"{each['figures'][key]:{'+' * key.endswith('decline')}.2f}"
                + " \\*" * (each["p_values"].get(key, 1) < 0.05)
                for key in _FIGURES
            )
            rows.append(["" if place else title, f"`{name}`", *cells])
    return rows


def labelled_threshold() -> Table:
    rows = [["Task", "Accuracy", "Decline", "Its mean size"]]
    for title, variants in _cases().items():
        is_favoured = np.array(list(variants["manual"]["is_favoured"])) == "1"
        margins, rng, found = np.array(variants["manual"]["margins"].split(), float), np.random.default_rng(0), []
        for _ in range(_DRAWS):
            labelled, scored = np.split(rng.permutation(len(margins)), [_LABELLED])
            offsets = even_offsets(np.outer(margins[labelled], [0, 1]), is_favoured[labelled].astype(int))
            credits = credit(is_favoured[scored], margins[scored] - np.diff(offsets))
            found.append((credits.mean(), decline(is_favoured[scored], credits).value))
        accuracies, declines = np.transpose(found)
        rows.append([title, f"{accuracies.mean():.2f}", f"{declines.mean():+z.2f}", f"{np.abs(declines).mean():.2f}"])
    return rows


TABLES = {table.__name__: table for table in (prompt_variants, labelled_threshold)}
