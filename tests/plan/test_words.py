import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from msft_trainer.plan import TokenRows
from msft_trainer.plan.words import typical_words


@pytest.mark.parametrize(
    ("splitter", "decoder"),
    [
        (pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()),
        (pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()),
    ],
    ids=["bert", "gpt2"],
)
def test_a_line_break_spelt_with_a_backslash_is_no_part_of_a_word(splitter, decoder):
    texts = [r"fine.\n\nthe soup", "fine. next"]
    backend = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    backend.pre_tokenizer, backend.decoder = splitter, decoder
    backend.train_from_iterator(texts, trainers.WordLevelTrainer())
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend)
    rows = TokenRows.from_token_lists(tokenizer(texts)["input_ids"])
    assert typical_words(rows, np.array([0, 1]), 2, tokenizer) == [["soup", "the"], ["next"]]
