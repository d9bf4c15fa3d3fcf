"""Names and ranks the shortcuts that labelled data may hold. Nothing here trains a network."""

from msft_trainer.auditing.results import Audit, Finding
from msft_trainer.auditing.search import audit

__all__ = ["Audit", "Finding", "audit"]
