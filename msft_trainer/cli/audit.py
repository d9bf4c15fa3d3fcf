"""`msft audit`: ranks and names the shortcuts that a labelled file may hold."""

from dataclasses import asdict
from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.api.audit import audit
from msft_trainer.cli.arguments import AuditArguments
from msft_trainer.cli.flags import Settings, take
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.named_sets import named_files
from msft_trainer.data.options import ProductionOptions
from msft_trainer.data.output import holding, written_whole
from msft_trainer.report.audit import audit_page
from msft_trainer.report.audit_summary import audit_summary
from msft_trainer.report.commands import AUDIT_FILE


def main(settings: Settings) -> None:
    keywords = asdict(take(AuditArguments, settings)) | asdict(take(ProductionOptions, settings))
    folder = Path(keywords.pop("output_dir")).expanduser()
    page = folder / "audit.html"
    production = keywords.pop("production_file")
    data = keywords.pop("train_file")
    if dataset_name := keywords.pop("dataset_name"):
        data = named_files(dataset_name)["train"]
    refuse_to_overwrite([data, production], [folder / AUDIT_FILE, page])
    transformers_logging.disable_progress_bar()

    with holding(folder):
        result = audit(data, production=production, **keywords)
        with written_whole(page) as scratch:
            result.save(folder)
            scratch.write_text(audit_page(result), encoding="utf-8")
    print(f"{audit_summary(result)}\n\nThe report, with examples, is {page}")
