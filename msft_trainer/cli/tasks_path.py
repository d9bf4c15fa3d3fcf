"""`msft tasks-path`: prints the folder for `lm_eval --include_path`."""

from pathlib import Path

import lm_eval_tasks
from msft_trainer.cli.flags import Settings


def main(settings: Settings) -> None:
    print(Path(lm_eval_tasks.__file__).parent)
