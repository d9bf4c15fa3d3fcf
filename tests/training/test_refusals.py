import pytest
import tiny
import torch
from datasets import Dataset
from transformers import Trainer

from msft_trainer import MitigationTrainer, PlanConfig, StretchCallback, StretchConfig, StretchTrainer
from msft_trainer.errors import UsageError


def labelled(label_of):
    return Dataset.from_list([{**row, "label": label_of(row["label"])} for row in tiny.dataset()])


CASES = {
    "Streaming data": lambda: {"data": tiny.dataset().to_iterable_dataset(), "args": {"max_steps": 2}},
    "num_labels=1 for regression": lambda: {"data": labelled(lambda label: label + 0.5)},
    "Regression takes one number": lambda: {
        "net": tiny.model(problem_type="regression"),
        "data": labelled(lambda label: [label, 1.5]),
    },
    "must be from 0 to 1": lambda: {"data": labelled(lambda label: [label, 3])},
    "needs a list of 2 floats": lambda: {"net": tiny.model(problem_type="multi_label_classification")},
    "a single class": lambda: {"data": labelled(lambda label: 1)},
    "must be class numbers": lambda: {"data": labelled(lambda label: "ab"[label])},
    "Remove the rows that have no label": lambda: {"data": labelled(lambda label: label or None)},
    "the model has 2 classes": lambda: {"data": labelled(lambda label: label + 1)},
    "no label column": lambda: {"data": tiny.dataset().rename_column("label", "target")},
    "neither input_ids nor": lambda: {"data": Dataset.from_list(tiny.rows())},
    "only 2 distinct rows": lambda: {"data": tiny.dataset().select([0, 1] * 8), "plan": PlanConfig(num_clusters=3)},
    "column 'source' is not in": lambda: {"plan": PlanConfig(groups="source")},
    "2 values for 32 training rows": lambda: {"plan": PlanConfig(groups=["a", "b"])},
    "No training row holds": lambda: {"plan": PlanConfig(shortcuts=["frankly"])},
    "has 8 word embeddings": lambda: {"net": tiny.model(vocab_size=8)},
    "Use layer='word'": lambda: {"net": tiny.model("llama"), "stretch": StretchConfig(layer="output")},
}


@pytest.mark.parametrize("with_callback", [False, True], ids=["trainer", "callback"])
@pytest.mark.parametrize("message", CASES)
def test_what_cannot_work_is_refused_before_the_first_step(message, with_callback, tmp_path):
    options = CASES[message]()
    settings = {key: options.pop(key) for key in ("plan", "stretch") if key in options}
    never_steps = tiny.InterruptAt(0)
    with pytest.raises(UsageError, match=message):
        if with_callback:
            tiny.trained(Trainer, tmp_path, callbacks=[StretchCallback(**settings), never_steps], **options)
        else:
            tiny.trained(StretchTrainer, tmp_path, callbacks=[never_steps], **settings, **options)


@pytest.mark.parametrize("alpha", [float("nan"), float("inf"), "2", None, True])
def test_alpha_must_be_a_finite_number(alpha):
    with pytest.raises(UsageError, match="alpha must be a finite number"):
        StretchConfig(alpha=alpha)


def test_a_stretch_that_did_not_act_raises_before_the_weights_move(tmp_path):
    net, unused = tiny.model(), torch.nn.Embedding(len(tiny.VOCABULARY), 16)
    net.get_input_embeddings = lambda: unused
    with pytest.raises(RuntimeError, match="did not act"):
        tiny.trained(StretchTrainer, tmp_path, net)
    assert tiny.distance(net, tiny.model()) == 0


def test_a_loss_that_bypasses_the_method_raises(tmp_path):
    class Own(MitigationTrainer):
        def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
            return model.bert(inputs["input_ids"]).pooler_output.sum()

    with pytest.raises(RuntimeError, match="prior did not act"):
        tiny.trained(Own, tmp_path, method="prior")


def test_a_loader_that_bypasses_the_choice_of_rows_raises(tmp_path):
    class Own(MitigationTrainer):
        get_train_dataloader = Trainer.get_train_dataloader

    with pytest.raises(UsageError, match="must call super"):
        tiny.trained(Own, tmp_path, method="drop")


def test_stretching_twice_is_refused(tmp_path):
    with pytest.raises(UsageError, match="mitigated twice"):
        tiny.trained(StretchTrainer, tmp_path, callbacks=[StretchCallback()])


def test_a_loss_that_overflows_names_alpha(tmp_path):
    with pytest.raises(UsageError, match=r"alpha=1e\+38"):
        tiny.trained(StretchTrainer, tmp_path, stretch=StretchConfig(alpha=1e38))


@pytest.mark.parametrize("use_cpu", [True, pytest.param(False, marks=tiny.needs_gpu)], ids=["cpu", "gpu"])
def test_alpha_1000_overflows_in_fp16_and_is_named_but_fits_in_bf16(use_cpu, tmp_path):
    def train(dtype):
        net = tiny.model().to(dtype)
        net.get_input_embeddings().weight.data *= 300  # Stretched, these pass fp16's largest value of 65,504.
        return tiny.trained(StretchTrainer, tmp_path, net, args={"use_cpu": use_cpu}, stretch=StretchConfig(alpha=1000))

    with pytest.raises(UsageError, match="no longer finite, with alpha=1000"):
        train(torch.float16)
    assert tiny.weights(train(torch.bfloat16)).isfinite().all()


def test_clusters_that_lack_a_label_are_warned_of_and_leave_drop_nothing(tmp_path, caplog):
    by_label = PlanConfig(groups="label")
    with pytest.raises(UsageError, match="drop would leave no rows"):
        tiny.trained(MitigationTrainer, tmp_path, method="drop", plan=by_label)
    assert any("100%" in message and "lack" in message for message in caplog.messages)


def test_a_stretch_with_no_excess_rows_says_so(tmp_path, caplog):
    trainer = tiny.trained(StretchTrainer, tmp_path, plan=PlanConfig(num_clusters=1))
    assert not trainer.plan.excess.any()
    assert any(record.levelname == "WARNING" and "excess" in record.getMessage() for record in caplog.records)
