"""One module per place where a shortcut can hide. Each has a `find` that yields the cues that pass its tests."""

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import Evidence
from msft_trainer.auditing.finders import columns, form, pairs, styles, topics, word_lists, wording


def find_cues(evidence: Evidence, clustering: styles.Clustering | None) -> list[Cue]:
    cues = [cue for finder in (wording, word_lists, topics, form, pairs, columns) for cue in finder.find(evidence)]
    return [*cues, *styles.find(evidence, clustering)]
