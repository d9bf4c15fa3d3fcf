"""Every exported name is on the API page, and documents its arguments, its result and an example."""

import ast
import inspect
import re
import textwrap
from pathlib import Path

import griffe
import pytest

import lm_eval_tasks
import msft_trainer

PAGE = Path(__file__).parents[1] / "docs/reference/api.md"
EXPORTS = {name: getattr(package, name) for package in (msft_trainer, lm_eval_tasks) for name in package.__all__}
NEVER_BUILT_BY_USERS = {"Plan"}
"""A trainer makes it, so its attributes are documented in place of its arguments."""


def sections(name):
    docstring = griffe.Docstring(inspect.cleandoc(EXPORTS[name].__doc__))
    return {section.kind.value: section.value for section in docstring.parse("google", warnings=False)}


def test_the_page_has_every_exported_name():
    assert set(EXPORTS) <= set(re.findall(r"^::: [\w.]+\.(\w+)$", PAGE.read_text(), re.MULTILINE))


@pytest.mark.parametrize("name", EXPORTS)
def test_the_documented_arguments_are_the_real_ones(name):
    if name in NEVER_BUILT_BY_USERS:
        assert sections(name)["attributes"]
        return
    parameters = inspect.signature(EXPORTS[name]).parameters
    documented = {each.name.lstrip("*") for each in sections(name).get("parameters", []) if each.description}
    assert documented == {each for each in parameters if not each.startswith("_")}


@pytest.mark.parametrize("name", [name for name, value in EXPORTS.items() if inspect.isfunction(value)])
def test_a_function_documents_its_result(name):
    assert "returns" in sections(name)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_example_uses_the_name_and_gives_only_keywords_that_exist(name):
    examples = re.findall(r"```python\n(.*?)```", EXPORTS[name].__doc__, re.DOTALL)
    assert any(name.lower() in example.lower() for example in examples)
    for example in examples:
        for node in ast.walk(ast.parse(textwrap.dedent(example))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in EXPORTS:
                keywords = {each.arg: None for each in node.keywords if each.arg}
                inspect.signature(EXPORTS[node.func.id]).bind_partial(**keywords)
