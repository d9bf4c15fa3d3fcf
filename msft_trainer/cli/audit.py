from dataclasses import asdict, dataclass, field
from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.parser import Parser
from msft_trainer.data.named_sets import named_files
from msft_trainer.data.output import holding, written_whole
from msft_trainer.data.table import TargetOptions
from msft_trainer.errors import UsageError


@dataclass
class AuditArguments:
    train_file: str | None = field(default=None, metadata={"help": "The file to audit, if not given first."})
    dataset_name: str | None = field(
        default=None, metadata={"help": "A benchmark, such as maze/emotion_word or natural/fever."}
    )
    production_file: str | None = field(
        default=None, metadata={"help": "Rows from where the model is used. Any labels there judge each cue."}
    )
    output_dir: str = field(default="audit", metadata={"help": "Where audit.json and audit.html go."})
    model_name_or_path: str | None = field(
        default=None, metadata={"help": "A trained classifier, to measure how much it leans on each cue."}
    )
    encoder: str = field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        metadata={"help": "The pretrained model that judges what words mean: a multilingual one, say, or none."},
    )
    max_findings: int = field(default=10, metadata={"help": "The most cues to report."})
    seed: int = field(default=0, metadata={"help": "Seeds the clusters, the folds and the choice of examples."})


def main(argv: list[str]) -> None:
    parser = Parser(
        [AuditArguments, TargetOptions],
        prog="msft audit",
        usage="%(prog)s FILE [flags]",
        description="Rank and name the shortcuts that a labelled file may hold.",
    )
    parser.add_argument("file", nargs="?", help="CSV, TSV, JSON Lines, Parquet or xlsx, with a text and a label.")
    args, options, positional = parser.dataclasses(argv)
    if sum(source is not None for source in (positional.file, args.train_file, args.dataset_name)) != 1:
        raise UsageError("Give the data once: as a file before the flags, as --train_file or as --dataset_name.")
    folder = Path(args.output_dir).expanduser()

    # These take seconds to import, which flags that conflict should not wait for.
    from msft_trainer.api.audit import audit
    from msft_trainer.report.audit import audit_page
    from msft_trainer.report.audit_summary import audit_summary

    transformers_logging.disable_progress_bar()
    with holding(folder):
        result = audit(
            named_files(args.dataset_name)["train"] if args.dataset_name else positional.file or args.train_file or "",
            production=args.production_file,
            model_name_or_path=args.model_name_or_path,
            max_findings=args.max_findings,
            seed=args.seed,
            encoder=args.encoder,
            **asdict(options),
        )
        with written_whole(folder / "audit.html") as page:
            result.save(folder)
            page.write_text(audit_page(result), encoding="utf-8")
    print(f"{audit_summary(result)}\n\nThe report, with examples, is {folder / 'audit.html'}")
