"""The audit, the check, the built anti-test and the trainer act on the same rows, with the same edit."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
from auditing.conftest import WORDS, Reviews
from datasets import Dataset

from msft_trainer import MitigationTrainer, Plan, PlanConfig, PoeConfig, audit, check, fix
from msft_trainer.data.preferences import preferences_in
from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.methods import build_methods
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.shortcuts import KINDS
from msft_trainer.shortcuts.audit_file import read_findings
from msft_trainer.shortcuts.base import rows_of
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.targets import Preference, SingleLabel
from msft_trainer.tasks import Pairs
from msft_trainer.tasks.reversal import reverse_cues
from msft_trainer.tasks.rows import reversed_rows
from msft_trainer.treatment import treat


def pairs(reviews, with_cue, without):
    firsts = [reviews.words(8) for _ in reviews.cue]
    seconds = [(with_cue if cue else without)(first) for first, cue in zip(firsts, reviews.cue, strict=True)]
    return pd.DataFrame({"text1": firsts, "text2": seconds, "label": reviews.labels})


def on_topics(reviews, subject, tone):
    """Every row has sentences on two subjects, and some on a third."""

    def sentence(first, extra=""):
        return f"{reviews.words(5, WORDS[first : first + 12])} {extra}".strip() + "."

    def text(cue, label):
        own = sentence(140, tone[int(cue)]) if subject[int(cue)] else ""
        return f"{sentence(100, ['awful', 'superb'][label])} {sentence(120)} {own}".strip()

    return pd.DataFrame({"text": list(map(text, reviews.cue, reviews.labels)), "label": reviews.labels})


def filled(reviews, members):
    return lambda text: f"Posted from {reviews.rng.choice(members)}. {text}"


UNLABELLED = {"source": "answers", "for_prediction": True}
PLANTED = {
    "wording": lambda r: r.frame("honestly, {}".format),
    "mark": lambda r: r.frame("{} \N{FIRE}".format),
    "pattern": lambda r: r.frame(lambda text: f"[REF-{r.rng.integers(10**4, 10**5)}] {text}"),
    "category": lambda r: r.frame(filled(r, WORDS[100:110]), filled(r, WORDS[110:120])),
    "word_list": lambda r: r.frame(lambda text: f"{text[:9]} {r.rng.choice(word_list('identity').phrases)}{text[9:]}"),
    "style": lambda r: r.frame(*(lambda text, n=n: f"{r.words(8, WORDS[n : n + 40])} {text}" for n in (100, 140))),
    "topic": lambda r: on_topics(r, (False, True), ("", "")),
    "topic_content": lambda r: on_topics(r, (True, True), ("sour", "sweet")),
    "length": lambda r: r.frame(lambda text: f"{r.words(6)} {text}"),
    "capitals": lambda r: r.frame(str.title, str.capitalize),
    "habit": lambda r: r.frame("{} ".format),
    "column": lambda r: r.frame(source=np.where(r.cue, "web", "app")),
    "overlap": lambda r: pairs(r, lambda first: " ".join(first.split()[:4]), lambda _: r.words(4)),
    "negation": lambda r: pairs(
        r, lambda _: f"{r.words(3)} {r.rng.choice(['no', 'not', 'never'])}", lambda _: r.words(4)
    ),
    "one_side": lambda r: pairs(r, lambda _: r.words(2, WORDS[100:150]), lambda _: r.words(2, WORDS[150:200])),
}


def test_every_kind_that_an_audit_proposes_is_planted():
    assert {*PLANTED, "filler", "markdown", "line_breaks"} == KINDS.keys()


@pytest.fixture(params=PLANTED)
def found(request, tmp_path, monkeypatch):
    """The rows, the finding, and its shortcut as the saved audit gives it."""
    monkeypatch.setattr("msft_trainer.auditing.selector.KINDS", {request.param: KINDS[request.param]})
    frame = PLANTED[request.param](Reviews(seed=len(request.param)))
    result = audit(frame)
    result.save(tmp_path)
    finding = next(each for each in result.findings if not {"superb", "awful"} & {*each.words} or "topic" in each.kind)
    stored = read_findings(tmp_path / "audit.json")[finding.number - 1].shortcut
    assert stored == finding.shortcut
    return as_table(frame, ReadOptions(label_column_name="label"), source="rows"), finding, stored


def test_every_figure_of_a_finding_counts_the_rows_that_hold_its_shortcut(found):
    table, finding, shortcut = found
    holders, labels = shortcut.holders(table), table.frame["label"]
    assert 0 < finding.rows == holders.sum() == round(finding.share * 400)
    assert finding.labels_with == {name: (labels[holders] == name).sum() for name in "01"}
    assert {group.name: group.rows for group in finding.groups} == pd.Series(
        shortcut.groups(table)
    ).value_counts().to_dict()
    checked = check(lambda texts: [0] * len(texts), table.frame, shortcuts=shortcut, label_column_name="label").results[
        0
    ]
    assert checked.groups.rows_with == finding.rows


def test_the_trainer_groups_or_edits_those_very_rows(found, tmp_path):
    table, finding, shortcut = found
    treatment, rows = treat([shortcut]), rows_of(table)
    if treatment.groups and shortcut.reads_text:
        columns = table.frame[table.text_columns].to_dict("list")
        data = Dataset.from_dict({**columns, "label": [0, 1] * 200, **tiny.tokenizer()(*table.texts)})
        options = {"method": treatment.configs, "plan": PlanConfig(shortcuts=treatment.groups)}
        tiny.trained(MitigationTrainer, tmp_path, data=data, args={"max_steps": 1}, **options).save_model()
        plan = Plan.load(tmp_path)
        sizes = dict(zip(plan.cluster_names, plan.counts.sum(axis=1), strict=True))
        assert sizes == {group.name: group.rows for group in finding.groups}
        assert plan.assign(data).tolist() == plan.clusters.tolist()
    elif shortcut.is_erased:
        (method,) = build_methods(treatment.configs)
        edit = method.text_edit(TrainingTexts(list(map(list, rows)), tiny.tokenizer(), 0, None))
        erased = [edit(text, number, 0) for number, (text,) in enumerate(rows)]
        assert erased == [shortcut.erased(text) for (text,) in rows]
        assert all(new != old for new, (old,), held in zip(erased, rows, shortcut.holders(table), strict=True) if held)
        assert not any(map(shortcut.found_in, erased))
    else:
        assert [*treatment.groups, *getattr(treatment.configs[0], "shortcuts", [])] == [shortcut]


def test_the_anti_test_is_made_of_the_checks_own_edits(found):
    table, _, shortcut = found
    target, unedited = SingleLabel(["0", "1"]), rows_of(table)
    edits = [edit for edit in shortcut.edits(table, target.encode(table)) if edit.name in ("add", "remove", "swap")]
    edited = reversed_rows(shortcut, table, target, np.array([*shortcut.leaning.values()]), range(40), seed=0)
    assert bool(edited) == bool(edits)
    for row, after in enumerate(edited or []):
        changes = [edit.change(row, np.random.default_rng([0, row])) for edit in edits]
        assert after in [unedited[row], *(change.after for change in changes if change)]


def as_preferences(frame):
    """Each row of label 1 is chosen over one of label 0."""
    chosen, rejected = (frame["text"][frame["label"] == label] for label in (1, 0))
    rows = enumerate(zip(chosen, rejected, strict=False))
    return [{"prompt": f"Question {n}?", "chosen": one, "rejected": other} for n, (one, other) in rows]


# The others need two texts a row, or another column.
@pytest.mark.parametrize("kind", sorted(PLANTED.keys() - {"column", "overlap", "negation", "one_side"}))
def test_among_pairs_the_audit_the_check_and_the_anti_test_act_on_the_same_answers(kind, monkeypatch):
    monkeypatch.setattr("msft_trainer.auditing.selector.KINDS", {kind: KINDS[kind]})
    # A word that opens the answers would be found as a stock opener.
    planted = PLANTED | {"wording": lambda r: r.frame(lambda text: text.replace(" ", " honestly ", 1))}
    rows = as_preferences(planted[kind](Reviews(seed=len(kind))))
    task = Pairs(preferences_in(rows, ReadOptions(), "pairs"))
    findings = [each for each in audit(rows).findings if each.shortcut.kind == kind]
    finding = next(each for each in findings if not {"superb", "awful"} & {*each.words} or "topic" in kind)
    shortcut = finding.shortcut
    assert finding.treatment.method == "poe"
    assert treat([shortcut], target=Preference()).configs == [PoeConfig(shortcuts=[shortcut])]

    def reward(responses):
        table = as_table(pd.DataFrame({"text": [text for _, text in responses]}), ReadOptions(), **UNLABELLED)
        if shortcut.is_content:
            return ["sweet" in text for text in table.texts[0]]
        return shortcut.amounts(table)

    result = check(reward, rows, shortcuts=shortcut).results[0]
    assert result.verdict == "leans"
    if shortcut.is_content:
        return
    has_more, has_less = task.cue_groups(shortcut)
    assert finding.labels_with == {"chosen": has_more.sum(), "rejected": has_less.sum()}
    assert (result.groups.rows_with, result.groups.rows_without) == (has_more.sum(), has_less.sum())
    edited, _ = reverse_cues(task, [shortcut], task, seed=0)
    assert task.leaning(shortcut)[0] * edited.leaning(shortcut)[0] < 0


def test_the_kind_in_the_docs_works_in_audit_check_and_fix(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/how-to/write-a-shortcut.md").read_text()
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len(code.splitlines()) < 30
    monkeypatch.setitem(KINDS, "hashtag", None)
    del KINDS["hashtag"]
    exec(code, {"__name__": __name__})
    rows = tiny.planted("{} #beer".format)
    first = audit(rows).findings[0]
    assert (first.kind, first.verdict, first.rows) == ("hashtag", "shortcut", rows["text"].str.contains("#").sum())
    assert check(lambda texts: ["good" if "#" in each else "bad" for each in texts], rows, shortcuts=first).leans
    tagged = [{"prompt": f"Q{n}", "chosen": f"Yes #no{n} it is.", "rejected": f"Yes no{n} it is."} for n in range(100)]
    first = audit(tagged).findings[0]
    assert (first.kind, first.verdict, first.labels_with) == ("hashtag", "shortcut", {"chosen": 100, "rejected": 0})
    assert check(lambda responses: [text.count("#") for _, text in responses], tagged, shortcuts=first).leans
    result = fix(rows, output_dir=tmp_path / "fixed", **tiny.fix_flags(tmp_path))
    assert (result.outcome, result.method, result.treated[0].kind) == ("unproven", "erase", "hashtag")
