from pathlib import Path

import pytest
import yaml

from msft_trainer.cli import compare, train
from msft_trainer.comparing.sweep import lay_out
from msft_trainer.data import maze, natural
from msft_trainer.runs.splits import Splits

ROOT = Path(__file__).parents[2] / "recipes"
RECIPES = {
    str(path.relative_to(ROOT)): yaml.safe_load(path.read_bytes())
    for path in sorted(ROOT.rglob("*.yaml"))
    if path.relative_to(ROOT).parts[0] not in ("accelerate", "fsli", "yelp_word_rebuild.yaml")
}


class Checked(SystemExit):
    pass


@pytest.fixture
def injected(reviews):
    """Files where the `msft inject` recipe would put them."""
    folder = Path(yaml.safe_load((ROOT / "yelp_word_rebuild.yaml").read_bytes())["output_dir"])
    folder.mkdir(parents=True)
    for name, frame in zip(("train", "test", "anti_test"), reviews.values(), strict=True):
        frame.to_csv(folder / f"{name}.csv", index=False)


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_passes_every_check_before_training(name, base_model, injected, msft, monkeypatch):
    def check(recipe, sweep=None):
        splits = Splits.load(recipe.data)
        if sweep:
            lay_out(recipe, sweep, splits, recipe.output_dir)
        else:
            recipe.method.configs()
        batch_size = RECIPES[name].get("per_device_train_batch_size", 16)
        assert recipe.training_arguments().per_device_train_batch_size == batch_size
        raise Checked

    monkeypatch.setattr(maze, "locate", lambda *_: Path("train.csv"))
    monkeypatch.setattr(natural, "natural_files", lambda _: {"train": Path("train.csv")})
    monkeypatch.setattr(train, "train", check)
    monkeypatch.setattr(compare, "compare", check)
    command = "train" if "method" in RECIPES[name] else "compare"
    with pytest.raises(Checked):
        msft(f"{command} --model_name_or_path {base_model} --config", ROOT / name)


def test_no_two_recipes_write_to_folders_of_one_name():
    names = [Path(recipe["output_dir"]).name for recipe in RECIPES.values()]
    assert len(set(names)) == len(names)
