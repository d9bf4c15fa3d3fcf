"""`msft fix`: finds a model's shortcuts, trains past them, and checks that it worked."""

from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.api.fix import PAGE, fix
from msft_trainer.cli.flags import Settings


def main(settings: Settings) -> None:
    settings.setdefault("output_dir", "fixed")
    transformers_logging.disable_progress_bar()
    result = fix(**settings)
    print(f"\n{result}\nThe report is {Path(settings['output_dir']) / PAGE}")
