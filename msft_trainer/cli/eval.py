"""`msft eval`: lm-eval with the fsli_* tasks and the prefix cache, and a table that compares the variants."""

from msft_trainer.cli.model_flags import check_lm_eval_is_installed


def main(argv: list[str]) -> None:
    check_lm_eval_is_installed()
    from lm_eval_tasks.harness import run
    from lm_eval_tasks.summary import format_table

    if rows := run(argv):
        print(format_table(rows))
