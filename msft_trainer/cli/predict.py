from dataclasses import dataclass, field
from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.model_flags import ModelFlags
from msft_trainer.cli.parser import Parser
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.output import holding, write_json
from msft_trainer.data.table import TargetOptions
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError
from msft_trainer.models.hardware import keep_freed_memory
from msft_trainer.report.scores import scores_table
from msft_trainer.runs.prediction import predict, read_file_for

_RESULTS_FILE = "predict_results.json"


@dataclass
class PredictArguments:
    output_dir: str = field(metadata={"help": "Where the predictions and their scores go."})
    test_file: str | None = field(default=None, metadata={"help": "The file to label, if not given first."})
    output_format: str = field(
        default="csv",
        metadata={"help": "The predictions' format.", "choices": ["csv", "tsv", "jsonl", "parquet", "xlsx"]},
    )


def main(argv: list[str]) -> None:
    parser = Parser(
        [PredictArguments, ModelFlags, TargetOptions],
        prog="msft predict",
        description="Label a file, and score it if it has labels.",
    )
    parser.add_argument("file", nargs="?", help="The file to label: CSV, TSV, JSON Lines, Parquet or xlsx.")
    args, model, options, positional = parser.dataclasses(argv)
    if (positional.file is None) == (args.test_file is None):
        raise UsageError("Give the file to label once: first, or as --test_file.")
    output = Path(args.output_dir).expanduser() / f"predictions.{args.output_format}"
    transformers_logging.disable_progress_bar()
    keep_freed_memory()
    refuse_to_overwrite([positional.file or args.test_file], [output])
    with holding(output.parent):
        for path in (output, output.with_name(_RESULTS_FILE)):
            if path.exists():
                raise UsageError(f"{path} already exists. Choose another --output_dir, or delete it.")
        classifier, table = read_file_for(model.load(output.parent), positional.file or args.test_file, options)
        frame, scores = predict(classifier, table, output)
        write_table(frame, output, for_spreadsheet=True)
        if scores:
            write_json(output.with_name(_RESULTS_FILE), classifier.target.stamp() | scores)
            print(scores_table(scores, {"file": ""}))
    print(f"Wrote {len(frame):,} predictions to {output}")
