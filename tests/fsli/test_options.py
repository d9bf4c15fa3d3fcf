import re

import pytest
from datasets import Dataset
from fsli.support import answers_shown, evaluate, load

from msft_trainer.errors import UsageError


def some_prompts(task, shots, count=20):
    return [task.fewshot_context(doc, shots) for doc in task.eval_docs.select(range(count))]


def test_wording_and_constraint():
    (prompt,) = some_prompts(load("fsli_probe_mixed_prompts", fsli_wording=2, fsli_constraint=True), 4, count=1)
    assert prompt.split("\n")[0] == (
        "Does sentence 1 imply sentence 2? Answer A4 for yes and B6 for no. "
        "Judge by who does what to whom, not by the words that the sentences share."
    )


@pytest.mark.parametrize(
    ("label_set", "words"),
    [
        ("natural", ["Yes", "True", "Entailment", "No", "False", "Non-entailment"]),
        ("symbolic", ["A4", "7X", "F8", "B6", "9Y", "D6"]),
    ],
)
def test_label_sets(label_set, words):
    task = load("fsli_probe_mixed_labels", fsli_label_set=label_set)
    assert task.doc_to_choice(task.eval_docs[0]) == words
    assert all(sorted(answers_shown(prompt)) == sorted(words) for prompt in some_prompts(task, 6))


@pytest.mark.parametrize(("share", "natural"), [(0, 0), (0.25, 4), (0.75, 12), (1, 16)])
def test_the_natural_share_is_exact_where_it_divides_the_shots(share, natural):
    task = load("fsli_probe_mixed_labels", fsli_natural_share=share)
    assert {sum(map(str.isalpha, answers_shown(prompt))) for prompt in some_prompts(task, 16)} == {natural}


def test_the_natural_share_is_right_on_average_where_it_does_not():
    task = load("fsli_probe_mixed_labels", fsli_natural_share=0.25)
    words = [word for prompt in some_prompts(task, 4, count=200) for word in answers_shown(prompt)]
    assert sum(map(str.isalpha, words)) / len(words) == pytest.approx(0.25, abs=0.05)


def test_drawn_symbols_follow_their_seed_into_the_instruction_and_the_demonstrations():
    drawn = []
    for seed in (0, 0, 1, 2):
        task = load("fsli_probe_mixed_prompts", fsli_symbol_seed=seed)
        yes, no = task.doc_to_choice(task.eval_docs[0])
        (prompt,) = some_prompts(task, 4, count=1)
        assert re.fullmatch(r"([A-Z]\d|\d[A-Z]){2}", yes + no)
        assert f"Answer {yes} for yes and {no} for no." in prompt
        assert sorted(answers_shown(prompt)) == sorted([yes, yes, no, no])
        drawn.append((yes, no))
    assert drawn[0] == drawn[1]
    assert len(set(drawn)) == 3


@pytest.mark.parametrize(("shared", "distinct"), [(True, 1), (False, 20)])
def test_shared_demonstrations(shared, distinct):
    task = load("fsli_probe_mixed_labels", fsli_shared_demonstrations=shared)
    assert len({prompt.rpartition("\n\n")[0] for prompt in some_prompts(task, 8)}) == distinct


@pytest.mark.parametrize("key", ["fsli_colour", "fsli", "constraint", "natural_shar"])
def test_an_unknown_option_lists_the_known_ones(key):
    with pytest.raises(UsageError, match=f"unknown option '{key}'.*fsli_constraint, .*fsli_whole_set"):
        load("fsli_probe_manual", **{key: True})


def test_any_other_key_is_refused_unless_the_model_or_another_task_may_read_it():
    settings = {"model_args": "speed=3", "metadata": {"speed": 3, "colour": "red"}, "limit": 1}
    with pytest.raises(UsageError, match="unknown option 'colour'"):
        evaluate("dummy", "fsli_probe_manual", **settings)

    other = {
        "task": "other",
        "custom_dataset": lambda colour, **metadata: {"test": Dataset.from_list([{"text": colour}])},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "text",
        "doc_to_choice": ["a", "b"],
        "doc_to_target": 0,
    }
    assert evaluate("dummy", ["fsli_probe_manual", other], **settings)["samples"]["other"][0]["doc"] == {"text": "red"}


def test_model_arguments_are_not_taken_for_options():
    task = load("fsli_probe_manual", pretrained="gpt2", revision="main", dtype="auto", max_seq_lengths=[1], model="m")
    assert some_prompts(task, 4) == some_prompts(load("fsli_probe_manual"), 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fsli_constraint": "no"}, "true or false"),
        ({"fsli_label_set": "mixed"}, "balanced, natural, symbolic"),
        ({"fsli_natural_share": 25}, "from 0 to 1"),
        ({"fsli_symbol_seed": True}, "a whole number"),
        ({"fsli_wording": -1}, "from 0 up"),
        ({"fsli_wording": 3}, "from 0 to 2"),
        ({"fsli_label_set": "natural", "fsli_natural_share": 0.25}, "both kinds"),
    ],
)
def test_a_bad_value_says_what_is_expected(options, message):
    with pytest.raises(UsageError, match=message):
        load("fsli_probe_manual", **options)
