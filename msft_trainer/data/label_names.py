"""When two spellings are one label."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

# A comma is a decimal one unless three digits follow. "007" is a code, not the number 7.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)(e[+-]\d\d?)?", re.ASCII)


def label_key(label: str) -> Decimal | str:
    """Equal for two spellings of one class."""
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("\N{MINUS SIGN}", "-").split())
    plain = re.sub(r"(?<=\w)\.$", "", plain)
    return Decimal(plain.replace(",", ".")) if _NUMBER.fullmatch(plain) else plain


def some(labels: Iterable[object]) -> str:
    """A few of the labels, for a message."""
    shown = [repr(str(label)[:60]) for label in labels]
    return ", ".join(shown[:10]) + (f" and {len(shown) - 10:,} more" if len(shown) > 10 else "")
