"""What `msft fix` did, as a page and as text for a terminal."""

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS
from msft_trainer.experiment.fix import Fix, Suspect
from msft_trainer.report.check import VERDICTS, page_context, wrapped
from msft_trainer.report.page import render, terminal_text
from msft_trainer.report.scores import number
from msft_trainer.targets import Regression
from msft_trainer.text.table import text_table

_SPLITS = {
    "held_out": "held-out rows",
    "built_anti": "the same, with the cues reversed",
    "test": "your test file",
    "anti": "your anti-test file",
}
METHODS_IN_WORDS = {
    "erase": "took these words out of the training text",
    "scatter": "put these words into training rows of every label",
    "swap": "exchanged these sentences between training rows",
    "restyle": "moved this style's words between training rows",
    "prior": "gave the model no credit for what this alone tells about the label",
}
_UNCLEAR_PRINTED = 3


def fix_page(fix: Fix) -> str:
    return render(
        "fix.html",
        **page_context(fix),
        fix=fix,
        headline=headline(fix),
        rule=rule(fix),
        table=figures_table(fix),
        done=done,
        why_left=why_left,
    )


def fix_text(fix: Fix) -> str:
    lines = [headline(fix)]
    for suspect in (*fix.treated, *fix.tried):
        lines += ["", suspect.title, *wrapped(done(suspect), "   ")]
        for name, result in (("Plain", suspect.before), ("Treated", suspect.after)):
            assert result is not None
            lines += wrapped(f"{name} model ({VERDICTS[result.verdict]}): {result.finding}", "   ")
    lines += ["", *text_table(figures_table(fix)).splitlines()]
    if open_ := [each for each in fix.left if each.verdict != "signal"][:_UNCLEAR_PRINTED]:
        lines += ["", "Left for you to judge. To treat one, run the command again with its flag:"]
        lines += [f"   --findings {each.finding}  {each.title}" for each in open_]
    return terminal_text([*lines, *(line for note in fix.notes for line in ["", *wrapped(note)])])


def headline(fix: Fix) -> str:
    if fix.tried:
        return "The treatment did not give a better model, so the plain one is kept, with whatever it leans on."
    if not fix.treated:
        return "Nothing was treated, so the model is a plain one. It may lean on something that the audit left open."
    still = sum(each.after is not None and each.after.verdict == LEANS for each in fix.treated)
    count, which = (
        ("1 shortcut was", "it")
        if len(fix.treated) == 1
        else (f"{len(fix.treated)} shortcuts were", f"{still} of them")
    )
    return f"{count} treated, and that gave a better model." + f" It still leans on {which} in part." * bool(still)


def rule(fix: Fix) -> str:
    figure = "mean error" if fix.target == Regression.kind else "macro-F1"
    if not any(key.startswith("built_anti") for key in fix.figures["plain"]):
        return "No edit can reverse these cues, so the better model is the one that does better in the held-out groups."
    return (
        f"Each model is scored by its {figure} on the held-out rows, as written and with the cues reversed, and the "
        "worse of the two decides. A model that does no better than always giving one answer never wins. Neither model "
        "was trained on those rows, and no test file has a say."
    )


def figures_table(fix: Fix) -> list[list[str]]:
    is_value = fix.target == Regression.kind
    shown = {"mae": "mean error"} if is_value else {"accuracy": "accuracy", "macro_f1": "macro-F1"}
    columns = [(model, key) for key in shown for model in fix.figures]
    return [
        ["" if is_value else "%", *(f"{model} {shown[key]}" for model, key in columns)],
        *(
            [title, *(number(fix.figures[model][f"{split}_{key}"], is_share=not is_value) for model, key in columns)]
            for split, title in _SPLITS.items()
            if f"{split}_{next(iter(shown))}" in fix.figures["plain"]
        ),
    ]


def done(suspect: Suspect) -> str:
    steps = [f"{name} {METHODS_IN_WORDS.get(name, 'was applied')}" for name in suspect.method.split("+")]
    return f"The method {', and '.join(steps)}."


def why_left(suspect: Suspect) -> str:
    if suspect.verdict == "signal":
        return "Its words mean what the label says, so it looks like a real signal."
    seen = f" The plain model: {suspect.before.finding}" if suspect.before else ""
    if suspect.verdict == "unclear":
        return f"The audit cannot tell whether it is a shortcut.{seen}"
    is_cleared = suspect.before is not None and suspect.before.verdict == DOES_NOT_LEAN
    reason = "the plain model does not lean on it" if is_cleared else "you asked to leave it"
    return f"It looks like a shortcut, but {reason}.{seen}"
