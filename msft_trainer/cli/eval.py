"""`msft eval`: lm-eval with the fsli_* tasks and the prefix cache, and a table that compares the variants."""

from importlib.util import find_spec

from msft_trainer.errors import UsageError


def main(argv: list[str]) -> None:
    if find_spec("lm_eval") is None:
        raise UsageError('lm-eval is not installed. Add it with: pip install "msft-trainer[eval]"')
    from lm_eval_tasks.harness import run
    from lm_eval_tasks.summary import format_table

    if rows := run(argv):
        print(format_table(rows))
