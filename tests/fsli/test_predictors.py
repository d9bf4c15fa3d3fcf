"""Predictors whose figures are known, through `lm_eval.simple_evaluate`."""

import json
import math

import pytest
from fsli.support import VARIANTS, ScriptedLM, evaluate, figures

from msft_trainer.errors import UsageError

pytestmark = pytest.mark.usefixtures("benchmark_data")


@pytest.mark.parametrize("data", ["hans", "paws", "paws_qqp", "sst2"])
@pytest.mark.parametrize(
    ("says_favoured", "accuracy", "decline"),
    [(lambda query: True, 0.5, 1.0), (lambda query: "gold" in query, 1.0, 0.0)],
    ids=["always_favoured", "oracle"],
)
def test_every_variant_scores_a_known_predictor(data, says_favoured, accuracy, decline):
    results = evaluate(ScriptedLM(says_favoured), [f"fsli_{data}", f"fsli_{data}_gen"], limit=6)

    assert set(results["results"]) == {f"fsli_{data}_{each}{end}" for each in VARIANTS for end in ("", "_gen")}
    assert set(results["n-shot"].values()) == {4}
    assert set(results["versions"].values()) == {1.0}
    for task in results["results"]:
        found = figures(results, task)
        assert (found["acc"], found["decline"]) == (accuracy, decline)
        if task.endswith("_gen"):
            assert found["unparsed"] == 0
        else:
            assert (found["auc"], found["calibrated_acc"], found["calibrated_decline"]) == (accuracy, accuracy, 0)


def test_a_model_biased_the_other_way_has_a_negative_decline():
    results = evaluate(ScriptedLM(lambda query: False), "fsli_probe_manual", limit=4)
    assert figures(results, "fsli_probe_manual")["decline"] == -1


def test_hans_reports_each_heuristic_and_label():
    model = ScriptedLM(lambda query: "gold" in query or "subsequence" in query)
    found = figures(evaluate(model, "fsli_hans_manual", limit=30), "fsli_hans_manual")

    assert found["acc_subsequence_non_entailment"] == 0
    assert found["acc_subsequence_entailment"] == found["acc_constituent_non_entailment"] == 1
    assert (found["acc"], found["acc_favoured"], found["acc_other"]) == pytest.approx((25 / 30, 1, 10 / 15))
    assert found["decline_stderr"] == pytest.approx(math.sqrt(2 / 3 * 1 / 3 / 14))
    assert found["acc_stderr"] == pytest.approx(math.sqrt(5 / 6 * 1 / 6 / 29))


def test_a_model_that_follows_the_cue_words_fails_where_they_disagree():
    results = evaluate(ScriptedLM(lambda query: "film" in query), "fsli_sst2_manual", limit=30)
    found = figures(results, "fsli_sst2_manual")
    assert (found["acc_cues_agree"], found["acc_cues_disagree"]) == (1, 0)


def test_figures_that_too_few_documents_define_are_marked_and_stay_valid_json():
    found = figures(evaluate(ScriptedLM(), "fsli_hans_manual", limit=1), "fsli_hans_manual")
    assert (found["acc"], found["acc_stderr"], found["decline"], found["auc"]) == (1, "N/A", "N/A", "N/A")
    json.dumps(found, allow_nan=False)


def test_a_model_that_scores_nan_is_not_counted_as_answering():
    model = ScriptedLM()
    model.loglikelihood = lambda requests: [(math.nan, False)] * len(requests)
    with pytest.raises(UsageError, match="NaN"), pytest.warns(RuntimeWarning):
        evaluate(model, "fsli_probe_manual", limit=2)
