"""The fix of a reward model, as a page and as text for a terminal."""

from dataclasses import dataclass

from msft_trainer.fixing.outcome import LITTLE_LOSS
from msft_trainer.fixing.results import (
    AGAINST,
    BETTER,
    BOTH,
    HELD_OUT,
    NOTHING_TREATED,
    PRODUCTION,
    REVERSED,
    SEEN,
    UNPROVEN,
    WITH,
    FixSummary,
)
from msft_trainer.report.check import VERDICTS as CHECK_VERDICTS
from msft_trainer.report.page import render, terminal_text, wrapped
from msft_trainer.report.scores import number
from msft_trainer.text.table import text_table

_SETS = {
    PRODUCTION: "production pairs",
    HELD_OUT: "held-out pairs",
    SEEN: "training pairs that your model may know",
    WITH: "  where the cues favour the chosen answer",
    AGAINST: "  where they favour the rejected one",
    BOTH: "  the mean of those two",
    REVERSED: "the same pairs, edited so the cues mislead",
    "test": "your test file",
    "anti": "your anti-test file",
}
_HEADLINES = {
    BETTER: "The treated reward model is better on your production pairs.",
    UNPROVEN: "You get the treated reward model, but it is not proved to be better where you use it.",
    NOTHING_TREATED: "Nothing was treated, so you get the plain reward model. It may still lean on a cue.",
}
_NO_GAIN = "The treatment gave no clear gain, so you get the plain reward model. It may still lean on a cue."


@dataclass
class Section:
    title: str
    sentences: list[str]


@dataclass
class Report:
    headline: str
    opening: list[str]
    table: list[list[str]]
    sections: list[Section]
    closing: list[str]

    def page(self) -> str:
        return render("preferences.html", report=self)

    def summary(self) -> str:
        """For a notebook."""
        return render("preferences_summary.html", report=self)

    def text(self) -> str:
        lines = [line for each in (self.headline, *self.opening) for line in [*wrapped(each), ""]]
        lines += [*text_table(self.table).splitlines(), ""] if self.table else []
        for section in self.sections:
            lines.append(section.title)
            lines += [line for each in section.sentences for line in wrapped(each, "   ")]
            lines.append("")
        return terminal_text([*lines, *(line for each in self.closing for line in [*wrapped(each), ""])][:-1])


def fix_report(fix: FixSummary) -> Report:
    sections = [
        Section(
            each.title,
            [
                f"{name} model ({CHECK_VERDICTS[result.verdict]}): {result.finding}"
                for name, result in (("Plain", each.before), ("Treated", each.after))
                if result
            ],
        )
        for each in (*fix.treated, *fix.tried)
    ]
    if fix.left:
        left = [f"--findings {each.finding}  {each.title}" for each in fix.left]
        sections.append(
            Section("These cues were not treated. If one is a shortcut, run the command again with its flag.", left)
        )
    closing = [
        *fix.notes,
        *([_rule(fix)] if fix.differences else []),
        *_next_step(fix),
        f"The {fix.kept} model is in {fix.model_dir}",
    ]
    return Report(_HEADLINES.get(fix.outcome, _NO_GAIN), _what_was_given_up(fix), _figures(fix), sections, closing)


def _what_was_given_up(fix: FixSummary) -> list[str]:
    ordinary = fix.differences.get(HELD_OUT) or fix.differences.get(SEEN)
    if ordinary is None or ordinary.gain.mean >= 0:
        return []
    strength = " For a milder correction, add --method_options poe.tau=0.5." * ("poe" in (fix.tried_method or ""))
    return [
        f"The treated model gives up {number(-ordinary.gain.mean, is_share=True)} points on ordinary pairs like the "
        f"training ones. They share the cues, and a fuller answer is often rightly preferred.{strength}"
    ]


def _figures(fix: FixSummary) -> list[list[str]]:
    if not fix.differences:
        plain = fix.figures["plain"]
        lines = [
            [title, number(plain[key], is_share=True)]
            for name, title in _SETS.items()
            if (key := f"{name}_accuracy") in plain
        ]
        return [["accuracy in %", "plain"], *lines]
    lines = [["accuracy in %", "pairs", "plain", "treated", "gain (95% interval)"]]
    for name, title in _SETS.items():
        if each := fix.differences.get(name):
            gain = "{} ({} to {})".format(
                *(number(value, is_share=True, sign="+") for value in (each.gain.mean, each.gain.low, each.gain.high))
            )
            lines.append(
                [
                    title,
                    f"{each.gain.rows:,}",
                    *(number(value, is_share=True) for value in (each.plain, each.treated)),
                    gain,
                ]
            )
    return lines


def _rule(fix: FixSummary) -> str:
    """`outcome_of`, and what `PreferenceFixer` adds to it, in words."""
    little = f"{100 * LITTLE_LOSS:g} points"
    against = "its gain on the edited pairs is beyond chance, and larger than its loss on the ordinary ones"
    rule = f"The treated model is kept, as unproven, if {against}."
    if PRODUCTION in fix.differences:
        rule = (
            "The treated model counts as better if the whole interval of its gain in production is above zero. If not, "
            f"it is kept, as unproven, when it gains in production and loses at most {little} on the ordinary pairs. "
            f"It is also kept when it loses at most {little} in production and {against}."
        )
    return f"{rule} To be kept as unproven, its mean of the two groups must be above 50%, and fall by at most {little}."


def _next_step(fix: FixSummary) -> list[str]:
    if PRODUCTION not in fix.rows:
        return [
            "Only pairs from where the model is used, judged as you want it to judge, can prove a gain. "
            "Give them with --production_file."
        ]
    needed = fix.labels_to_settle
    return [f"If the gain is real, about {needed:,} production pairs would probably prove it."] if needed else []
