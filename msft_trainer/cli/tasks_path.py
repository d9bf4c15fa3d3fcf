"""`msft tasks-path`: prints the folder for `lm_eval --include_path`."""

import argparse
from pathlib import Path

import lm_eval_tasks


def main(argv: list[str]) -> None:
    description = "Print the folder of the fsli_* tasks, for lm_eval --include_path."
    argparse.ArgumentParser(prog="msft tasks-path", description=description).parse_args(argv)
    print(Path(lm_eval_tasks.__file__).parent)
