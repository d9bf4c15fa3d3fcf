"""`msft inject`: plants a shortcut in clean data, and writes a training file, a test file and an anti-test file."""

from pathlib import Path

from msft_trainer.cli.arguments import InjectArguments
from msft_trainer.cli.flags import Settings, take
from msft_trainer.data.named_sets import named_files
from msft_trainer.data.options import ReadOptions
from msft_trainer.data.output import holding
from msft_trainer.data.planting_options import InjectOptions
from msft_trainer.data.table import read_table
from msft_trainer.shortcuts.inject import inject, output_paths, write_splits
from msft_trainer.shortcuts.planted import PlantedCue


def main(settings: Settings) -> None:
    args = take(InjectArguments, settings)
    cue = take(PlantedCue, settings)
    options = take(InjectOptions, settings)
    reading = take(ReadOptions, settings)
    files = _clean_files(args)
    folder = Path(args.output_dir).expanduser()
    paths = output_paths(folder, list(files.values()), overwrite=args.overwrite_output_dir)

    tables = {split: read_table(path, reading) for split, path in files.items()}
    injected = inject(tables["train"], tables.get("test"), cue, options)
    with holding(folder):
        write_splits(injected.frames, paths)

    print("Share of rows with the cue, by label:")
    print(injected.cue_shares.round(2).to_string())
    for split, path in paths.items():
        print(f"Wrote {len(injected.frames[split]):,} rows to {path}")


def _clean_files(args: InjectArguments) -> dict[str, Path]:
    """Returns the training file, and the test file if there is one."""
    files: dict[str, Path] = {}
    if args.dataset_name:
        benchmark = named_files(args.dataset_name)
        files = {split: benchmark[split] for split in ("train", "test") if split in benchmark}
    if args.train_file:
        files["train"] = Path(args.train_file)
    if args.test_file:
        files["test"] = Path(args.test_file)
    return files
