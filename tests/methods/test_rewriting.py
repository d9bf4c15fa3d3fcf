import pytest
import tiny
from every_method import EVERY_METHOD
from tokenizers import ByteLevelBPETokenizer
from transformers import BertTokenizer, PreTrainedTokenizerFast, Trainer

from msft_trainer import EraseConfig, MitigationTrainer, PlanConfig, SwapConfig
from msft_trainer.errors import UsageError
from msft_trainer.methods import build_methods
from msft_trainer.plan import TokenRows
from msft_trainer.training.rewriter import Rewriter


def rewriter(config, tok, *texts, seed=0):
    return Rewriter.of(build_methods(config)[0], TokenRows.from_token_lists(tok(*texts)["input_ids"]), tok, seed)


def test_erase_equals_training_on_text_that_never_had_the_word_and_plans_on_it(tmp_path):
    tok, plan = tiny.tokenizer(), PlanConfig(num_clusters=3)
    clean = tiny.dataset().map(lambda row: tok(row["text"].replace("honestly , ", "")))
    ours = tiny.trained(MitigationTrainer, tmp_path, method=EVERY_METHOD["erase"], plan=plan)
    tiny.assert_same_weights(ours, tiny.trained(Trainer, tmp_path, None, clean))
    clean_plan = tiny.trained(MitigationTrainer, tmp_path, None, clean, method="none", plan=plan).plan
    assert ours.plan.centroid.tolist() == clean_plan.centroid.tolist()


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_batch_of_pairs_keeps_its_padding_side_and_token_types(side):
    tok = tiny.tokenizer(side, token_types=True)
    texts = ["honestly , good beer", "bad"], ["sweet . honestly , sour", "yo"]
    batch = tok(*texts, padding=True, return_tensors="pt")
    rewritten = rewriter(EVERY_METHOD["erase"], tok, *texts).rewrite_batch(batch, [0, 1], 0)
    expected = tok(["good beer", "bad"], ["sweet . sour", "yo"], padding="max_length", max_length=12)
    assert {key: value.tolist() for key, value in rewritten.items()} == dict(expected)


def test_erase_works_through_word_pieces_and_bytes(tmp_path):
    text, clean = "Well. If I'm naïve, it isn't good.", "Well. It isn't good."
    pieces = "[PAD] [UNK] [CLS] [SEP] [MASK] well . if i ' m na ##ive , it isn t good".split()  # noqa: SIM905
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    backend = ByteLevelBPETokenizer()
    backend.train_from_iterator([text], vocab_size=270, show_progress=False)
    for tok in (
        BertTokenizer.from_pretrained(tmp_path),
        PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer),
    ):
        erase = rewriter(EraseConfig(shortcuts=["if I'm naïve"]), tok, [text])
        assert erase.rewrite(tok(text)["input_ids"], 0, 0)[0] == tok(clean)["input_ids"]


def test_swap_changes_only_the_topic_and_is_seeded_by_epoch_and_row():
    tok = tiny.tokenizer()
    texts = ["good . smell sweet . beer . smell great .", "bad . smell sour .", "awful beer ."]
    swap = rewriter(EVERY_METHOD["swap"], tok, texts)
    swap.max_length = 99

    def swapped(text, row):
        return [tok.decode(swap.rewrite(tok(text)["input_ids"], row, epoch)[0][1:-1]) for epoch in range(20)]

    assert set(swapped(texts[0], 0)) == {"good . smell sweet . smell great . beer .", "good . smell sour . beer ."}
    assert set(swapped(texts[1], 1)) == {"bad . smell sweet . smell great .", "bad . smell sour ."}
    assert set(swapped(texts[2], 2)) == {texts[2]}
    assert swapped(texts[1], 1) == swapped(texts[1], 1) != swapped(texts[1], 7)


def test_no_swapped_row_outgrows_the_longest_or_loses_its_special_tokens():
    tok, texts = tiny.tokenizer(), ["good . smell " + "sweet " * 9, "bad " * 9 + ". smell sour"]
    swap, tokens = rewriter(EVERY_METHOD["swap"], tok, texts), tok(texts[1])["input_ids"]
    rewritten = {tuple(swap.rewrite(tokens, 1, epoch)[0]) for epoch in range(9)}
    assert len(rewritten) == 2
    assert {(len(row), row[0], row[-1]) for row in rewritten} == {(14, 2, 3)}


def test_shortcuts_that_cannot_be_treated_are_refused(tmp_path):
    with pytest.raises(UsageError, match="training would be plain"):
        tiny.trained(MitigationTrainer, tmp_path, method=EraseConfig(shortcuts=["honest"]))
    with pytest.raises(UsageError, match="one sentence long"):
        rewriter(SwapConfig(shortcuts=["smell"]), tiny.tokenizer(), ["smell good", "bad . beer"])
    with pytest.raises(UsageError, match="needs the tokenizer"):
        tok = tiny.tokenizer()
        padded = tiny.dataset().map(lambda row: tok(row["text"], padding="max_length", max_length=30))
        tiny.trained(MitigationTrainer, tmp_path, None, padded, method=EVERY_METHOD["erase"], processing_class=None)
