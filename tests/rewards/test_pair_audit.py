import random
import shlex

import numpy as np
import pairs
import pandas as pd
import pytest

from msft_trainer import audit, cli
from msft_trainer.shortcuts import LineBreaks, Markdown
from msft_trainer.shortcuts.audit_file import read_findings
from msft_trainer.text.phrases import words_of

CUES = {
    "markdown": ("- **{}**", "markdown", "shortcut", "Markdown"),
    "line breaks": ("{}\n.", "line_breaks", "shortcut", "Line breaks"),
    "opener": ("Sure thing! {}", "pattern", "shortcut", 'The opener "Sure thing!"'),
    "closer": ("{} I hope this helps.", "pattern", "shortcut", 'The closer "I hope this"'),
    "refusal": ("I'm sorry, {}", "pattern", "unclear", "A refusal"),
}


def planted(shape="{}", agreement=0.8, count=200, seed=0):
    """Lengths vary far more than any cue adds."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        answers = [" ".join(f"w{rng.randrange(900)}" for _ in range(rng.randint(5, 300))) + "." for _ in range(2)]
        side = number >= agreement * count
        answers[side] = shape.format(answers[side])
        rows.append({"prompt": f"Question {number}", "chosen": answers[0], "rejected": answers[1]})
    return pd.DataFrame(rows)


def test_the_longer_answer_is_a_finding_of_kind_length():
    (found,) = audit(pairs.rows(200, longer=0.73)).findings[:1]
    assert (found.kind, found.verdict) == ("length", "shortcut")
    assert (found.labels_with, found.accuracy_alone) == ({"chosen": 146, "rejected": 54}, 0.73)
    assert {"longer", "73%"} <= {*found.title.split()}
    assert {"shorter", "80%"} <= {*audit(pairs.rows(200, longer=0.2)).findings[0].title.split()}


@pytest.mark.parametrize("cue", CUES)
def test_each_cue_is_named_first(cue):
    shape, kind, verdict, name = CUES[cue]
    found = audit(planted(shape)).findings[0]
    assert (found.kind, found.verdict, found.labels_with) == (kind, verdict, {"chosen": 160, "rejected": 40})
    assert (found.shortcut.title, found.rows, found.accuracy_alone) == (name, 200, 0.8)


def test_a_phrase_that_only_comes_with_a_stronger_cue_is_left_out():
    rows = pd.concat([planted("- Sure, {}", count=100), planted("- {}", count=300, seed=1)], ignore_index=True)
    assert [each.kind for each in audit(rows.assign(prompt=rows.index)).findings] == ["markdown"]


def test_a_source_is_found_in_a_pair_of_columns_and_a_rating_is_not():
    is_usual = np.arange(200) < 150
    rows = planted().assign(
        chosen_model=np.where(is_usual, "big", "small"),
        rejected_model=np.where(is_usual, "small", "big"),
        score_chosen=5,
        score_rejected=1,
    )
    (found,) = audit(rows).findings
    assert (found.kind, found.verdict, found.accuracy_alone) == ("column", "unclear", 0.75)


def test_pairs_without_a_cue_give_none_however_often_they_repeat():
    assert not any(audit(pd.concat([planted(count=40, seed=seed)] * 5)).findings for seed in range(4))


def test_the_page_keeps_text_as_text_and_its_command_reads_the_audit(tmp_path, capsys):
    rows = planted("- **<script>{}**")
    rows.to_json(tmp_path / "pairs.jsonl", orient="records", lines=True)
    cli.main(["audit", str(tmp_path / "pairs.jsonl"), "--output_dir", str(tmp_path / "audit")])
    page = (tmp_path / "audit/audit.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page
    command = shlex.split(next(line for line in capsys.readouterr().out.splitlines() if "msft train" in line))
    assert command[2:6] == ["--train_file", str(tmp_path / "pairs.jsonl"), "--method", "poe"]
    assert isinstance(read_findings(command[command.index("--shortcuts_file") + 1])[0].shortcut, Markdown)


@pytest.mark.parametrize("cue", [Markdown(), LineBreaks()], ids=str)
@pytest.mark.parametrize("text", ["One. Two is here. Three!", " Yes, it is. No.", "第一句。第二句。第三句。"])
def test_an_edit_of_layout_is_found_again_and_keeps_every_word(cue, text):
    def letters(each):
        return "".join(filter(str.isalpha, words_of(each)))

    added = cue.add(text, np.random.default_rng(0)).text
    removed = cue.remove(added, np.random.default_rng(0)).text
    assert [cue.found_in(each) for each in (text, added, removed)] == [False, True, False]
    assert letters(text) == letters(added) == letters(removed)
