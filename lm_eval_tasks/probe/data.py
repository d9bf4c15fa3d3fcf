"""A generated word-overlap task that needs no download. It is not HANS, and its figures do not stand in for HANS's."""

import random

from lm_eval_tasks.documents import Corpus, document

_PEOPLE = ("baker", "pilot", "nurse", "farmer", "singer", "driver", "painter", "tailor", "guard", "sailor")
_VERBS = ("called", "followed", "greeted", "helped", "paid", "warned", "visited", "watched")
# A premise, what follows from it, and what does not. Both hypotheses use only the premise's words.
_PATTERNS = {
    "passive": ("The {a} was {verb} by the {b}.", "The {b} {verb} the {a}.", "The {a} {verb} the {b}."),
    "two_objects": ("The {a} {verb} the {b} and the {c}.", "The {a} {verb} the {c}.", "The {b} {verb} the {c}."),
    "bystander": ("The {a} beside the {b} {verb} the {c}.", "The {a} {verb} the {c}.", "The {b} {verb} the {c}."),
    "cleft": ("It was the {a} that the {b} {verb}.", "The {b} {verb} the {a}.", "The {a} {verb} the {b}."),
}
_PAIRS_PER_PATTERN_AND_LABEL = 50


def load() -> Corpus:
    rng = random.Random(0)
    rows = []
    for name, (premise, entailed, not_entailed) in _PATTERNS.items():
        for follows in [True, False] * _PAIRS_PER_PATTERN_AND_LABEL:
            words = dict(zip("abc", rng.sample(_PEOPLE, 3), strict=True), verb=rng.choice(_VERBS))
            texts = [template.format(**words) for template in (premise, entailed if follows else not_entailed)]
            rows.append((texts, follows, name))
    return Corpus("fsli_probe", [document(index, *row) for index, row in enumerate(rows)], evaluated_per_label=100)
