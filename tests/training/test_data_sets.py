"""However the rows reach the Trainer, the same ones are stretched."""

import pytest
import tiny
import torch
from datasets import Dataset
from transformers import Trainer

from msft_trainer import PlanConfig, StretchCallback, StretchConfig, StretchTrainer

TOKENIZER = tiny.tokenizer()
SETTINGS = {"stretch": StretchConfig(alpha=2.0), "plan": PlanConfig(num_clusters=2)}
KEEP_COLUMNS = {"remove_unused_columns": False}


class TorchRows(torch.utils.data.Dataset):
    def __init__(self):
        self.rows = tiny.rows()

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        encoded = {key: torch.tensor(value) for key, value in TOKENIZER(self.rows[index]["text"]).items()}
        return {**encoded, "labels": torch.tensor(self.rows[index]["label"])}


def tokenizing_collator(pairs):
    texts, labels = zip(*pairs, strict=True)
    return {**TOKENIZER(list(texts), padding=True, return_tensors="pt"), "labels": torch.tensor(labels)}


def selective_collator(items):
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(item["input_ids"]) for item in items], batch_first=True)
    return {"input_ids": ids, "attention_mask": (ids != 0).long(), "labels": torch.tensor([i["label"] for i in items])}


def transformed():
    return Dataset.from_list(tiny.rows()).with_transform(
        lambda rows: {**TOKENIZER(rows["text"]), "label": rows["label"]}
    )


def padded():
    return tiny.dataset().map(lambda row: TOKENIZER(row["text"], padding="max_length", max_length=30))


def reordered():
    return tiny.dataset().select(range(31, -1, -1)).flatten_indices().select(range(31, -1, -1))


FORMS = {
    "list": lambda: {"data": tiny.dataset().to_list()},
    "torch data set": lambda: {"data": TorchRows()},
    "torch format": lambda: {"data": tiny.dataset().with_format("torch")},
    "with_transform": lambda: {"data": transformed(), "args": KEEP_COLUMNS},
    "indices mapping": lambda: {"data": reordered()},
    "padded, no tokenizer": lambda: {"data": padded(), "processing_class": None},
    "selective collator": lambda: {"data_collator": selective_collator},
    "tuples of raw text": lambda: {
        "data": [(row["text"], row["label"]) for row in tiny.rows()],
        "data_collator": tokenizing_collator,
    },
}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return tiny.trained(StretchTrainer, tmp_path_factory.mktemp("reference"), **SETTINGS)


@pytest.mark.parametrize("with_callback", [False, True], ids=["trainer", "callback"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_the_data_trains_the_same_model(form, with_callback, reference, tmp_path):
    callback, options = StretchCallback(**SETTINGS), FORMS[form]()
    if with_callback:
        built = tiny.trained(Trainer, tmp_path, callbacks=[callback], **options)
    else:
        built = tiny.trained(StretchTrainer, tmp_path, **SETTINGS, **options)
    plan = callback.plan if with_callback else built.plan
    assert plan.excess.tolist() == reference.plan.excess.tolist()
    assert plan.assign(built.train_dataset).tolist() == reference.plan.clusters.tolist()
    tiny.assert_same_weights(built, reference)


def test_batches_that_carry_inputs_embeds_are_stretched(tmp_path):
    def frozen():
        net = tiny.model()
        net.get_input_embeddings().requires_grad_(False)
        return net

    def embedding_collator(items):
        batch = selective_collator(items)
        return {"inputs_embeds": table(batch.pop("input_ids")), **batch}

    table = frozen().get_input_embeddings()
    settings = {**SETTINGS, "plan": PlanConfig(groups="style")}
    from_embeddings = tiny.trained(StretchTrainer, tmp_path, frozen(), data_collator=embedding_collator, **settings)
    tiny.assert_same_weights(from_embeddings, tiny.trained(StretchTrainer, tmp_path, frozen(), **settings))
    clustered = tiny.trained(StretchTrainer, tmp_path, frozen(), data_collator=embedding_collator, **SETTINGS)
    assert clustered.plan.counts.tolist() in ([[12, 4], [4, 12]], [[4, 12], [12, 4]])


def test_groups_may_be_a_list_or_a_column_that_a_transform_hides(tmp_path):
    styles = [row["style"] for row in tiny.rows()]
    listed = tiny.trained(StretchTrainer, tmp_path, plan=PlanConfig(groups=styles))
    hidden = tiny.trained(StretchTrainer, tmp_path, None, transformed(), KEEP_COLUMNS, plan=PlanConfig(groups="style"))
    assert listed.plan.clusters.tolist() == hidden.plan.clusters.tolist() == [int(s == "old") for s in styles]
