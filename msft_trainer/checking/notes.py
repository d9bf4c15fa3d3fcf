"""What a report says of a check as a whole."""

from msft_trainer.checking.baseline import Baseline


def check_notes(baseline: Baseline, noise: float, *, were_cues_named: bool, has_quick_list: bool) -> list[str]:
    """Returns the notes on the model, on the rows, and on what was left untested."""
    notes = baseline.model.notes(baseline.unedited())
    if baseline.unanswered:
        notes.append(
            f"The model gave no answer for {baseline.unanswered:.1%} of the rows. They are left out of every figure."
        )
    if noise:
        notes.append(f"Asked a second time, the model changes {noise:.1%} of its answers. That is not held against it.")
    if not baseline.sample.task.is_labelled.any():
        notes.append(
            "The rows have no labels, so only the edits were tested. --label_column_name names a label column."
        )
    if not were_cues_named:
        notes.append(
            "Only a few common cues were tested, and the model may lean on others. Run `msft audit` on its training "
            "data to find the cues there."
        )
    if has_quick_list:
        notes.append(
            "This was a quick look, which cannot clear a list, as it tries each word at few places. With "
            "--word_lists or --max_predictions, every word is tried at every place."
        )
    return notes
