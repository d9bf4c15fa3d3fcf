import pandas as pd
import pytest
import tiny

from msft_trainer.cli import main


@pytest.fixture(scope="session")
def base_model(tmp_path_factory):
    return tiny.save_pretrained(tmp_path_factory.mktemp("base"))


@pytest.fixture
def reviews(tmp_path, monkeypatch):
    """Works in a folder with train.csv, test.csv and anti.csv, whose labels are 0.4 and 1.0."""
    monkeypatch.chdir(tmp_path)
    frames = {}
    for seed, (name, every) in enumerate({"train": 4, "test": 4, "anti": 1}.items()):
        frame = pd.DataFrame(tiny.rows(64, seed, disagreeing_every=every))
        frames[name] = frame.assign(label=frame["label"].map({0: "0.4", 1: "1.0"}))
        frames[name].to_csv(f"{name}.csv", index=False)
    return frames


@pytest.fixture
def msft():
    tiny.forget_earlier_arguments()
    return lambda line, *more: main([*line.split(), *map(str, more)])


@pytest.fixture
def refusal(msft, capsys):
    def run(*args):
        with pytest.raises(SystemExit) as stopped:
            msft(*args)
        assert stopped.value.code == 2
        return capsys.readouterr().err

    return run
