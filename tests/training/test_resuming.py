import shutil

import pytest
import tiny
from transformers import Trainer

from msft_trainer import Plan, PlanConfig, StretchCallback, StretchConfig, StretchTrainer
from msft_trainer.errors import UsageError

ARGS = {"num_train_epochs": 3, "optim": "adamw_torch", "learning_rate": 0.02, "save_strategy": "steps", "save_steps": 2}


def build(with_callback, folder, alpha=2.0, callbacks=(), max_steps=-1, **options):
    settings = {"stretch": StretchConfig(alpha=alpha), "plan": PlanConfig(num_clusters=4)}
    options |= {
        "net": tiny.model(hidden_dropout_prob=0.2),
        "args": {**ARGS, "max_steps": max_steps, "restore_callback_states_from_checkpoint": True},
    }
    if with_callback:
        return tiny.trainer(Trainer, folder, callbacks=[StretchCallback(**settings), *callbacks], **options)
    return tiny.trainer(StretchTrainer, folder, callbacks=list(callbacks), **settings, **options)


def accuracy_log(trainer):
    return [entry for entry in trainer.state.log_history if "excess_accuracy" in entry]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    trainer = build(False, tmp_path_factory.mktemp("unbroken"))
    trainer.train()
    return trainer


@pytest.mark.parametrize("with_callback", [False, True], ids=["trainer", "callback"])
@pytest.mark.parametrize("step", [3, 5, 7], ids=["first epoch", "end of an epoch", "second epoch"])
def test_an_interrupted_and_resumed_run_equals_an_unbroken_one(with_callback, step, unbroken, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        build(with_callback, tmp_path / "first", callbacks=[tiny.InterruptAt(step)]).train()
    shutil.move(tmp_path / "first", tmp_path / "moved")
    resumed = build(with_callback, tmp_path / "moved")
    resumed.train(resume_from_checkpoint=True)
    assert tiny.distance(resumed, unbroken) == 0
    assert accuracy_log(resumed) == accuracy_log(unbroken)
    assert len(accuracy_log(resumed)) == 3
    for checkpoint in (tmp_path / "moved").iterdir():
        assert Plan.load(checkpoint).centroid.tolist() == unbroken.plan.centroid.tolist()


@pytest.mark.parametrize("with_callback", [False, True], ids=["trainer", "callback"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"data": tiny.dataset(seed=1)}, "training data has changed"),
        (lambda: {"data": tiny.dataset().shuffle(seed=0)}, "training data has changed"),
        (lambda: {"data": tiny.dataset().map(lambda row: {"label": 1 - row["label"]})}, "training data has changed"),
        (lambda: {"alpha": 3.0}, "trained with stretch.alpha=2.0"),
    ],
    ids=["texts", "order", "labels", "alpha"],
)
def test_a_resume_with_changes_is_refused(with_callback, change, message, unbroken, tmp_path):
    with pytest.raises(UsageError, match=message):
        build(with_callback, tmp_path, **change()).train(f"{unbroken.args.output_dir}/checkpoint-2")


@pytest.mark.parametrize("with_callback", [False, True], ids=["trainer", "callback"])
def test_resuming_from_the_last_step_takes_no_more(with_callback, tmp_path):
    first = build(with_callback, tmp_path, max_steps=6)
    first.train()
    resumed = build(with_callback, tmp_path, max_steps=6)
    assert resumed.train(True).global_step == 6
    assert tiny.distance(resumed, first) == 0
    assert accuracy_log(resumed) == accuracy_log(first)


def test_a_checkpoint_whose_save_was_cut_short_is_passed_over(unbroken, tmp_path):
    for name in ("checkpoint-2", "checkpoint-4"):
        shutil.copytree(f"{unbroken.args.output_dir}/{name}", tmp_path / name)
    (tmp_path / "checkpoint-4" / "trainer_state.json").write_text('{"global_st')
    resumed = build(False, tmp_path)
    resumed.train(True)
    assert tiny.distance(resumed, unbroken) == 0
    with pytest.raises(UsageError, match="no whole checkpoint"):
        build(False, tmp_path / "empty").train(True)


@pytest.mark.parametrize("name", ["plan.json", "plan.safetensors", "run.json", "run.safetensors"])
@pytest.mark.parametrize("kept_bytes", [None, 0, 40], ids=["missing", "empty", "cut"])
def test_a_damaged_plan_file_is_named(name, kept_bytes, unbroken, tmp_path):
    file = shutil.copytree(f"{unbroken.args.output_dir}/checkpoint-2", tmp_path / "checkpoint-2") / "msft_plan" / name
    if kept_bytes is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:kept_bytes])
    with pytest.raises(UsageError, match=r"checkpoint-2.msft_plan is missing or damaged"):
        build(False, tmp_path).train(True)


@pytest.mark.parametrize("with_callback", [False, True], ids=["trainer", "callback"])
def test_a_stock_checkpoint_has_no_plan_to_resume(with_callback, tmp_path):
    tiny.trained(Trainer, tmp_path, args={**ARGS, "max_steps": 2})
    with pytest.raises(UsageError, match="missing or damaged"):
        build(with_callback, tmp_path).train(True)


def test_another_learning_rate_is_refused(tmp_path):
    args = {"save_strategy": "steps", "save_steps": 2}
    tiny.trained(StretchTrainer, tmp_path, args=args)
    with pytest.raises(UsageError, match=r"trained with learning_rate=0\.1"):
        tiny.trainer(StretchTrainer, tmp_path, args=args | {"learning_rate": 0.2}).train(tmp_path / "checkpoint-2")
