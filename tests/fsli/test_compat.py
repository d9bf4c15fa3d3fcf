import pytest
from fsli.support import ScriptedLM, evaluate
from lm_eval import evaluator

from lm_eval_tasks import compat


def test_outside_an_evaluation_there_is_no_model():
    assert (compat.current_model(), compat.current_tasks(), compat.current_model_args()) == (None, [], None)


def test_a_renamed_function_stops_the_run(benchmark_data, monkeypatch):
    stock = evaluator.evaluate
    monkeypatch.setattr(evaluator, "evaluate", lambda *args, **kwargs: stock(*args, **kwargs))
    with pytest.raises(RuntimeError, match=r"has changed lm in evaluator\.evaluate"):
        evaluate(ScriptedLM(lambda query: True), ["fsli_paws_manual"], limit=2)
