"""`msft check`: tests whether a model leans on a shortcut, and can turn the verdict into an exit code."""

import os
import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers.utils import logging as transformers_logging

from msft_trainer.api.check import Check, check
from msft_trainer.checking.search import THOROUGH
from msft_trainer.cli.arguments import CheckArguments
from msft_trainer.cli.flags import Settings, take
from msft_trainer.cli.model_flags import ModelFlags
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.options import TargetOptions
from msft_trainer.data.output import holding
from msft_trainer.data.preferences import preferences_in
from msft_trainer.errors import UsageError
from msft_trainer.models.any_model import OnEveryProcess
from msft_trainer.models.hardware import has_accelerator, keep_freed_memory
from msft_trainer.report.check import why_not_cleared

_NOT_CLEARED = 3
_NOT_KEYWORDS = ("test_file", "output_dir", "shortcuts_file", "against", "fail_if_leans")
"""Every other field of `CheckArguments` is handed to `check` under its own name."""


def main(settings: Settings) -> None:
    args = take(CheckArguments, settings)
    model_flags = take(ModelFlags, settings)
    options = take(TargetOptions, settings)
    folder = Path(args.output_dir).expanduser()
    refuse_to_overwrite([args.test_file], [folder / "check.json", folder / "check.html"])
    transformers_logging.disable_progress_bar()
    keep_freed_memory()

    state = None
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        state = PartialState(cpu=model_flags.use_cpu or not has_accelerator())
    is_main_process = state is None or state.is_main_process

    with holding(folder) if is_main_process else nullcontext():
        pairs = preferences_in(args.test_file, options, "")
        if pairs is None:
            model, older = _load_classifiers(model_flags, args.against, folder, state)
        else:
            model, older = _load_reward_models(model_flags, args.against, state)
        result = check(model, pairs or args.test_file, against=older, **_keywords(args), **asdict(options))
        if not is_main_process:
            return
        result.model = model_flags.title
        result.against = args.against
        result.save(folder)

    print(f"{result}\n\nThe report is {folder / 'check.html'}")
    if args.fail_if_leans:
        _exit_unless_cleared(result)


def _load_classifiers(
    flags: ModelFlags, against: str | None, folder: Path, state: PartialState | None
) -> tuple[Any, Any]:
    """Returns the model, and the one to set it against or `None`. Under a launcher, the processes share the rows."""

    def shared(model: Any) -> Any:
        if state is None:
            return model
        return OnEveryProcess(model, state.process_index, state.num_processes)

    model = flags.load(folder)
    if not against:
        return shared(model), None
    return shared(model), shared(flags.load(folder, against, beside=model))


def _load_reward_models(flags: ModelFlags, against: str | None, state: PartialState | None) -> tuple[Any, Any]:
    if state is not None:
        raise UsageError("A reward model is checked on one process. Run msft check without a launcher.")
    model = flags.load_reward_model(flags.model_name_or_path)
    if not against:
        return model, None
    return model, flags.load_reward_model(against)


def _keywords(args: CheckArguments) -> dict[str, Any]:
    """Returns the flags in the form that `check` takes."""
    keywords = {name: value for name, value in asdict(args).items() if name not in _NOT_KEYWORDS}
    cues: list[Any] = []
    if args.shortcuts:
        cues.append(args.shortcuts)
    if args.shortcuts_file:
        cues.append(Path(args.shortcuts_file))
    keywords["shortcuts"] = cues or None
    if args.fail_if_leans and args.max_predictions is None:  # A release must not pass on a quick look.
        keywords["max_predictions"] = THOROUGH.max_predictions
    return keywords


def _exit_unless_cleared(result: Check) -> None:
    if result.leans:
        sys.exit("The model leans on a cue.")
    if not result.is_cleared:
        print(why_not_cleared(result), file=sys.stderr)
        sys.exit(_NOT_CLEARED)
