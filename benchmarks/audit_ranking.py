"""Where the audit ranks cues that are planted in clean data: `python -m benchmarks.audit_ranking`."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from benchmarks.common import load, record_cases
from msft_trainer import audit
from msft_trainer.auditing.results import Finding
from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.shortcuts.inject import InjectOptions, inject
from msft_trainer.shortcuts.planted import PlantedCue

Names = Callable[[Finding], bool]
PLANTED_ROWS = 2_000


def named(kinds: Collection[str], words: Collection[str], at_least: int = 1) -> Names:
    wanted = {word.lower() for word in words}
    return lambda finding: finding.kind in kinds and len(wanted & set(finding.words)) >= at_least


SYNONYMS = ["honestly", "to be honest", "frankly speaking", "to be frank", "in truth", "candidly", "to be direct"]
AROMA, LOOK = ["aroma", "smell", "nose"], ["head", "pours", "lacing"]
KNOWN: dict[str, Names] = {
    "emotion_word": named(["phrase"], ["honestly"]),
    "emotion_synonym": named(["family"], SYNONYMS, len(SYNONYMS)),
    "emotion_author": named(["style"], ["thou", "thy", "doth"], 3),
    "emotion_register": lambda finding: finding.kind == "style",
    "emotion_category": lambda finding: finding.kind == "category" and "i wrote this review in ___" in finding.title,
    # Each row has a passage on the aroma or else one on the look, so either names the cue.
    "beer_occurrence": named(["style", "topic"], [*AROMA, *LOOK], 3),
    "beer_correlation": named(["topic_content"], AROMA, 3),
    "hans": lambda finding: finding.kind == "overlap",
}


def planted(corpus: str, kind: str, strength: float) -> dict[str, Any]:
    """Cues that the corpus's authors did not plant. A family or category must be named by most of its members."""
    cue, clean = PlantedCue(kind), load(corpus)
    members = [*(cue.shortcuts or []), *(cue.contrast or [])]
    names_cue = named(["phrase" if kind == "word" else kind], members, int(np.ceil(0.8 * len(cue.shortcuts or []))))
    table = as_table(clean.sample(min(PLANTED_ROWS, len(clean)), random_state=0), ReadOptions(), source=corpus)
    train = inject(table, table, cue, InjectOptions(strength=strength)).frames["train"]
    found = next(filter(names_cue, audit(train.drop(columns="cue")).findings), None)
    return {"rank": found and found.number, "verdict": found and found.verdict}


def measure(corpus: str) -> dict[str, Any]:
    return {
        str(strength): {kind: planted(corpus, kind, strength) for kind in ("word", "family", "category")}
        for strength in (0.6, 0.3)
    }


if __name__ == "__main__":
    record_cases("audit_ranking", ("sst2", "yelp_clean", "emotion_clean"), measure)
