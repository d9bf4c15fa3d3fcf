import urllib.error
import urllib.request

import pytest
from fsli import support

HEURISTICS = ["lexical_overlap", "subsequence", "constituent"]


@pytest.fixture(autouse=True)
def quick_and_offline(monkeypatch, tmp_path):
    def refuse(*args, **kwargs):
        raise urllib.error.URLError("no network")

    monkeypatch.setattr(urllib.request, "urlopen", refuse)
    monkeypatch.setattr("msft_trainer.data.benchmark_files.cached_assets_path", lambda name: tmp_path / "downloads")
    # lm-eval describes the machine after each run, which takes seconds.
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)
    monkeypatch.setattr("lm_eval.evaluator.get_git_commit_hash", lambda: None)


@pytest.fixture(scope="session")
def benchmark_folder(tmp_path_factory):
    """Made-up files in the benchmarks' formats. A text holds the word "gold" exactly when its label is favoured."""
    folder = tmp_path_factory.mktemp("benchmarks")

    def write(name, lines):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(lines) + "\n")

    def pairs(name, count, wrap=str):
        rows = [f"{n}\t{wrap(f'{name} {n}')}\t{wrap('gold' if n % 2 else 'lead')}\t{n % 2}" for n in range(count)]
        return ["id\tsentence1\tsentence2\tlabel", *rows]

    hans = [
        f'{label}\t"{heuristic}" {subcase} {n}\t{word}\t{heuristic}\t{word}_{heuristic}_{subcase}'
        for label, word in (("non-entailment", "lead"), ("entailment", "gold"))
        for heuristic in HEURISTICS
        for subcase in range(5)
        for n in range(40)
    ]
    write("hans/heuristics_evaluation_set.txt", ["gold_label\tsentence1\tsentence2\theuristic\tsubcase", *hans])
    write("paws/test.tsv", pairs("test", 1100))
    write("paws/dev.tsv", pairs("dev", 100))
    write("paws_qqp/dev_and_test.tsv", pairs("question", 400, wrap=lambda text: repr(text.encode())))
    write("sst2/stsa.binary.train", ["1 fine film", "0 dull movie"] * 20)
    cues = ["fine film", "fine film", "dull movie"]
    write("sst2/stsa.binary.test", [f"{n % 2} {cues[n % 3]} {n} {'gold' if n % 2 else 'lead'}" for n in range(1100)])
    return folder


@pytest.fixture
def benchmark_data(benchmark_folder, monkeypatch):
    monkeypatch.setenv("MSFT_DATA_DIR", str(benchmark_folder))


@pytest.fixture(scope="session")
def tokenizer():
    return support.tiny_tokenizer()


@pytest.fixture(scope="session")
def saved_model(tmp_path_factory, tokenizer):
    folder = tmp_path_factory.mktemp("model")
    support.tiny_model("llama").save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
