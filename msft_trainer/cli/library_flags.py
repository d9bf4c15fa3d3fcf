"""Reads the flags of the installed transformers and lm-eval from their source, since importing either takes seconds.

A reader may list a flag too many, which the real parser then refuses. It must not miss one, so it returns `None` when
the source is not laid out as it expects.
"""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

LibraryFlags = dict[str, str]
"""Each flag, and the most values that it may take as argparse's `nargs`."""

FLAG = re.compile(r"--?[A-Za-z][\w-]*")
_ONE_VALUE = {"bool", "float", "int", "str", "None", "Optional"}


def training_flags() -> LibraryFlags | None:
    body = [node for tree in _source("transformers", "training_args.py") for node in tree.body]
    arguments = next((node for node in body if getattr(node, "name", None) == "TrainingArguments"), None)
    if not isinstance(arguments, ast.ClassDef) or arguments.bases:
        return None
    flags: LibraryFlags = {}
    for node in (node for each in arguments.body if not isinstance(each, ast.FunctionDef) for node in ast.walk(each)):
        if isinstance(node, ast.AnnAssign):
            nargs = "?" if set(re.findall(r"\w+", ast.unparse(node.annotation))) <= _ONE_VALUE else "*"
            flags |= dict.fromkeys([f"--{ast.unparse(node.target)}", *_flags_in(node)], nargs)
    return flags if "--output_dir" in flags else None


def lm_eval_flags() -> LibraryFlags | None:
    flags = {flag: "?" for tree in _source("lm_eval", "_cli/*.py") for flag in _flags_in(tree)}
    return flags if "--tasks" in flags else None


def _source(package: str, pattern: str) -> list[ast.Module]:
    spec = find_spec(package)
    folders = (spec and spec.submodule_search_locations) or []
    return [ast.parse(path.read_bytes()) for folder in folders for path in sorted(Path(folder).glob(pattern))]


def _flags_in(tree: ast.AST) -> list[str]:
    strings = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [string for string in strings if FLAG.fullmatch(string)]
