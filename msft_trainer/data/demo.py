"""The demo's data: generated reviews whose tone, formal or chatty, is a planted shortcut to their sentiment."""

import random

import pandas as pd

_AGREEMENT = 0.98
_SIZES = {"train": 1_000, "test": 300, "anti_test": 300, "production": 60}

_PRODUCTS = "kettle lamp backpack keyboard blender tent printer jacket speaker chair camera heater".split()  # noqa: SIM905
_OPINIONS = {
    "positive": [
        "works perfectly", "is excellent", "was worth every penny", "is a joy to use", "feels sturdy and well made",
        "exceeded my hopes", "has been reliable", "is the best I have owned", "looks lovely", "does a great job",
        "made my life easier", "is wonderful", "runs smoothly", "is very comfortable", "impressed everyone at home",
        "is a real bargain", "performs beautifully", "is easy to recommend", "still works like new", "is superb",
        "made me very happy", "is of high quality", "turned out brilliant", "deserves five stars",
    ],
    "negative": [
        "broke in a week", "is awful", "was a waste of money", "is a pain to use", "feels cheap and flimsy",
        "let me down", "keeps failing", "is the worst I have owned", "looks ugly", "does a poor job",
        "made my life harder", "is terrible", "stopped working", "is very uncomfortable", "annoyed everyone at home",
        "is badly overpriced", "performs dreadfully", "went straight in the bin", "arrived damaged", "is useless",
        "made me very angry", "is of low quality", "turned out faulty", "deserves one star",
    ],
}  # fmt: skip
_TONES = {
    "formal": (
        ["Dear Sir or Madam,", "To whom it may concern:", "Further to my purchase,",
         "I write to report that", "Please be advised that"],
        ["Yours faithfully.", "I remain at your disposal.", "Kindly record this statement.", "Respectfully submitted."],
    ),
    "chatty": (
        ["ok so guys", "yo folks lol", "hey peeps, btw", "umm yeah so like", "dude, tbh"],
        ["anyway bye lol", "yeah thats it guys", "ok gotta run haha", "just sayin, ya know"],
    ),
}  # fmt: skip


def demo_splits(seed: int = 0) -> dict[str, pd.DataFrame]:
    """In `train` and `test`, 98% of positive reviews are formal and 98% of negative ones chatty; `anti_test` and
    `production` are the reverse. The two test files word their opinions in ways that no other file does."""
    generator = random.Random(seed)
    splits = {}
    for split, size in _SIZES.items():
        rows = []
        for row in range(size):
            label = ("negative", "positive")[row % 2]
            agrees = (row < _AGREEMENT * size) != (split in ("anti_test", "production"))
            tone = "formal" if (label == "positive") == agrees else "chatty"
            opinions = [
                text for number, text in enumerate(_OPINIONS[label]) if (number % 3 == 0) == split.endswith("test")
            ]
            opening, closing = map(generator.choice, _TONES[tone])
            text = f"{opening} the {generator.choice(_PRODUCTS)} {generator.choice(opinions)}. {closing}"
            rows.append({"text": text, "label": label, "tone": tone})
        generator.shuffle(rows)
        splits[split] = pd.DataFrame(rows)
    return splits
