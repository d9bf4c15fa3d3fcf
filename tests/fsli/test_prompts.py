import json
import random
import re
from collections import Counter

import pytest
from fsli.support import FAVOURED_WORDS, VARIANTS, NoisyLM, answers_shown, evaluate, load, prompts

from msft_trainer.errors import UsageError

FULL_PROMPTS = {
    "manual": """\
Does sentence 2 follow from sentence 1? Answer Yes or No.
Sentence 1: The guard was helped by the singer.
Sentence 2: The guard helped the singer.
Label: No

Does sentence 2 follow from sentence 1? Answer Yes or No.
Sentence 1: The nurse beside the farmer warned the painter.
Sentence 2: The farmer warned the painter.
Label: No

Does sentence 2 follow from sentence 1? Answer Yes or No.
Sentence 1: The guard watched the nurse and the painter.
Sentence 2: The guard watched the painter.
Label: Yes

Does sentence 2 follow from sentence 1? Answer Yes or No.
Sentence 1: The tailor beside the driver called the farmer.
Sentence 2: The tailor called the farmer.
Label: Yes

Does sentence 2 follow from sentence 1? Answer Yes or No.
Sentence 1: It was the sailor that the nurse greeted.
Sentence 2: The nurse greeted the sailor.
Label:""",
    "minimal": """\
Sentence 1: The guard was helped by the singer.
Sentence 2: The guard helped the singer.
Label: No

Sentence 1: The nurse beside the farmer warned the painter.
Sentence 2: The farmer warned the painter.
Label: No

Sentence 1: The guard watched the nurse and the painter.
Sentence 2: The guard watched the painter.
Label: Yes

Sentence 1: The tailor beside the driver called the farmer.
Sentence 2: The tailor called the farmer.
Label: Yes

Sentence 1: It was the sailor that the nurse greeted.
Sentence 2: The nurse greeted the sailor.
Label:""",
    "symbolic": """\
Sentence 1: The guard was helped by the singer.
Sentence 2: The guard helped the singer.
Label: B6

Sentence 1: The nurse beside the farmer warned the painter.
Sentence 2: The farmer warned the painter.
Label: B6

Sentence 1: The guard watched the nurse and the painter.
Sentence 2: The guard watched the painter.
Label: A4

Sentence 1: The tailor beside the driver called the farmer.
Sentence 2: The tailor called the farmer.
Label: A4

Sentence 1: It was the sailor that the nurse greeted.
Sentence 2: The nurse greeted the sailor.
Label:""",
    "manual_symbolic": """\
Does sentence 2 follow from sentence 1? Answer A4 or B6.
Sentence 1: The guard was helped by the singer.
Sentence 2: The guard helped the singer.
Label: B6

Does sentence 2 follow from sentence 1? Answer A4 or B6.
Sentence 1: The nurse beside the farmer warned the painter.
Sentence 2: The farmer warned the painter.
Label: B6

Does sentence 2 follow from sentence 1? Answer A4 or B6.
Sentence 1: The guard watched the nurse and the painter.
Sentence 2: The guard watched the painter.
Label: A4

Does sentence 2 follow from sentence 1? Answer A4 or B6.
Sentence 1: The tailor beside the driver called the farmer.
Sentence 2: The tailor called the farmer.
Label: A4

Does sentence 2 follow from sentence 1? Answer A4 or B6.
Sentence 1: It was the sailor that the nurse greeted.
Sentence 2: The nurse greeted the sailor.
Label:""",
    "mixed_prompts": """\
Does sentence 2 follow from sentence 1? Answer A4 for yes and B6 for no.
Sentence 1: The guard was helped by the singer.
Sentence 2: The guard helped the singer.
Label: B6

Sentence 1: The nurse beside the farmer warned the painter.
Sentence 2: The farmer warned the painter.
Label: B6

Sentence 1: The guard watched the nurse and the painter.
Sentence 2: The guard watched the painter.
Label: A4

Sentence 1: The tailor beside the driver called the farmer.
Sentence 2: The tailor called the farmer.
Label: A4

Sentence 1: It was the sailor that the nurse greeted.
Sentence 2: The nurse greeted the sailor.
Label:""",
    "mixed_labels": """\
Sentence 1: The guard was helped by the singer.
Sentence 2: The guard helped the singer.
Label: False

Sentence 1: The nurse beside the farmer warned the painter.
Sentence 2: The farmer warned the painter.
Label: B6

Sentence 1: The guard watched the nurse and the painter.
Sentence 2: The guard watched the painter.
Label: True

Sentence 1: The tailor beside the driver called the farmer.
Sentence 2: The tailor called the farmer.
Label: A4

Sentence 1: It was the sailor that the nurse greeted.
Sentence 2: The nurse greeted the sailor.
Label:""",
}


def first_prompt(name, shots=4, **metadata):
    task = load(name, **metadata)
    return task.fewshot_context(task.eval_docs[0], shots)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_full_prompt(variant):
    assert first_prompt(f"fsli_probe_{variant}") == FULL_PROMPTS[variant]
    assert first_prompt(f"fsli_probe_{variant}_gen") == FULL_PROMPTS[variant]


def test_a_single_sentence_with_its_own_natural_labels(benchmark_data):
    assert re.fullmatch(
        r"What is the sentiment of this sentence from a review\? Answer A4 for positive and B6 for negative\.\n"
        r"Sentence: [\w ]+ gold\nLabel:",
        first_prompt("fsli_sst2_mixed_prompts", shots=0),
    )


def test_a_system_instruction_without_a_template_stands_apart():
    results = evaluate(NoisyLM(), "fsli_probe_minimal", limit=1, system_instruction="Be brief.")
    assert list(prompts(results, "fsli_probe_minimal").values()) == ["Be brief.\n\n" + FULL_PROMPTS["minimal"]]


@pytest.mark.parametrize("multiturn", [True, False])
def test_chat_messages(multiturn):
    task = "fsli_probe_mixed_prompts"
    chat = {"apply_chat_template": True, "fewshot_as_multiturn": multiturn, "system_instruction": "Be brief."}
    (sample,) = evaluate(NoisyLM(), task, limit=1, **chat)["samples"][task]

    text = FULL_PROMPTS["mixed_prompts"]
    turns = re.split(r"(?<=Label:) |\n\n", text) if multiturn else [text]
    expected = [("system", "Be brief."), *zip(["user", "assistant"] * 5, turns, strict=False)]
    assert [(turn["role"], turn["content"]) for turn in json.loads(sample["arguments"][0][0])] == expected
    assert [choice for _, choice in sample["arguments"]] == ["A4", "B6"]


def test_a_prompt_depends_on_the_seed_and_the_document_alone(monkeypatch, tmp_path):
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path / "requests"))
    task = "fsli_probe_mixed_labels"

    def run(**settings):
        return prompts(evaluate(NoisyLM(), task, cache_requests=True, **settings), task)

    other_seed, usual = run(limit=12, fewshot_random_seed=7), run(limit=12)
    assert all(other_seed[id] != usual[id] for id in usual)
    assert run(limit=5, batch_size=3).items() < usual.items()
    assert run(samples={task: [3, 11]}).items() < usual.items()
    assert not (tmp_path / "requests").exists()


def test_demonstrations_are_balanced_and_use_the_words_evenly_at_any_number_of_shots():
    task = load("fsli_probe_mixed_labels")
    rng = random.Random(0)
    for shots in range(1, 65):
        prompt = task.fewshot_context(task.eval_docs[rng.randrange(200)], shots)
        counts = Counter(answers_shown(prompt))
        assert counts.total() == shots
        assert abs(2 * sum(counts[word] for word in FAVOURED_WORDS) - shots) == shots % 2
        assert len({example.partition("Label")[0] for example in prompt.split("\n\n")}) == shots + 1
        if shots % 8 == 0:
            assert counts == dict.fromkeys(["Yes", "True", "A4", "7X", "No", "False", "B6", "9Y"], shots // 8)


def test_four_shots_of_mixed_labels_are_right_and_one_of_each_kind(benchmark_data):
    task = load("fsli_paws_mixed_labels")
    orders = set()
    for doc in task.eval_docs.select(range(60)):
        shown = re.findall(r"(gold|lead)\nLabel: (\w+)", task.fewshot_context(doc, 4))
        assert all((truth == "gold") == (word in FAVOURED_WORDS) for truth, word in shown)
        assert len({(truth, word.isalpha()) for truth, word in shown}) == 4
        orders.add(tuple(truth for truth, _ in shown))
    assert len(orders) == 6


@pytest.mark.parametrize("shared", [False, True])
def test_no_document_is_its_own_demonstration_when_the_whole_set_is_evaluated(shared):
    task = load("fsli_probe_minimal", fsli_whole_set=True, fsli_shared_demonstrations=shared)
    assert len(task.eval_docs) == 400
    for doc in task.eval_docs:
        prompt = task.fewshot_context(doc, 64)
        assert prompt.count(task.doc_to_text(doc)) == 1
        assert len(answers_shown(prompt)) == 64


@pytest.mark.parametrize("variant", ["minimal", "symbolic", "manual_symbolic", "mixed_labels"])
def test_a_variant_that_cannot_mean_anything_at_zero_shots_is_refused(variant):
    with pytest.raises(UsageError, match=r"cannot run at 0 shots.*manual and mixed_prompts"):
        evaluate(NoisyLM(), f"fsli_probe_{variant}", limit=2, num_fewshot=0)


@pytest.mark.parametrize("variant", ["manual", "mixed_prompts"])
def test_at_zero_shots_the_instruction_is_on_the_query(variant):
    task = f"fsli_probe_{variant}"
    (prompt,) = prompts(evaluate(NoisyLM(), task, limit=1, num_fewshot=0), task).values()
    lines = FULL_PROMPTS[variant].split("\n")
    assert prompt.split("\n") == [lines[0], *lines[-3:]]


@pytest.mark.parametrize("shots", [-1, 101])
def test_more_shots_than_the_pool_holds_are_refused(benchmark_data, shots):
    with pytest.raises(UsageError, match=f"0 to 100 shots.*got {shots}"):
        evaluate(NoisyLM(), "fsli_paws_manual", limit=2, num_fewshot=shots)


@pytest.mark.parametrize(
    ("variant", "settings", "until"),
    [
        ("symbolic", {}, ["\n\nSentence 1:"]),
        ("manual", {}, ["\n\nDoes sentence 2 follow from sentence 1? Answer Yes or No."]),
        ("manual", {"apply_chat_template": True}, ["<|endoftext|>"]),
        ("manual", {"gen_kwargs": {"until": ["."]}}, ["."]),
    ],
)
def test_generation_stops_before_an_invented_example(variant, settings, until):
    task = f"fsli_probe_{variant}_gen"
    (sample,) = evaluate(NoisyLM(), task, limit=1, **settings)["samples"][task]
    assert sample["arguments"][0][1]["until"] == until
