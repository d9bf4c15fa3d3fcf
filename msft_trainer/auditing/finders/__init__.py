"""One module per place where a shortcut can hide. Each has `find(study)`, which yields the cues that pass its tests."""

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.finders import columns, form, pairs, styles, topics, wording
from msft_trainer.auditing.study import Study


def find_cues(study: Study, clustering: styles.Clustering | None) -> list[Cue]:
    cues = [cue for finder in (wording, topics, form, pairs, columns) for cue in finder.find(study)]
    return [*cues, *styles.find(study, clustering)]
