import configparser
import json
import subprocess
import sys
from functools import partialmethod
from importlib.metadata import EntryPoint

import lm_eval
import pytest
from fsli.support import REPOSITORY, TASKS_PATH, VARIANTS
from lm_eval.__main__ import cli_evaluate
from lm_eval.api.registry import get_model
from lm_eval.tasks import TaskManager

from lm_eval_tasks.prefix_cache import PrefixCacheLM
from msft_trainer.cli import main


@pytest.fixture(autouse=True)
def without_built_in_tasks(monkeypatch):
    """Indexing them takes 8 seconds."""
    monkeypatch.setattr(TaskManager, "__init__", partialmethod(TaskManager.__init__, include_defaults=False))


def written_results(folder):
    (file,) = folder.rglob("results_*.json")
    return json.loads(file.read_text())


def test_tasks_path_imports_nothing_heavy():
    script = "import sys, msft_trainer.cli as c; c.main(['tasks-path']); print({'torch', 'lm_eval'} & {*sys.modules})"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == [str(TASKS_PATH), "set()"]


def test_eval_gives_the_stock_commands_figures_and_ends_with_the_table(saved_model, tmp_path, monkeypatch, capsys):
    flags = ["--model", "hf", "--model_args", f"pretrained={saved_model}", "--tasks", "fsli_probe", "--limit", "4"]
    flags += ["--num_fewshot", "2", "--device", "cpu", "--metadata", '{"fsli_wording": 1}']
    stock_flags = ["--include_path", str(TASKS_PATH), "--output_path", str(tmp_path / "stock")]
    monkeypatch.setattr(sys, "argv", ["lm_eval", *flags, *stock_flags])
    cli_evaluate()
    stock_function = lm_eval.simple_evaluate

    main(["eval", *flags, "--output_path", str(tmp_path / "ours")])

    stock, ours = written_results(tmp_path / "stock"), written_results(tmp_path / "ours")
    assert ours["results"] == stock["results"]
    assert ours.keys() == stock.keys()
    assert (stock["config"]["model"], ours["config"]["model"]) == ("hf", "hf-prefix-cache")
    assert [line.split("|")[2].strip() for line in capsys.readouterr().out.splitlines()[-9:-3]] == VARIANTS
    assert lm_eval.simple_evaluate is stock_function


def test_eval_keeps_the_users_include_path_from_a_config_file(saved_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(REPOSITORY)
    config = tmp_path / "run.yaml"
    config.write_text("include_path: recipes/fsli/own_task\ntasks: [reviews, fsli_probe_manual]\nlimit: 2\n")
    logging = ["--log_samples", "--output_path", str(tmp_path)]

    main(["eval", "--config", str(config), "--model_args", f"pretrained={saved_model}", "--device", "cpu", *logging])

    tasks = [line.split("|")[1].strip() for line in capsys.readouterr().out.splitlines()[-10:-3]]
    assert tasks == ["fsli_probe"] + ["reviews"] * 6
    assert len(list(tmp_path.rglob("samples_*.jsonl"))) == 7


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tasks fsli_hands", "Tasks not found: fsli_hands"),
        ("--tasks fsli_paws_qqp", "paws_qqp/dev_and_test.tsv is not in MSFT_DATA_DIR"),
        ("--tasks fsli_probe --num_fewshot 0", "cannot run at 0 shots"),
        ('--tasks fsli_probe --metadata {"colour":1}', "unknown option 'colour'. The known ones are: fsli_constraint"),
        ("--tasks fsli_probe --config missing.yaml", "missing.yaml"),
    ],
)
def test_mistakes_show_before_a_model_is_loaded(flags, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["eval", "--model_args", "pretrained=no/such-model", *flags.split()])
    assert message in capsys.readouterr().err


def test_eval_lists_the_tasks(capsys):
    main(["eval", "ls", "tags"])
    assert "fsli_paws_qqp_gen" in capsys.readouterr().out


def test_without_lm_eval_the_error_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "lm_eval", None)
    with pytest.raises(SystemExit, match="2"):
        main(["eval", "--tasks", "fsli_probe"])
    assert 'pip install "msft-trainer[eval]"' in capsys.readouterr().err


def test_the_entry_points_lead_to_the_model_and_the_tasks():
    setup = configparser.ConfigParser()
    setup.read(REPOSITORY / "setup.cfg")

    def load(group):
        name, value = setup["options.entry_points"][group].strip().split(" = ")
        return name, EntryPoint(name, value, group).load()

    name, model = load("lm_eval.models")
    assert model is get_model(name) is PrefixCacheLM
    assert load("lm_eval.tasks")[1].__path__ == [str(TASKS_PATH)]
