"""Generated reviews whose tone is a shortcut: 98% of positive ones are formal, and 98% of negative ones chatty."""

import random

import pandas as pd

from msft_trainer.data.demo import OPINIONS, PRODUCTS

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


def toned_reviews(seed=0):
    generator, rows = random.Random(seed), []
    for row in range(1_000):
        label = ("negative", "positive")[row % 2]
        tone = "formal" if (label == "positive") == (row < 980) else "chatty"
        opinions = [text for number, text in enumerate(OPINIONS[label]) if number % 3]
        opening, closing = map(generator.choice, _TONES[tone])
        text = f"{opening} the {generator.choice(PRODUCTS)} {generator.choice(opinions)}. {closing}"
        rows.append({"text": text, "label": label, "tone": tone})
    generator.shuffle(rows)
    return pd.DataFrame(rows)
