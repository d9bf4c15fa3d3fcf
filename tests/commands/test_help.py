import argparse
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from lm_eval_tasks import compat
from msft_trainer import Method, register_method
from msft_trainer.cli.commands import COMMANDS
from msft_trainer.cli.flags import check_settings, full_parser, parse_settings
from msft_trainer.cli.short_help import overview, short_help
from msft_trainer.methods import METHODS

ROOT = Path(__file__).parents[2]
HEAVY = {"datasets", "lm_eval", "numpy", "pandas", "scipy", "sklearn", "torch", "transformers"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").touch()


def python(code, *arguments):
    """In a fresh process, where no test has imported a library or registered a method."""
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{code}"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)


def parser_of(command):
    if command != "eval":
        return full_parser(command)
    commands = argparse.ArgumentParser().add_subparsers()
    compat.add_commands(commands)
    return commands.choices["run"]


def test_help_and_slips_import_no_heavy_library():
    Path("file.yaml").write_text("train_file: gone.csv")
    slips = ["fx", "fix gone.csv --output_dir o --learning_rate 1e-4", "train --config file.yaml", "audit gone/*.gz"]
    slips += ["fix rows.csv --rows_to_label 1", "check rows.csv --model_name_or_path m --findings 1"]
    slips += [f"{name} --no_such_flag" for name in ("audit", "check", "predict", "inject", "demo", "tasks-path")]
    helps = ["--help", *(f"{command} --help" for command in COMMANDS)]
    code = """
from msft_trainer.cli import main
codes = []
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as stop:
        codes.append(stop.code)
print(*codes)
print(*sys.modules)
"""
    *_, codes, modules = python(code, *helps, *slips).stdout.splitlines()
    assert codes.split() == ["0"] * len(helps) + ["2"] * len(slips)
    assert not HEAVY & set(modules.split())


@pytest.mark.parametrize("command", [None, *COMMANDS])
def test_help_opens_with_an_example_and_fits_a_screen(command):
    lines = (short_help(command) if command else overview()).splitlines()
    assert lines[0] == "Example:"
    assert f"msft {command or ''}" in lines[1]
    assert len(lines) <= 80
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_and_the_shown_flags_are_real(command):
    parser, about = parser_of(command), COMMANDS[command]
    assert set(about.shown.split()) <= {action.dest for action in parser._actions}
    for line in about.example.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:2] == ["msft", command] and "ls" not in words:
            assert parser.parse_known_args(words[2:])[1] == []


def test_the_help_names_every_built_in_method():
    import msft_trainer.auto  # noqa: F401

    built_in = {name for name, method in METHODS.items() if method.__module__.startswith("msft_trainer")}
    assert built_in <= set(re.findall(r"\w+", full_parser("train").actions["method"].help))


def test_help_all_lists_the_flags_that_help_leaves_out(msft, capsys):
    for flag, is_listed in {"--help": False, "--help_all": True}.items():
        with pytest.raises(SystemExit, match="0"):
            msft(f"fix rows.csv {flag}")
        printed = capsys.readouterr().out
        assert ("--adam_beta1" in printed, "--lora_r" in printed) == (is_listed, is_listed)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fxi rows.csv", "no command 'fxi'. Did you mean fix?"),
        ("fix", "Example:"),
        ("fix rows.csv --prodution_file rows.csv", "Did you mean --production_file?"),
        ("fix rows.csv --wieght_decay=0.1", "--wieght_decay. Did you mean --weight_decay?"),
        ("fix rows.csv --epochs 2", "Did you mean --num_train_epochs?"),
        ("train --model bert", "Did you mean --model_name_or_path?"),
        ("check rows.csv --modle_name_or_path bert", "Did you mean --model_name_or_path?"),
        ("eval --taks fsli_probe", "Did you mean --tasks?"),
        ("audit rows.csv --zzz", "--zzz. See `msft audit --help`."),
        ("audit rows.csv rows2.csv rows3.csv", "glob in quotes"),
        ("audit gone/*.csv", "gone/*.csv"),
        ("fix --weight_decay 0.1 gone.csv", "gone.csv does not exist"),
        ("audit gone.csv", "gone.csv does not exist"),
        ("fix --learning_rate 1e-4 gone.csv", "gone.csv does not exist"),
        ("fix rows.csv --production-file gone.csv", "gone.csv does not exist"),
        ("inject --config gone.yaml", "gone.yaml does not exist"),
        ("fix rows.csv --num_train_epochs many", "invalid float value"),
        ("fix rows.csv --test_file", "expected one argument"),
    ],
)
def test_a_slip_is_named(line, message, refusal):
    assert message in refusal(line)


def test_a_config_is_checked_under_the_flags_that_override_it(refusal):
    Path("recipe.yaml").write_text("train_file: gone.csv\nweight_decay: 0.1")
    assert "gone.csv does not exist" in refusal("train --config recipe.yaml")
    settings = parse_settings("train", ["--config", "recipe.yaml", "--train_file", "rows.csv"])
    assert settings == {"train_file": "rows.csv", "weight_decay": 0.1}
    Path("recipe.yaml").write_text("wieght_decay: 0.1")
    assert "Did you mean weight_decay?" in refusal("train --config recipe.yaml")


def test_abbreviations_values_with_a_dash_and_the_home_folder_pass(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    line = ["~/rows.csv", "--aga", "old", "--shortcuts", "-1", "- sent from", "--patterns=-x", "--model_name_or_path=m"]
    settings = parse_settings("check", line)
    check_settings("check", settings)
    assert (settings["against"], settings["shortcuts"], settings["patterns"]) == ("old", ["-1", "- sent from"], ["-x"])


def test_a_registered_method_trains_from_the_command(msft, base_model, reviews, monkeypatch):
    steps = []

    class Counting(Method):
        name = "counting"

        def end_step(self):
            steps.append(1)

    monkeypatch.setitem(METHODS, "counting", Counting)
    register_method(Counting)
    msft("train --train_file train.csv --method counting --max_steps 2 --output_dir o --model_name_or_path", base_model)
    assert len(steps) == 2


class PanicException(BaseException):
    """As a Rust library raises it."""


@pytest.mark.parametrize("error", [MemoryError, RuntimeError, KeyError, PanicException])
def test_a_crash_shows_its_traceback_and_exits_with_2(error, refusal, monkeypatch):
    def crash(*_):
        raise error("in the model")

    monkeypatch.setattr("msft_trainer.cli.model_flags.ModelFlags.load", crash)
    printed = refusal("check rows.csv --model_name_or_path m --fail_if_leans")
    assert all(part in printed for part in ("Traceback", "in crash", error.__name__))
    assert not Path("check").exists()
