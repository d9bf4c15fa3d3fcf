import pytest

from msft_trainer.cli.flags import parse_settings
from msft_trainer.errors import UsageError


def settings(line):
    return parse_settings("train", "", line.split(), takes_file=True)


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
