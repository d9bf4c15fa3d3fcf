# ruff: noqa: E501
from fsli.support import ScriptedLM, evaluate, manager

from lm_eval_tasks.summary import format_table, summarize


class MisledByTheInstruction(ScriptedLM):
    """Always answers yes where the query has an instruction, and is right otherwise."""

    def __init__(self):
        super().__init__(lambda query: "Answer" in query or "gold" in query)


def table(names, **settings):
    tasks = list(manager().load(names)["tasks"].values())
    return format_table(summarize(tasks, evaluate(MisledByTheInstruction(), tasks, **settings)))


def test_differences_from_manual_are_marked(benchmark_data):
    variants = ["mixed_prompts", "manual_symbolic", "manual", "minimal_gen"]
    assert table([f"fsli_paws_{variant}" for variant in variants], limit=20).split("\n")[:6] == [
        "| task          | variant         | n  | accuracy        | decline          | AUC             | unparsed      |",
        "| ------------- | --------------- | -- | --------------- | ---------------- | --------------- | ------------- |",
        "| fsli_paws     | manual          | 20 | 0.500 ± 0.115   | +1.000 ± 0.000   | 0.500 ± 0.000   | N/A           |",
        "| fsli_paws     | manual_symbolic | 20 | 0.500 ± 0.115   | +1.000 ± 0.000   | 0.500 ± 0.000   | N/A           |",
        "| fsli_paws     | mixed_prompts   | 20 | 1.000 ± 0.000 * | +0.000 ± 0.000 * | 1.000 ± 0.000 * | N/A           |",
        "| fsli_paws_gen | minimal         | 20 | 1.000 ± 0.000   | +0.000 ± 0.000   | N/A             | 0.000 ± 0.000 |",
    ]


def test_few_or_different_documents_get_no_test(benchmark_data):
    names = ["fsli_paws_manual", "fsli_paws_minimal"]
    different = {names[0]: list(range(20)), names[1]: list(range(20, 40))}
    for text in (table(names, limit=18), table(names, samples=different)):
        assert "*" not in text
        assert "No paired test" in text
