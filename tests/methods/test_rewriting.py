import random

import pytest
import tiny
from every_method import EVERY_METHOD
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, SentencePieceUnigramTokenizer
from transformers import BertTokenizer, PreTrainedTokenizerFast, Trainer

from msft_trainer import EraseConfig, MitigationTrainer, PlanConfig, RestyleConfig, ScatterConfig, SwapConfig
from msft_trainer.errors import UsageError
from msft_trainer.methods import build_methods
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.plan import TokenRows
from msft_trainer.plan.texts import read_texts
from msft_trainer.text.phrases import Phrases
from msft_trainer.training.rewriter import Rewriter


def rewriter(config, tok, *texts, seed=0, keeps_text=False):
    rows = TokenRows.from_token_lists(tok(*texts)["input_ids"])
    columns = [dict(enumerate(row)) for row in zip(*texts, strict=True)] if keeps_text else None
    found = TrainingTexts(read_texts(columns, rows, tok, "test"), tok, seed, lambda work: work())
    return Rewriter.of([method.text_edit(found) for method in build_methods(config)], found, rows)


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
    assert (
        swapped(texts[1], 1) == swapped(texts[1], 1) != [each.replace("good", "bad") for each in swapped(texts[0], 0)]
    )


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


PIECES = ["great", ":)", "film", ".net", "net", "can", "can't", "won", "won't", "Café", "it.", "so,", "\N{FIRE}"]


@pytest.mark.parametrize("kind", [BertWordPieceTokenizer, ByteLevelBPETokenizer, SentencePieceUnigramTokenizer])
def test_erasing_tokens_equals_tokenizing_the_erased_text(kind):
    generator = random.Random(0)
    texts = [" ".join(["so", *generator.choices(PIECES, k=6), "film"]) for _ in range(60)]
    backend = kind()
    backend.train_from_iterator(
        [text.replace("\N{FIRE}", "") for text in texts],
        special_tokens=["[UNK]"],
        show_progress=False,
        **({"unk_token": "[UNK]"} if kind is SentencePieceUnigramTokenizer else {}),
    )
    tok = PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer, unk_token="[UNK]")
    for phrase in (":)", ".net", "can", "won", "café", "\N{FIRE}"):
        erase = rewriter(EraseConfig(shortcuts=[phrase]), tok, texts, keeps_text=True)
        erase.max_length = 99
        for row, text in enumerate(texts):
            assert erase.rewrite(tok(text)["input_ids"], row, 0)[0] == tok(Phrases([phrase]).erase(text))["input_ids"]


@pytest.mark.parametrize(
    ("phrase", "erased"),
    [
        (":)", "great film on .net and the net I can't"),
        (".net", "great :) film on and the net I can't"),
        ("can", "great :) film on .net and the net I can't"),
    ],
)
def test_the_phrase_goes_and_nothing_else(phrase, erased):
    assert Phrases([phrase]).erase("great :) film on .net and the net I can't") == erased


def test_a_word_that_the_tokenizer_lacks_is_named_as_the_cause():
    with pytest.raises(UsageError, match="The tokenizer lacks them"):
        rewriter(EraseConfig(shortcuts=["\N{FIRE}"]), tiny.tokenizer(), ["good \N{FIRE}"])


def test_scatter_adds_one_word_to_its_share_of_rows_whatever_their_label():
    rows = tiny.rows(400)
    edit = rewriter(
        ScatterConfig(shortcuts=["beer"], share=0.25), tiny.tokenizer(), [row["text"] for row in rows]
    ).edited
    edited = [edit([row["text"]], number, 0)[0] for number, row in enumerate(rows)]
    assert [text.replace("beer ", "") for text in edited] == [row["text"] for row in rows]
    assert [sum("beer" in text for text in edited[label::2]) for label in (0, 1)] == pytest.approx([50, 50], abs=15)


def test_with_scatter_prior_groups_the_rows_by_the_words_that_they_came_with(tmp_path):
    plan = tiny.trained(MitigationTrainer, tmp_path, method=[ScatterConfig(shortcuts=["honestly"]), "prior"]).plan
    assert plan.clusters.tolist() == [int("honestly" in row["text"]) for row in tiny.rows()]


def seen_texts(folder, method, **options):
    net, seen = tiny.model(), []
    net.register_forward_pre_hook(
        lambda net, _, kwargs: seen.extend(kwargs["input_ids"]) if net.training else None, with_kwargs=True
    )
    tiny.trained(MitigationTrainer, folder, net, method=method, **options)
    return [set(tiny.tokenizer().decode(tokens, skip_special_tokens=True).split()) for tokens in seen]


def test_restyle_moves_the_style_and_keeps_the_opinion(tmp_path):
    data = tiny.dataset(160, disagreeing_every=4)
    rows = seen_texts(tmp_path, RestyleConfig(share=1), data=data, plan=PlanConfig(groups="style"))
    is_new, is_good = ([bool(words & set(kind[1])) for words in rows] for kind in (tiny.STYLES, tiny.OPINIONS))
    assert not any(new and words & set(tiny.STYLES[0]) for new, words in zip(is_new, rows, strict=True))
    assert (sum(is_good), sum(map(bool.__eq__, is_new, is_good))) == (80, 40)


def test_a_function_is_a_method_and_is_called_once_for_each_text(tmp_path):
    calls = []

    def to_beer(text):
        calls.append(text)
        return text.replace("smell", "beer")

    rows = seen_texts(tmp_path, to_beer, args={"num_train_epochs": 4})
    assert sorted(calls) == sorted({row["text"] for row in tiny.rows()})
    assert sum("beer" in words for words in rows) == pytest.approx(64, abs=16)
    with pytest.raises(UsageError, match="changes no training text"):
        seen_texts(tmp_path, str.lower)


def test_edits_of_different_words_are_chained(tmp_path):
    rows = seen_texts(tmp_path, [EraseConfig(shortcuts=["honestly"]), ScatterConfig(shortcuts=["beer"], share=1)])
    assert all("beer" in words and "honestly" not in words for words in rows)
