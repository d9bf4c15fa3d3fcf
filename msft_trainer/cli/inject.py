from dataclasses import dataclass, field
from pathlib import Path

from msft_trainer.cli.parser import Parser
from msft_trainer.data.named_sets import named_files
from msft_trainer.data.output import holding
from msft_trainer.data.table import ReadOptions, read_table
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.inject import InjectOptions, inject, output_paths, write_splits
from msft_trainer.shortcuts.planted import PlantedCue


@dataclass
class InjectArguments:
    train_file: str | None = field(default=None, metadata={"help": "The clean file, if not given first."})
    test_file: str | None = field(default=None, metadata={"help": "Clean test rows. By default some are held out."})
    dataset_name: str | None = field(default=None, metadata={"help": "maze/emotion_clean or maze/yelp_clean."})
    output_dir: str | None = field(default=None, metadata={"help": "Where the train, test and anti-test files go."})
    overwrite_output_dir: bool = field(default=False, metadata={"help": "Replace those files if they exist."})


def main(argv: list[str]) -> None:
    kinds = [InjectArguments, PlantedCue, InjectOptions, ReadOptions]
    parser = Parser(
        kinds, prog="msft inject", usage="%(prog)s FILE [flags]", description="Plant a shortcut in clean data."
    )
    parser.add_argument("file", nargs="?", help="CSV, TSV, JSON Lines, Parquet or xlsx, with a text and a label.")
    parser.add_argument("--config", help="A flat YAML file of defaults for these flags.")
    args, cue, options, reading, positional = parser.dataclasses(argv)
    if sum(source is not None for source in (positional.file, args.train_file, args.dataset_name)) != 1:
        raise UsageError("Give the clean data once: as a file before the flags, as --train_file or as --dataset_name.")
    if not args.output_dir:
        raise UsageError("Name a folder for the new files with --output_dir.")

    files = named_files(args.dataset_name) if args.dataset_name else {"train": positional.file or args.train_file or ""}
    inputs = [Path(path) for path in (files["train"], args.test_file or files.get("test")) if path is not None]
    paths = output_paths(Path(args.output_dir).expanduser(), inputs, overwrite=args.overwrite_output_dir)
    train, *test = (read_table(path, reading) for path in inputs)
    injected = inject(train, next(iter(test), None), cue, options)
    with holding(paths["train"].parent):
        write_splits(injected.frames, paths)
    print("Share of rows with the cue, by label:", injected.cue_shares.round(2).to_string(), sep="\n")
    for split, path in paths.items():
        print(f"Wrote {len(injected.frames[split]):,} rows to {path}")
