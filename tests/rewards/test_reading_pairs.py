import json

import pairs
import pandas as pd
import pytest
from datasets import Dataset

from msft_trainer.data.preferences import preferences_in
from msft_trainer.data.responses import Response
from msft_trainer.data.table import ReadOptions, read_table
from msft_trainer.errors import UsageError
from msft_trainer.runs.reward_run import split_by_prompt

ROW = {"prompt": "The sky is", "chosen": " blue today.", "rejected": " black today."}
USER = [{"role": "user", "content": "The sky is"}]
MESSAGES = pairs.as_messages(ROW)
WHOLE = pairs.with_implicit_prompt(MESSAGES)
AS_STRINGS = (Response("The sky is", " blue today."), Response("The sky is", " black today."))
AS_MESSAGES = (Response(USER, "blue today."), Response(USER, "black today."))
FORMS = {
    "strings": (ROW, AS_STRINGS),
    "implicit strings": (pairs.with_implicit_prompt(ROW), AS_STRINGS),
    "messages": (MESSAGES, AS_MESSAGES),
    "implicit messages": (WHOLE, AS_MESSAGES),
    "a string prompt that the messages repeat": (WHOLE | {"prompt": "The sky is"}, AS_MESSAGES),
    "messages in both places": (WHOLE | {"prompt": USER}, AS_MESSAGES),
    "a string prompt before messages": (MESSAGES | {"prompt": "The sky is"}, AS_MESSAGES),
}


def read(data, **options):
    return preferences_in(data, ReadOptions(**options), "the data")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("container", ["list", "frame", "dataset", "jsonl", "parquet", "csv", "xlsx"])
def test_every_form_in_every_container_gives_the_same_pair(form, container, tmp_path):
    row, expected = FORMS[form]
    frame, path = pd.DataFrame([row]), tmp_path / f"pairs.{container}"
    cells = frame.map(lambda cell: cell if isinstance(cell, str) else json.dumps(cell))
    made = {
        "list": lambda: [row],
        "frame": lambda: frame,
        "dataset": lambda: Dataset.from_list([row]),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "parquet": lambda: frame.to_parquet(path),
        "csv": lambda: cells.rename(columns=str.title).to_csv(path, sep=";"),
        "xlsx": lambda: cells.to_excel(path, index=False),
    }[container]()
    found = read(path if made is None else made)
    assert found.pairs == [expected]
    assert read(found.records()).pairs == [expected]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW | {"chosen": MESSAGES["chosen"]}], "row 1: one answer is a string"),
        ([ROW, MESSAGES], "strings in some rows and messages in others"),
        ([MESSAGES | {"chosen": USER}], "ends with a message of the role 'user'"),
        ([ROW | {"chosen": str(MESSAGES["chosen"])}], "not JSON. Save them as JSON Lines"),
        ([ROW | {"chosen": {"value": "blue"}}], "neither a string nor a list of messages"),
        ([ROW | {"margin": 1}, ROW | {"margin": "high"}], "row 2: the margin must be a number"),
        ([ROW | {"rejected": ROW["chosen"]}], "No row of the data has two different answers"),
        ([{"question": "Why?", "chosen": "a", "rejected": "b"}], "If question holds the prompt, rename it"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(rows, message):
    with pytest.raises(UsageError, match=message):
        read(rows)


@pytest.mark.parametrize(
    "prompt",
    [
        "\n\nHuman: Hi\n\nAssistant: Hello\n\nHuman: Why\n\nAssistant:",
        "### Instruction:\nSay why\n\n### Response:",
        "<|im_start|>user\nWhy<|im_end|>\n<|im_start|>assistant\n",
        "[INST] Why [/INST]",
        "Why is the sky blue?",
    ],
)
def test_the_answer_of_a_transcript_is_its_whole_last_turn(prompt):
    answers = " You could ask.", " You could look."
    (pair,) = read([{"chosen": prompt + answers[0], "rejected": prompt + answers[1]}]).pairs
    assert pair == ((prompt, answers[0]), (prompt, answers[1]))


def test_answers_that_open_alike_do_not_make_a_new_prompt():
    texts = [f"Tell me of the sky. {answer}" for answer in ("Sure, blue.", "Sure, grey.", "No.")]
    found = read([{"chosen": texts[0], "rejected": texts[1]}, {"chosen": texts[0], "rejected": texts[2]}])
    assert (found.prompt_ids.tolist(), found.pairs[0][1].text) == ([0, 0], " Sure, grey.")


@pytest.mark.parametrize(
    ("row", "name"),
    [
        (ROW | {"system": "Be brief."}, "system"),
        (ROW | {"context": "It is noon."}, "context"),
        ({"history": "Why?", "chosen": "a", "rejected": "b"}, "history"),
        ({"messages": USER, "chosen": "a", "rejected": "b"}, "messages"),
        ({"ask": "Why is the sky blue?", "chosen": "a", "rejected": "b"}, "ask"),
    ],
)
def test_a_column_of_the_prompt_that_would_be_dropped_is_refused_by_name(row, name):
    with pytest.raises(UsageError, match=rf"\b{name}\b"):
        read([row])


def test_a_system_column_opens_the_messages_and_a_column_that_repeats_the_pair_does_no_harm():
    (pair,) = read([MESSAGES | {"system": "Be brief.", "messages": WHOLE["chosen"], "input": ""}]).pairs
    assert [response.prompt for response in pair] == [[{"role": "system", "content": "Be brief."}, *USER]] * 2


@pytest.mark.parametrize(
    "names", [("response_a", "response_b"), ("output_1", "output_2"), ("chosen_text", "rejected_text")]
)
def test_pairs_in_another_layout_are_told_what_to_rename(names, tmp_path):
    pd.DataFrame([{"input": "Why?", names[0]: "It is so.", names[1]: "It is not.", "label": 1}]).to_csv(
        tmp_path / "a.csv"
    )
    with pytest.raises(UsageError, match=f"{names[0]} and {names[1]}.* chosen .* rejected"):
        read_table(tmp_path / "a.csv", ReadOptions())


def test_empty_answers_and_equal_ones_are_skipped_and_counted(caplog):
    found = read([ROW | {"chosen": None}, ROW | {"id": 7}, ROW | {"chosen": ROW["rejected"]}])
    assert (found.pairs, found.others["id"].tolist()) == ([AS_STRINGS], [7])
    assert "skipped 2 of 3 pairs" in caplog.text


def test_rows_with_a_label_or_named_columns_stay_a_classifiers():
    assert read([ROW | {"label": 1}]) is None
    assert read([ROW], text_column_names=["chosen", "rejected"]) is None


def test_a_command_for_classifiers_names_the_pairs(tmp_path):
    pd.DataFrame([ROW]).to_csv(tmp_path / "pairs.csv")
    with pytest.raises(UsageError, match="holds preference pairs"):
        read_table(tmp_path / "pairs.csv", ReadOptions())


@pytest.mark.parametrize("seed", range(5))
def test_no_prompt_is_on_both_sides_of_a_split(seed):
    rows = pairs.rows(30)
    kept, held_out = split_by_prompt(
        read([*rows, *(row | {"prompt": row["prompt"].upper() + " "} for row in rows)]), seed
    )
    assert (len(kept), len(held_out)) == (48, 12)
    assert not {*kept.prompts} & {*held_out.prompts}
