import random

from msft_trainer.text.phrases import TOKEN, Phrases, split_sentences, words_of

_PIECES = [*map(chr, range(128)), *[" "] * 30, *[". ", "\\n", "<br />", "&amp;", "n't", "'s", "Mr", "e.g", "can"] * 4]


def test_ascii_text_is_read_as_it_is_beside_another_script():
    generator = random.Random(0)
    for _ in range(3_000):
        text = "".join(generator.choices(_PIECES, k=generator.randrange(20))) + " end"
        assert TOKEN.findall(f"{text} é") == [*TOKEN.findall(text), "é"]
        assert words_of(f"{text} é") == [*words_of(text), "é"]
        assert [each.removesuffix(" é") for each in split_sentences(f"{text} é")] == split_sentences(text)


def test_a_phrases_letters_inside_a_word_neither_match_nor_hide_a_later_match():
    phrases = Phrases(["can"])
    assert not phrases.found_in("pecan can't")
    assert phrases.spans("pecan can") == [(6, 9)]
