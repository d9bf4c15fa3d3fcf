import math

import pytest
from lm_eval.api.registry import get_filter

from lm_eval_tasks.filters import REASONING_KEY, opens_reasoning


def test_probability_is_summed_over_each_set():
    # The single likeliest word is in the other set.
    responses = [[(math.log(p), False)] for p in (0.2, 0.2, 0.3, 0.01, 0.1, 0.4, 0.05, 0.15)]
    responses[-1].append((0.0, True))
    summed = get_filter("fsli_sum_label_sets")(favoured=["Yes", "A4"], other=["No", "B6"]).apply(responses, [{}] * 8)
    assert [math.exp(score) for score in summed] == pytest.approx([0.4, 0.4, 0.31, 0.31, 0.5, 0.5, 0.2, 0.2])


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        (" A4", "favoured"),
        ("Label: B6.", "other"),
        ("**yes**", "favoured"),
        ("__No__", "other"),
        ('{"label": "a4"}', "favoured"),
        ("Yes (A4)", "favoured"),
        ("Non-entailment", "other"),
        ("non entailment", "other"),
        ("No, it does not follow.", "other"),
        ("The answer is no because the roles are swapped.", "other"),
        ("It does not.\n\nB6", "other"),
        ("Yes, there is no doubt.", "favoured"),
        ("<think>Yes or no? A4?\n\nHmm.</think>\n\nB6", "other"),
        ("Yes or no?</think>Yes", "favoured"),
        ("<think>Perhaps A4, but", "unparsed"),
        ("<think>A4</think>", "unparsed"),
        ("<|channel|>analysis<|message|>Yes?<|end|><|start|>assistant<|channel|>final<|message|>No", "other"),
        ("analysisMaybe yes.assistantfinalNo", "other"),
        ("analysisMaybe yes, but", "unparsed"),
        ("<|channel>thought\nYes, or<channel|>B6", "other"),
        ("<|begin_of_thought|>Yes, so", "unparsed"),
        ("**Yes**\n\nNo new facts are added.", "favoured"),
        ("Yes - no new facts are added.", "favoured"),
        ("Answer: No. It is not entailment.", "other"),
        ("Yes. Wait, actually no it is not.", "unparsed"),
        ("Yes, no", "unparsed"),
        ("A4 or B6", "unparsed"),
        ("Well, yes and no", "unparsed"),
        ("It is not **A4**.", "unparsed"),
        ("There is no way to tell.", "unparsed"),
        ("Nobody knows A44 by their eyes", "unparsed"),
        ("", "unparsed"),
        (None, "unparsed"),
    ],
)
def test_replies(reply, label):
    parser = get_filter("fsli_parse_label")(favoured=["Yes", "A4", "Entailment"], other=["No", "B6", "Non-entailment"])
    assert parser.apply([[reply]], [{}]) == [label]


@pytest.mark.parametrize(
    ("reply", "is_stripped", "label"),
    [
        ("perhaps yes but wait", False, "unparsed"),
        ("Yes", False, "unparsed"),
        ("perhaps yes</think>No", False, "other"),
        ("perhaps yes but wait", True, "unparsed"),
        ("Yes", True, "favoured"),
    ],
)
def test_replies_to_a_prompt_that_opens_the_reasoning(reply, is_stripped, label):
    assert [opens_reasoning(f"assistant: {end}") for end in ("<think>\n", "<think>\n\n</think>\n")] == [True, False]
    parser = get_filter("fsli_parse_label")(favoured=["Yes"], other=["No"])
    assert parser.apply([[reply]], [{REASONING_KEY: is_stripped}]) == [label]
