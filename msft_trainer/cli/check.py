import os
import sys
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.model_flags import ModelFlags
from msft_trainer.cli.parser import Parser
from msft_trainer.data.output import holding
from msft_trainer.data.table import TargetOptions
from msft_trainer.errors import UsageError
from msft_trainer.validation import flag

_NOT_CLEARED = 3


@dataclass
class CheckArguments:
    test_file: str | None = flag("The rows to edit, if not given first.")
    output_dir: str = flag("Where check.json and check.html go.", "check")
    shortcuts: list[str] | None = flag("Words or phrases that together are one cue.")
    shortcuts_file: str | None = flag("An audit.json. Each of its cues is checked.")
    findings: list[int] | None = flag("The numbers of the audit's cues to check. By default all.")
    word_lists: list[str] | None = flag("identity, countries, names, or files with a phrase on each line.")
    patterns: list[str] | None = flag("Regular expressions, or names such as headers and urls. Each is a cue.")
    against: str | None = flag("An older model, or another prompt variant, to set beside this one on the same edits.")
    fail_if_leans: bool = flag("Exit with 1 if the model leans on a cue, and with 3 if one is not cleared.", False)
    min_effect: float = flag("The smallest share of answers, or change in probability, that counts.", 0.05)
    max_predictions: int | None = flag("For each cue. By default 50,000, or a quick look if none is named.")
    seed: int = flag("Seeds the sample of rows and the edits.", 0)


def main(argv: list[str]) -> None:
    parser = Parser(
        [CheckArguments, ModelFlags, TargetOptions],
        prog="msft check",
        usage="%(prog)s FILE --model_name_or_path MODEL [flags]",
        description="Test whether a model leans on a shortcut. With no cue named, it tries the usual ones.",
    )
    parser.add_argument("file", nargs="?", help="CSV, TSV, JSON Lines, Parquet or xlsx. Labels are optional.")
    args, model, options, positional = parser.dataclasses(argv)
    if (positional.file is None) == (args.test_file is None):
        raise UsageError("Give the rows once: as a file before the flags, or as --test_file.")
    if args.findings and not args.shortcuts_file:
        raise UsageError("--findings picks from an audit. Give that with --shortcuts_file audit.json.")
    folder = Path(args.output_dir).expanduser()

    # These take seconds to import, which flags that conflict should not wait for.
    from accelerate import PartialState

    from msft_trainer.api.check import check
    from msft_trainer.checking.search import THOROUGH
    from msft_trainer.data.preferences import preferences_in
    from msft_trainer.models.any_model import OnEveryProcess
    from msft_trainer.models.hardware import has_accelerator, keep_freed_memory
    from msft_trainer.report.check import why_not_cleared

    transformers_logging.disable_progress_bar()
    keep_freed_memory()
    is_launched = int(os.environ.get("WORLD_SIZE", "1")) > 1
    state = PartialState(cpu=model.use_cpu or not has_accelerator()) if is_launched else None

    # A release must not pass on a quick look.
    limit = THOROUGH.max_predictions if args.fail_if_leans and args.max_predictions is None else args.max_predictions
    is_main = state is None or state.is_main_process
    with holding(folder) if is_main else nullcontext():
        rows = positional.file or args.test_file
        if (pairs := preferences_in(rows, options, "")) is not None:
            if is_launched:
                raise UsageError("A reward model is checked on one process. Run msft check without a launcher.")
            models = [model.load_reward_model(name) for name in (model.model_name_or_path, args.against) if name]
        else:
            models = [model.load(folder)]
            models += [model.load(folder, args.against, beside=models[0])] if args.against else []
        if state is not None:
            models = [OnEveryProcess(each, state.process_index, state.num_processes) for each in models]
        result = check(
            models[0],
            pairs or rows,
            shortcuts=list(filter(None, [args.shortcuts, args.shortcuts_file and Path(args.shortcuts_file)])) or None,
            findings=args.findings,
            word_lists=args.word_lists,
            patterns=args.patterns,
            against=models[1] if args.against else None,
            min_effect=args.min_effect,
            max_predictions=limit,
            seed=args.seed,
            **asdict(options),
        )
        if not is_main:
            return
        result.model, result.against = (
            model.model_name_or_path + f" ({model.variant})" * bool(model.prompt_task),
            args.against,
        )
        result.save(folder)
    print(f"{result}\n\nThe report is {folder / 'check.html'}")
    if args.fail_if_leans and result.leans:
        sys.exit("The model leans on a cue.")
    if args.fail_if_leans and not result.is_cleared:
        parser.exit(_NOT_CLEARED, f"{why_not_cleared(result)}\n")
