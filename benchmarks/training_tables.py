"""The tables of docs/explanation/training-results.md and paper-results.md."""

import json
from collections.abc import Sequence
from typing import Any

from benchmarks.common import TRAINING_RESULTS, Table, recorded

_FIGURES = ("test_accuracy", "anti_accuracy", "test_macro_f1", "anti_macro_f1")
_TITLES = ["Test", "Anti-test", "Test macro-F1", "Anti-test macro-F1"]
_RECORDED = json.loads(TRAINING_RESULTS.read_bytes())

# Each comparison of recipes/targets/, with its title.
_TARGETS = {
    "emotion_author": "Emotion author",
    "beer_occurrence": "Beer occurrence",
    "beer_correlation": "Beer correlation",
    "beer_correlation_untold": "Beer correlation, told nothing",
    "emotion_word": "Emotion word",
    "emotion_synonym": "Emotion synonym",
    "emotion_clean": "Emotion clean",
}
# The MSFT paper's Table 5: BERT on Emotion, test / anti-test.
_PAPER_BY_ALPHA = {
    0.1: "74.1 / 19.0",
    0.5: "76.0 / 17.1",
    2: "74.6 / 16.8",
    10: "73.6 / 10.4",
    100: "74.2 / 9.7",
    1000: "76.5 / 9.0",
}

Entry = dict[str, Any]


def methods_of(comparison: str) -> dict[str, Entry]:
    return _RECORDED["comparisons"][comparison]["methods"]


def _single(run: str, keys: Sequence[str] = _FIGURES) -> Entry:
    results = _RECORDED["single_runs"][run]
    return {key: {"mean": results[key], "sd": None} for key in keys}


def _cell(entry: Entry, key: str) -> str:
    if key not in entry:
        return ""
    mean, spread = entry[key]["mean"], entry[key]["sd"]
    return f"{100 * mean:.1f}" + ("" if spread is None else f" ± {100 * spread:.1f}")


def _cells(entry: Entry) -> list[str]:
    return [_cell(entry, key) for key in _FIGURES]


def _accuracies(entry: Entry) -> str:
    return " / ".join(_cells(entry)[:2])


def _ranked(methods: dict[str, Entry]) -> Table:
    """Plain training, and then the others as `msft compare` ranks them."""

    def place(name: str) -> tuple[bool, float]:
        return name != "none", -min(methods[name][key]["mean"] for key in _FIGURES[2:] if key in methods[name])

    return [[f"`{name}`", *_cells(methods[name])] for name in sorted(methods, key=place)]


def targets() -> Table:
    rows = [["Set", "Method", *_TITLES]]
    for name, title in _TARGETS.items():
        rows += [["" if place else title, *row] for place, row in enumerate(_ranked(methods_of(name)))]
    return rows


def every_method() -> Table:
    declared = {name: _single(f"emotion_author_{name}") for name in ("erase", "swap")}
    sets = {
        "A style (Emotion)": methods_of("every_method_emotion_author") | declared,
        "A topic (Beer)": methods_of("every_method_beer_correlation") | {"erase": _single("beer_correlation_erase")},
        "A word (Emotion)": methods_of("every_method"),
    }
    names = sorted({name for methods in sets.values() for name in methods}, key=lambda name: (name != "none", name))
    cells = (
        [f"`{name}`", *(_accuracies(each[name]) if name in each else "" for each in sets.values())] for name in names
    )
    return [["Method", *sets], *cells]


def alpha_grid() -> Table:
    word, output = methods_of("alpha_grid"), methods_of("alpha_grid_output_layer")
    rows = [["Alpha", "Word embeddings", "The layer's output", "The paper, with BERT"]]
    rows.append(["1 (plain)", _accuracies(word["none"]), _accuracies(output["none"]), ""])
    for alpha, paper in _PAPER_BY_ALPHA.items():
        name = f"stretch alpha={alpha:g}"
        rows.append([f"{alpha:g}", _accuracies(word[name]), _accuracies(output[name]), paper])
    return [*rows, ["`drop`", _accuracies(word["drop"]), "", "65.5 / 17.6"]]


def other_models() -> Table:
    distilbert = {method: _single(f"distilbert_{method}") for method in ("none", "stretch")}
    # The paper's figures are from its Tables 3, 5 and 8 to 10, at our alpha.
    models = [
        ("BERT, 2 epochs", methods_of("bert"), {"none": "", "stretch": _PAPER_BY_ALPHA[0.5], "prior": ""}),
        ("RoBERTa, 1 epoch", methods_of("roberta"), {"none": "73.0 / 15.6", "stretch": "74.0 / 16.2"}),
        ("GPT-2, 2 epochs", methods_of("gpt2"), {"none": "68.9 / 14.5", "stretch": "72.6 / 14.8"}),
        ("DistilBERT", distilbert, {"none": "75.6 / 17.3", "stretch": "75.8 / 16.6"}),
        ("distilgpt2 with LoRA, 2 epochs", {"stretch": _single("lora_causal_lm")}, {"stretch": ""}),
        (
            "MiniLM, Yelp word rebuild, 1 epoch",
            methods_of("yelp_word"),
            {"none": "63.1 / 37.8", "stretch": "63.2 / 38.5"},
        ),
        ("MiniLM in two processes, Beer correlation", {"stretch": _single("beer_two_processes")}, {"stretch": ""}),
    ]
    rows = [["Model", "Method", *_TITLES, "Paper, test / anti-test"]]
    for title, methods, in_paper in models:
        for place, (name, paper) in enumerate(in_paper.items()):
            rows.append(["" if place else title, f"`{name}`", *_cells(methods[name]), paper])
    return rows


def ten_epochs() -> Table:
    """The last column is from the paper's Table 3."""
    keys = [f"last_epochs_{split}_accuracy" for split in ("test", "anti")] + list(_FIGURES[2:])
    plain, stretched = methods_of("ten_epochs_distilbert").values()
    default = _single("ten_epochs_default_reading", keys)
    runs = [
        ("`none`", plain, "75.6 / 17.3"),
        ("`stretch`", default, "74.3 / 16.6"),
        ("`stretch`, with `--embedder word_embeddings`", stretched, ""),
    ]
    rows = [[method, *(_cell(entry, key) for key in keys), paper] for method, entry, paper in runs]
    return [["Method", *_TITLES, "Paper, test / anti-test"], *rows]


def lora_launch() -> Table:
    run = recorded("lora_launch")
    scores = [f"{100 * run[name]:.1f}" for name in ("accuracy", "macro_f1", "majority_accuracy")]
    return [
        ["Rows", "Processes", "Alpha", "Accuracy", "Macro-F1", "Majority baseline", 'Check of "honestly"'],
        [f"{run['train_samples']:,}", str(run["world_size"]), str(run["alpha"]), *scores, f"`{run['verdict']}`"],
    ]


def readings() -> Table:
    clusters = {"raw": "Raw word embeddings", "last": "The last layer"}
    layers = {"word": "Word embeddings", "output": "The layer's output"}
    rows = [["Clustered", "Stretched", "Excess rows", *_TITLES]]
    for case, found in recorded("stretch_readings").items():
        _, clustered, _, layer, *_ = case.split("/")
        figures = [f"{100 * found[key]:.1f}" for key in _FIGURES]
        rows.append([clusters[clustered], layers[layer], f"{found['excess_share']:.0%}", *figures])
    return rows


TABLES = {
    table.__name__: table
    for table in (
        targets,
        every_method,
        alpha_grid,
        other_models,
        ten_epochs,
        readings,
        lora_launch,
    )
}
