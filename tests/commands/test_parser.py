from dataclasses import dataclass, fields

import pytest
from transformers import HfArgumentParser, TrainingArguments

from msft_trainer import PlanConfig
from msft_trainer.cli.arguments import UsualTrainingArguments
from msft_trainer.cli.flags import parse_settings
from msft_trainer.cli.parser import Parser
from msft_trainer.errors import UsageError
from msft_trainer.runs.arguments import MethodArguments
from msft_trainer.validation import flag


def settings(line):
    return parse_settings("fix", line.split())


def test_a_repeated_list_flag_adds_to_the_list():
    assert settings("--shortcuts a b --seed 1 --shortcuts c a --shortcuts=d")["shortcuts"] == ["a", "b", "c", "d"]


def test_flags_replace_the_list_of_a_config_and_keep_its_other_keys(tmp_path):
    config = tmp_path / "recipe.yaml"
    config.write_text("shortcuts: [old]\nword_lists: [names]\nlearning_rate: 0.5\n")
    found = settings(f"--shortcuts a --config {config} rows.csv --shortcuts b")
    assert found == {"shortcuts": ["a", "b"], "word_lists": ["names"], "learning_rate": 0.5, "train_file": "rows.csv"}


def test_a_second_audit_is_refused_and_not_dropped():
    with pytest.raises(UsageError, match=r"got both one\.json and two\.json"):
        settings("--shortcuts_file one.json --shortcuts_file two.json")


@dataclass
class Sample:
    row_count: int = flag("So many, or 5% of all.", 3)
    share: float | None = flag("A share.")
    names: list[str] | None = flag("Some names.")
    is_on: bool = flag("On by default.", True)
    is_off: bool = flag("Off by default.", False)


@pytest.mark.parametrize(
    "line", ["", "--row-count 4 --share 1e-2 --names a b", "--no_is_on --is_off", "--is_on false --is-off YES"]
)
def test_one_field_is_a_flag_that_reads_as_in_transformers(line):
    parser = Parser([Sample])
    (expected,) = HfArgumentParser(Sample).parse_args_into_dataclasses(line.split(), look_for_args_file=False)
    assert Sample(**parser.given(line.split())) == expected
    assert "5% of all" in parser.format_help()


def test_a_rarer_flag_of_transformers_changes_no_other_setting():
    """A run's folder is named by its settings, so both parsers must leave out the same defaults."""
    line = "rows.csv --num_train_epochs 3 --per_device_train_batch_size 16 --learning_rate 5e-5 --seed 42"
    expected = {"train_file": "rows.csv", "learning_rate": 5e-5, "seed": 42}
    assert settings(line) == expected
    assert settings(f"--weight_decay 0.1 {line} --adam_beta1 0.9") == expected | {"weight_decay": 0.1}


def test_the_defaults_of_the_flags_are_those_of_what_they_set():
    assert {each.name for each in fields(UsualTrainingArguments)} <= {each.name for each in fields(TrainingArguments)}
    assert UsualTrainingArguments.num_train_epochs == TrainingArguments.num_train_epochs
    flags, plan = MethodArguments(), PlanConfig()
    assert (flags.num_clusters, flags.embedder) == (plan.num_clusters, plan.embedder)
    assert (flags.missing_label, flags.plan_seed) == (plan.missing_label, plan.seed)
