"""What the earlier fixes in an output folder found on their labelled production rows."""

import json
import logging
from pathlib import Path
from typing import Any

from msft_trainer.evaluation.intervals import Interval
from msft_trainer.fixing.results import PRODUCTION, Difference, EarlierReport, FixSummary

logger = logging.getLogger(__name__)


def earlier_reports(folder: Path, fix: FixSummary) -> list[EarlierReport]:
    """Returns the reports that were set aside, oldest first. Those with another metric or other labels are left out."""
    reports = []
    for path in sorted(folder.glob("fix-earlier-*.json"), key=lambda path: (len(path.name), path.name)):
        try:
            stored = json.loads(path.read_bytes())
            if stored.get("metric") == fix.metric and set(stored["labels"]) <= set(fix.labels):
                reports.append(_report_of(stored, path))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            logger.warning("%s cannot be read, so the rounds in the report leave it out.", path)
    return reports


def _report_of(stored: dict[str, Any], path: Path) -> EarlierReport:
    found = stored["differences"][PRODUCTION]
    difference = Difference(**{**found, "gain": Interval(**found["gain"])})
    is_proof = (stored.get("production") or {}).get("is_proof", False)
    return EarlierReport(path.with_suffix(".html").name, stored["outcome"], difference, is_proof)
