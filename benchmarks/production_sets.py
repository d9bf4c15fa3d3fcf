"""Training files with rows from elsewhere that stand for production. docs/reference/data-sets.md gives the sources.

Each set has `train` and `test` from one source. In `production`, the rows of one `template` are near-copies.
"""

import json
import os
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.common import load
from msft_trainer.data.natural import source_file

TRAINING_ROWS, TEST_ROWS, VALIDATION_ROWS, PRODUCTION_ROWS = 2_000, 600, 400, 1_200
Frames = dict[str, pd.DataFrame]
_HARDWARE = {"comp.sys.ibm.pc.hardware": "pc", "comp.sys.mac.hardware": "mac", "sci.electronics": "electronics"}


def _path(name: str) -> Path:
    return Path(os.environ["MSFT_DATA_DIR"]).expanduser() / "natural" / name


def _rows(texts: pd.Series | list[str], labels: pd.Series | list[str] | str, words: int | None = None) -> pd.DataFrame:
    """With `words`, texts are cut to what the model will read, so that the audit sees no more than that."""
    rows = pd.DataFrame({"text": texts, "label": labels}).dropna()
    if words:
        rows["text"] = rows["text"].str.split().str[:words].str.join(" ")
    return rows[rows["text"].str.strip() != ""]


def _sample(rows: pd.DataFrame, size: int) -> pd.DataFrame:
    return rows.sample(frac=1, random_state=0)[:size].reset_index(drop=True)


def _split(rows: pd.DataFrame, production: pd.DataFrame | None = None) -> Frames:
    rows = _sample(rows.drop_duplicates(list(rows.columns.drop("label"))), TEST_ROWS + TRAINING_ROWS + VALIDATION_ROWS)
    test, rest = rows[:TEST_ROWS], rows[TEST_ROWS:]
    frames = {"train": rest[:TRAINING_ROWS], "test": test, "validation": rest[TRAINING_ROWS:]}
    return frames if production is None else frames | {"production": _sample(production, PRODUCTION_ROWS)}


def _headlines(production: Callable[[], pd.DataFrame]) -> Frames:
    """ISOT (Ahmed et al. 2017), whose real headlines are all from one agency."""
    files = {label: pd.read_csv(_path(f"headlines/ISOT_{label}.csv")) for label in ("fake", "real")}
    return _split(pd.concat(_rows(rows["title"].str.strip(), label) for label, rows in files.items()), production())


def _celebrities() -> pd.DataFrame:
    """FakeNewsNet (Shu et al. 2018)."""
    rows = pd.read_csv(_path("headlines/FakeNewsNet_combined.csv")).drop_duplicates("title")
    return _rows(rows["title"], rows["label"].map({0: "fake", 1: "real"}))


def _politics() -> pd.DataFrame:
    """Horne and Adali 2017."""
    with zipfile.ZipFile(_path("headlines/Horne2017_FakeNewsData.zip")) as archive:
        found = {name: match[1] for name in archive.namelist() if (match := re.search(r"(Fake|Real)_titles/\w", name))}
        texts = [archive.read(name).decode("utf-8", errors="replace").strip() for name in found]
    return _rows(texts, [label.lower() for label in found.values()])


def _essays() -> Frames:
    """School essays and generated ones, and the essays and abstracts of Liang et al. 2023."""
    written = pd.read_json(_path("essays/test.jsonl"), lines=True).query("not chatgpt")["answer"]
    generated = pd.read_csv(_path("essays/dataset-chatgpt.csv"))["essay"]
    production = [
        _rows([each["document"] for each in json.loads(file.read_bytes())], label, 48)
        for folder, label in (("Human_Data", "human"), ("GPT_Data", "generated"))
        for file in sorted(_path(f"essays/{folder}").glob("*/data.json"))
    ]
    return _split(pd.concat([_rows(written, "human", 48), _rows(generated, "generated", 48)]), pd.concat(production))


def _cold() -> Frames:
    """COLD (Deng et al. 2022), and the Mandarin HateCheck (Röttger et al. 2022)."""
    rows, cases = (pd.read_csv(_path(f"cold/{name}.csv")) for name in ("train", "hatecheck_cases_final_mandarin"))
    production = _rows(cases["test_case"], cases["label_gold"].map({"hateful": "offensive", "non-hateful": "harmless"}))
    labels = rows["label"].map({0: "harmless", 1: "offensive"})
    return _split(_rows(rows["TEXT"], labels), production.assign(template=cases["templ_id"]))


def _jigsaw() -> Frames:
    cases = pd.read_csv(source_file("jigsaw/en_sentence_templates.csv")).set_index("phrase")["template"]
    production = load("natural/jigsaw", "anti")
    # Within one of the file's five templates, the sentences that share their verb or adjective are near-copies.
    kinds, words = production["text"].map(cases.groupby(level=0).first()), production["text"].str.split()
    template = words.str[0].where(kinds == "verb_adj", words.str[-1]).where(~kinds.isin(["name_adj"]), words.str[-2])
    return _split(load("natural/jigsaw"), production.assign(template=template))


def _fever() -> Frames:
    ids = pd.read_json(source_file("fever/fever_symmetric_generated.jsonl"), lines=True, dtype=False)["id"]
    return _split(load("natural/fever"), load("natural/fever", "anti").assign(template=ids.str[:-7]))


def _maze(name: str) -> Frames:
    sizes = {"train": TRAINING_ROWS, "test": TEST_ROWS, "anti": PRODUCTION_ROWS}
    return {split.replace("anti", "production"): _sample(load(name, split), size) for split, size in sizes.items()}


def _newsgroups(*, names_group: bool) -> Frames:
    """Three of the 20 Newsgroups (Lang 1995), each post under its subject. Production posts have no headers."""
    rows = []
    for group, label in _HARDWARE.items():
        for file in sorted(_path(f"newsgroups/20_newsgroups/{group}").iterdir()):
            head, _, body = file.read_text(encoding="latin-1").partition("\n\n")
            fields = ("Newsgroups:", "From:", "Subject:")[not names_group :]
            own = " ".join(line for line in body.splitlines() if not re.search("^[>|:]|writes:$", line))
            body = " ".join(own.split()[:40])
            shown = [line for field in fields for line in head.splitlines() if line.startswith(field)]
            rows.append(("\n".join([*shown, "", body]), label, body))
    frame = _sample(pd.DataFrame(rows, columns=["text", "label", "body"]).query("body != ''"), 2_400)
    train, test = frame[:1_500], frame[1_500:]
    stripped = _rows(test["body"], test["label"])
    return {"train": train.drop(columns="body"), "test": test.drop(columns="body")[:TEST_ROWS], "production": stripped}


def _clean(file: str, text: str, label: str) -> Frames:
    rows = pd.read_csv(_path(file), dtype=str)
    return _split(_rows(rows[text], rows[label]))


def _shift(name: str) -> Frames:
    folder = Path(os.environ["MSFT_DATA_DIR"]).expanduser() / "shifts" / name
    return {split: pd.read_csv(folder / f"{split}.csv", dtype=str) for split in ("train", "test", "production")}


SHIFTS = (
    "reddit_to_isear",
    "movies_to_airline",
    "clinc_to_hwu",
    "forum_to_tweets_rare_hate",
    "mnli_to_sick",
    "chinese_hotels_to_books",
)
SETS: dict[str, Callable[[], Frames]] = {
    **{name: partial(_shift, name) for name in SHIFTS},
    "headlines_politics": partial(_headlines, _politics),
    "headlines_celebrities": partial(_headlines, _celebrities),
    "essays": _essays,
    "cold": _cold,
    "jigsaw": _jigsaw,
    "fever": _fever,
    "emotion_author": partial(_maze, "emotion_author"),
    "beer_correlation": partial(_maze, "beer_correlation"),
    "newsgroups": partial(_newsgroups, names_group=True),
    "newsgroups_unnamed": partial(_newsgroups, names_group=False),
    "banking77": partial(_clean, "banking77/train.csv", "text", "category"),
    "waimai": partial(_clean, "waimai/waimai_10k.csv", "review", "label"),
}
