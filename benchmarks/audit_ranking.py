"""Where the audit ranks known cues: `python -m benchmarks.audit_ranking`."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import load, record
from msft_trainer import audit
from msft_trainer.auditing import Finding
from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.shortcuts.inject import InjectOptions, inject
from msft_trainer.shortcuts.planted import PlantedCue

Names = Callable[[Finding], bool]
PLANTED_ROWS = 2_000
PLANTED_SEEDS = (0, 1)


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


def ranked(frame: pd.DataFrame, names_cue: Names) -> dict[str, Any]:
    findings = audit(frame).findings
    top = [{"title": item.title, "verdict": item.verdict, "strength": round(item.strength, 3)} for item in findings[:3]]
    return {"rank": next((finding.number for finding in findings if names_cue(finding)), None), "top": top}


def planted_ranks(corpus: str, kind: str, strength: float) -> list[int | None]:
    """Cues that the corpus's authors did not plant. A family or category must be named by most of its members."""
    cue, clean, ranks = PlantedCue(kind), load(corpus), []
    members = [*(cue.shortcuts or []), *(cue.contrast or [])]
    names_cue = named(["phrase" if kind == "word" else kind], members, int(np.ceil(0.8 * len(cue.shortcuts or []))))
    for seed in PLANTED_SEEDS:
        table = as_table(clean.sample(min(PLANTED_ROWS, len(clean)), random_state=seed), ReadOptions(), source=corpus)
        train = inject(table, table, cue, InjectOptions(strength=strength, seed=seed)).frames["train"]
        ranks.append(ranked(train.drop(columns="cue"), names_cue)["rank"])
    return ranks


def main() -> None:
    results: dict[str, dict[str, Any]] = {"known": {}, "planted": {}, "clean": {}}
    for name, names_cue in KNOWN.items():
        results["known"][name] = ranked(load(name), names_cue)
        print(name, results["known"][name]["rank"], flush=True)
    for corpus in ("emotion_clean", "sst2", "yelp_clean"):
        verdicts = [finding.verdict for finding in audit(load(corpus)).findings]
        results["clean"][corpus] = {verdict: verdicts.count(verdict) for verdict in ("shortcut", "unclear", "signal")}
        print(corpus, results["clean"][corpus], flush=True)
        for kind in ("word", "family", "category"):
            for strength in (0.6, 0.3):
                ranks = results["planted"][f"{corpus} {kind} {strength}"] = planted_ranks(corpus, kind, strength)
                print(corpus, kind, strength, ranks, flush=True)
    record("audit_ranking", results)


if __name__ == "__main__":
    main()
