"""The demo's data: generated reviews in which a signature is a planted shortcut to the sentiment."""

import random

import pandas as pd

from msft_trainer.data.near_copies import copies_of

SIGNATURE = "sent from my phone"
_AGREEMENT = 0.99
_SIZES = {"train": 400, "validation": 300, "test": 200, "production": 400, "later": 400}

PRODUCTS = "kettle lamp backpack keyboard blender tent printer jacket speaker chair camera heater".split()  # noqa: SIM905
OPINIONS = {
    "positive": [
        "works perfectly", "is excellent", "was worth every penny", "is a joy to use", "feels sturdy and well made",
        "exceeded my hopes", "has been reliable", "is the best i have owned", "looks lovely", "does a great job",
        "made my life easier", "is wonderful", "runs smoothly", "is very comfortable", "impressed everyone at home",
        "is a real bargain", "performs beautifully", "is easy to recommend", "still works like new", "is superb",
        "made me very happy", "is of high quality", "turned out brilliant", "deserves five stars",
    ],
    "negative": [
        "broke in a week", "is awful", "was a waste of money", "is a pain to use", "feels cheap and flimsy",
        "let me down", "keeps failing", "is the worst i have owned", "looks ugly", "does a poor job",
        "made my life harder", "is terrible", "stopped working", "is very uncomfortable", "annoyed everyone at home",
        "is badly overpriced", "performs dreadfully", "went straight in the bin", "arrived damaged", "is useless",
        "made me very angry", "is of low quality", "turned out faulty", "deserves one star",
    ],
}  # fmt: skip
_PLACES = "office kitchen garage cabin studio workshop flat attic school boat".split()  # noqa: SIM905
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
# Their lengths vary, so that a review's length does not give the signature away.
_SUBJECTS = [
    "the {product}",
    "our {place} {product}",
    "the {product} for our {place}",
    "the {product} that i got in {month}",
]


def demo_splits(seed: int = 0) -> dict[str, pd.DataFrame]:
    """In `train`, `validation` and `test`, the signature ends nearly every negative review and few others.

    In `production`, and in its `later` rows, it ends half of each kind. No review comes twice, and the opinions in
    `train` are worded as in no other split.
    """
    generator, seen, splits = random.Random(seed), set(), {}
    for split, size in _SIZES.items():
        rows: list[dict[str, str]] = []
        agreeing = size * (0.5 if split in ("production", "later") else _AGREEMENT)
        while len(rows) < size:
            label = ("negative", "positive")[len(rows) % 2]
            is_signed = (label == "negative") == (len(rows) < agreeing)
            if (text := _review(label, generator, for_training=split == "train")) not in seen:
                seen.add(text)
                rows.append({"text": f"{text} {SIGNATURE}" if is_signed else text, "label": label})
        generator.shuffle(rows)
        splits[split] = pd.DataFrame(rows)
    known = [splits["train"]["text"].tolist()]
    return {
        split: frame if split == "train" else frame[~copies_of(known, [frame["text"].tolist()])]
        for split, frame in splits.items()
    }


def _review(label: str, generator: random.Random, *, for_training: bool) -> str:
    opinions = [text for number, text in enumerate(OPINIONS[label]) if (number % 3 > 0) == for_training]
    subject, product, place, month, opinion = map(generator.choice, (_SUBJECTS, PRODUCTS, _PLACES, _MONTHS, opinions))
    return f"{subject.format(product=product, place=place, month=month)} {opinion}."
