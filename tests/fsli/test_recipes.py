import pytest
from fsli.support import REPOSITORY, ScriptedLM, evaluate
from lm_eval.config.evaluate_config import EvaluatorConfig


@pytest.mark.parametrize(("table", "tasks", "most_shots"), [(2, 1, 16), (3, 4, 64), (6, 12, 32)])
def test_a_recipe_runs_at_its_tables_most_shots(benchmark_data, table, tasks, most_shots):
    config = EvaluatorConfig.from_config(REPOSITORY / f"recipes/fsli/table{table}.yaml")
    results = evaluate(ScriptedLM(), config.tasks, num_fewshot=most_shots, limit=2)
    assert list(results["n-shot"].values()) == [most_shots] * tasks
