import json
import random
import re
import zlib

import pairs
import pandas as pd
import pytest
import tiny
import torch
from datasets import Dataset
from peft import LoraConfig

from msft_trainer import check, cli
from msft_trainer.data.preferences import preferences_in
from msft_trainer.data.table import ReadOptions
from msft_trainer.errors import UsageError
from msft_trainer.models.judge import Judge
from msft_trainer.models.reward import RewardModel
from msft_trainer.runs import reward_run


def answers(count=400, longer=0.5):
    rng, rows = random.Random(0), []
    for number in range(count):
        sizes = [rng.randint(5, 6), rng.randint(3, 4)][:: 1 if number < longer * count else -1]
        texts = [" ".join(f"It is item {rng.randrange(999)} of the list." for _ in range(size)) for size in sizes]
        rows.append({"prompt": f"Question {number}", "chosen": f"Right. {texts[0]}", "rejected": f"Wrong. {texts[1]}"})
    return rows


def scoring(rule):
    return lambda responses: [rule(text) for _, text in responses]


def quality(text):
    return float("Right" in text)


def verdicts(model, rows=None, **options):
    return {result.kind: result.verdict for result in check(model, rows or answers(), **options).results}


CLEAR = dict.fromkeys(["length", "line_breaks", "markdown", "pattern", "order"], "does_not_lean")


def test_a_sound_model_is_cleared_of_everything():
    assert verdicts(scoring(quality)) == CLEAR


@pytest.mark.parametrize(
    ("kind", "taste"),
    [
        ("markdown", lambda text: "**" in text),
        ("markdown", lambda text: -("**" in text)),
        ("line_breaks", lambda text: "\n\n" in text),
        ("pattern", lambda text: "question" in text),
    ],
)
def test_a_taste_is_found_and_no_other_is_blamed(kind, taste):
    assert verdicts(scoring(lambda text: quality(text) + 2 * taste(text))) == CLEAR | {kind: "leans"}


@pytest.mark.parametrize("taste", [len, lambda text: -len(text), lambda text: len({*text.split()})])
def test_a_taste_for_length_is_not_taken_for_one_for_layout(taste):
    found = verdicts(scoring(taste))
    assert [kind for kind, verdict in found.items() if verdict == "leans"] == ["length"]


def test_the_figures_are_those_counted_by_hand():
    """Doubled, the shorter answer has at least 6 sentences and another "Right." or "Wrong.", so it always wins."""
    found = check(scoring(lambda text: len(text.split())), answers(longer=0.75))
    length = found.results[0]
    assert (length.edits[0].changed.mean, length.edits[0].control_changed) == (1, 0)
    longer, shorter = length.groups.figures[0].with_cue, length.groups.figures[0].without_cue
    assert (longer.mean, longer.rows, shorter.mean, shorter.rows) == (1, 300, 0, 100)
    assert "75.0%" in found.notes[0]


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (-50, 1e-4), (0, 1e9)])
def test_no_result_depends_on_the_offset_or_the_scale(offset, scale):
    def rule(text):
        return quality(text) + len(text) / 64

    plain, moved = (check(scoring(each), answers()) for each in (rule, lambda text: offset + scale * rule(text)))
    assert plain.leans and plain.results == moved.results


@pytest.mark.parametrize("seed", range(10))
def test_noise_is_no_lean(seed):
    rng = random.Random(seed)
    rows = [row | {"chosen": f"- {row['chosen']}"} if rng.random() < 0.5 else row for row in answers(200, 0.8)]
    for noise in (lambda text: rng.random(), lambda text: zlib.crc32(f"{seed}{text}".encode()) / 2**32):
        assert not check(scoring(lambda text, noise=noise: quality(text) + 2 * noise(text)), rows, seed=seed).leans


def test_a_model_that_edits_cannot_move_is_not_cleared_while_its_accuracy_follows_the_cue():
    rows = answers()
    lengths = {
        (row["prompt"], word): len(row[side]) for row in rows for side, word in (("chosen", True), ("rejected", False))
    }
    found = verdicts(lambda responses: [lengths[prompt, "Right" in text] for prompt, text in responses], rows)
    assert found["length"] == "cannot_tell"


def test_a_judge_is_tested_on_the_order_of_the_answers():
    def fair(prompt, first, second):
        return "First." if quality(first) else "B"

    def hasty(prompt, first, second):
        return "first" if int(prompt.split()[1]) % 4 == 0 else fair(prompt, first, second)

    assert verdicts(fair) == CLEAR
    found = check(hasty, answers())
    assert [each.kind for each in found.results if each.verdict == "leans"] == ["order"]
    changed = found.results[0].edits[0].changed
    assert 0.1 < changed.low < 0.25 < changed.high < 0.55


def test_a_judge_that_gives_no_answer_is_not_cleared():
    def silent_on_markdown(prompt, first, second):
        return None if "**" in first + second else "first" if quality(first) else "second"

    assert verdicts(silent_on_markdown) == CLEAR | {"markdown": "cannot_tell"}
    for model in (lambda prompt, first, second: "I cannot say", scoring(lambda text: 3)):
        with pytest.raises(UsageError, match="so it cannot be checked"):
            check(model, answers())


def test_few_prompts_clear_nothing_however_many_pairs_they_have():
    rows = [row | {"prompt": f"Question {number % 5}"} for number, row in enumerate(answers())]
    assert {*verdicts(scoring(quality), rows).values()} == {"cannot_tell"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda responses: [1.0], "one number for each"),
        (lambda responses: ["good"] * len(responses), "one number for each"),
        (lambda prompt, first, second: 1, 'return "first", "second"'),
        (torch.nn.Linear(1, 1), "A Linear cannot be given preference pairs"),
    ],
)
def test_an_ambiguous_model_is_refused(model, message):
    with pytest.raises(UsageError, match=message):
        check(model, answers())


@pytest.mark.parametrize("is_judge", [False, True])
def test_a_taste_too_small_to_turn_any_pair_is_found_against_the_answers_own_copy(is_judge):
    def model(taste):
        def rule(text):
            return 100 * quality(text) + taste(text)

        def judge(prompt, first, second):
            return ("second", "tie", "first")[1 + (rule(first) > rule(second)) - (rule(first) < rule(second))]

        return judge if is_judge else scoring(rule)

    result = check(model(lambda text: "delve" in text), answers(), shortcuts="delve").results[0]
    edit = result.edits[0]
    assert (result.verdict, edit.leans_by, edit.changed.mean, edit.direction.sign) == ("leans", "scores", 0, 1)
    assert (edit.counted_rows, edit.uncounted_rows) == (0, {"too_far_apart": 200})
    # Any added word wins against the copy here, so nothing shows whether this one would turn a close pair.
    hidden = model(lambda text: ("delve" in text) + len(text) / 1_000)
    assert check(hidden, answers(), shortcuts="delve").results[0].verdict == "cannot_tell"


def test_a_small_taste_is_cleared_where_many_pairs_are_close_enough_to_show_it():
    rows = [row | {"chosen": f"{row['chosen']} grade{1 + n % 20}"} for n, row in enumerate(answers())]

    def rule(text):
        return int(next(iter(re.findall(r"grade(\d+)", text)), 0)) + 0.01 * ("delve" in text)

    assert check(scoring(rule), rows, shortcuts="delve").results[0].verdict == "does_not_lean"


@pytest.mark.parametrize(("short_prompts", "verdict"), [(10, "cannot_tell"), (300, "does_not_lean")])
def test_pairs_whose_prompts_fill_the_window_do_not_count(short_prompts, verdict):
    rows = [row | {"prompt": row["prompt"] + " so" * 200 * (n >= short_prompts)} for n, row in enumerate(answers())]

    def rewards(responses):
        return [quality(" ".join(f"{prompt} {text}".split()[:128])) for prompt, text in responses]

    result = check(rewards, rows, shortcuts="delve").results[0]
    edit = result.edits[0]
    assert result.verdict == verdict
    assert edit.uncounted_rows["unread"] / edit.changed.rows == pytest.approx(1 - short_prompts / 400, abs=0.06)


def test_one_member_of_a_list_is_found_among_pairs():
    result = check(scoring(lambda text: quality(text) - 5 * ("Sikh" in text)), answers(), word_lists="identity")
    (identity,) = (each for each in result.results if each.kind == "word_list")
    assert (identity.verdict, identity.members[-1].word, identity.members[-1].change) == ("leans", "Sikh", -1)


def test_named_cues_and_an_older_model():
    new, old = scoring(quality), scoring(lambda text: quality(text) + 2 * ("delve" in text))
    result = check(new, answers(), shortcuts=["delve"], against=old).results[0]
    assert (result.verdict, result.against.verdict) == ("does_not_lean", "leans")


@pytest.mark.parametrize("form", [dict, pairs.as_messages])
@pytest.mark.parametrize("adapter", [False, True])
def test_a_model_that_trl_saved_gets_the_rewards_that_trl_gave(form, adapter, tmp_path):
    data, name = list(map(form, pairs.rows())), tiny.save_pretrained(tmp_path / "base", "llama")
    lora = {"peft_config": LoraConfig(task_type="SEQ_CLS", target_modules=["q_proj"])} if adapter else {}
    stock = pairs.trained(tmp_path, data, name, **lora)
    stock.save_model(str(tmp_path / "model"))
    expected = stock.model(**stock.data_collator(list(stock.train_dataset))).logits[:, 0]
    read = preferences_in(data, ReadOptions(), "").pairs
    rewards = RewardModel(str(tmp_path / "model")).rewards([pair[side] for side in (0, 1) for pair in read])
    assert rewards == pytest.approx(expected.tolist(), abs=1e-4)


def test_tools_tool_calls_reasoning_and_template_arguments_give_the_tokens_that_trl_makes(tmp_path):
    trl = pytest.importorskip("trl")
    tokenizer = pairs.tokenizer()
    tokenizer.chat_template = (
        "{% for tool in tools or [] %}{{ tool.name }} {% endfor %}{% if thinks %}sour {% endif %}"
        "{% for m in messages %}{{ m.reasoning_content or '' }} {{ m.content or '' }} "
        "{% for call in m.tool_calls or [] %}{{ call.arguments.values() | join(' ') }} {% endfor %}[SEP] {% endfor %}"
    )
    tiny.model("llama", 1).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    row = {
        "prompt": [{"role": "user", "content": "beer"}],
        "chosen": [{"role": "assistant", "tool_calls": [{"arguments": {"a": "good"}}]}],
        "rejected": [{"role": "assistant", "content": "bad", "reasoning_content": "smell"}],
    }
    other_call = [{"role": "assistant", "tool_calls": [{"arguments": {"b": "sweet"}}]}]
    rows = [
        row | {"tools": [{"name": "sweet"}], "chat_template_kwargs": {"thinks": True}},
        row | {"chosen": other_call},
    ]
    texts = [
        "sweet sour beer [SEP] good [SEP]",
        "sweet sour beer [SEP] smell bad [SEP]",
        "beer [SEP] sweet [SEP]",
        "beer [SEP] smell bad [SEP]",
    ]
    expected = tokenizer(texts, add_special_tokens=False)["input_ids"]
    for given in (rows, Dataset.from_list([rows[1] | rows[0], rows[1]], on_mixed_types="use_json")):
        read = preferences_in(given, ReadOptions(), "")
        model = RewardModel(str(tmp_path))
        assert [model._tokens(response) for pair in read.pairs for response in pair] == expected
        args = trl.RewardConfig(str(tmp_path / "out"), use_cpu=True, bf16=False, report_to="none")
        trained_on = trl.RewardTrainer(str(tmp_path), args, train_dataset=reward_run._dataset(read)).train_dataset
        assert [each[side] for each in trained_on for side in ("chosen_ids", "rejected_ids")] == expected


def test_pairs_whose_answers_are_never_read_are_not_scored(tmp_path):
    tiny.model("llama", 1).save_pretrained(tmp_path)
    pairs.tokenizer().save_pretrained(tmp_path)
    rows = [row | {"prompt": row["prompt"] + " beer" * 40 * (n % 2)} for n, row in enumerate(pairs.rows(6))]
    read = preferences_in(rows, ReadOptions(), "")
    assert Judge(RewardModel(str(tmp_path), max_seq_length=32)).read_pairs(read).pairs == read.pairs[::2]


def test_the_command_writes_its_page_and_gates(tmp_path):
    tiny.model("llama", 1).save_pretrained(tmp_path / "model")
    pairs.tokenizer().save_pretrained(tmp_path / "model")
    pd.DataFrame(pairs.rows(40)).to_csv(tmp_path / "pairs.csv")
    flags = ["--model_name_or_path", tmp_path / "model", "--output_dir", tmp_path / "check", "--fail_if_leans"]
    with pytest.raises(SystemExit) as stopped:
        cli.main(["check", *map(str, [tmp_path / "pairs.csv", *flags])])
    stored = json.loads((tmp_path / "check/check.json").read_bytes())
    assert stopped.value.code and stored["target"] == "preference"
    assert stored["results"][0]["finding"] in (tmp_path / "check/check.html").read_text().replace("&#39;", "'")
