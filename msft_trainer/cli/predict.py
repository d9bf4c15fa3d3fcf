"""`msft predict`: labels a file with a classifier, and scores it if it has labels."""

from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.arguments import PredictArguments
from msft_trainer.cli.flags import Settings, take
from msft_trainer.cli.model_flags import ModelFlags
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.options import TargetOptions
from msft_trainer.data.output import holding, write_json
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError
from msft_trainer.models.hardware import keep_freed_memory
from msft_trainer.report.scores import scores_table
from msft_trainer.runs.prediction import predict, read_file_for


def main(settings: Settings) -> None:
    args = take(PredictArguments, settings)
    model_flags = take(ModelFlags, settings)
    options = take(TargetOptions, settings)
    folder = Path(args.output_dir).expanduser()
    predictions_path = folder / f"predictions.{args.output_format}"
    scores_path = folder / "predict_results.json"
    refuse_to_overwrite([args.test_file], [predictions_path, scores_path])
    transformers_logging.disable_progress_bar()
    keep_freed_memory()

    with holding(folder):
        for path in (predictions_path, scores_path):
            if path.exists():
                raise UsageError(f"{path} already exists. Choose another --output_dir, or delete it.")
        classifier, table = read_file_for(model_flags.load(folder), args.test_file, options)
        frame, scores = predict(classifier, table, predictions_path)
        write_table(frame, predictions_path, for_spreadsheet=True)
        if scores:
            write_json(scores_path, classifier.target.stamp() | scores)
            print(scores_table(scores, {"file": ""}))
    print(f"Wrote {len(frame):,} predictions to {predictions_path}")
