"""The page on which a person labels a sheet's rows. It is one file, and saves a sheet of its own."""

from collections.abc import Sequence

from msft_trainer.data.production import CANNOT_TELL
from msft_trainer.labelling.questions import Questions
from msft_trainer.labelling.sheets import ID_COLUMN
from msft_trainer.labelling.task import digest_of
from msft_trainer.report.page import render
from msft_trainer.targets import MultiLabel, Regression


def labelling_page(questions: Questions, new_labels: Sequence[str] = ()) -> str:
    """Returns the page. `new_labels` are those that the command has named so far."""
    form = questions.form
    is_number = form.problem_type == Regression.kind
    has_a_column_each = len(form.columns) > 1
    labels = form.columns if has_a_column_each else form.names
    sheet = {
        "stem": questions.sheet.stem,
        "key": digest_of(*(row.id for row in questions.rows)),
        "idColumn": ID_COLUMN,
        "textColumns": questions.text_columns,
        "labelColumns": form.columns,
        "delimiter": form.delimiter,
        "cannotTell": CANNOT_TELL,
        "isNumber": is_number,
        "takesSeveral": form.problem_type == MultiLabel.kind,
        "takesNewLabels": not is_number and not has_a_column_each,
        "labels": [] if is_number else labels,
        "namedNewLabels": [str(name) for name in new_labels],
        "rows": [
            {"id": row.id, "texts": row.texts, "others": list(row.other_cells.items()), "isAnswered": row.is_answered}
            for row in questions.rows
        ],
    }
    return render("to_label.html", sheet=sheet, examples=questions.examples, folder=str(questions.sheet.parent))
