import math

import pytest
from lm_eval.api.registry import get_filter

import lm_eval_tasks.filters  # noqa: F401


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
