import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tiny

from msft_trainer.models import word_cache
from msft_trainer.models.languages import CannotReadError
from msft_trainer.models.word_encoder import encode_words

TEXTS = ["good beer"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MSFT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "word_vectors"


@pytest.fixture
def folder(tmp_path, cache):
    return tiny.save_pretrained(tmp_path / "encoder")


def encoded_anew(encoder, words, texts=TEXTS):
    """The words that the cache had to ask for. Whatever it returns must be right."""
    asked = []

    def encode(encoder, words, texts):
        asked.extend(words)
        return encode_words(encoder, words, texts)

    vectors = word_cache.cached_vectors(encoder, words, texts, encode)
    np.testing.assert_allclose(vectors, encode_words(encoder, words, texts), atol=1e-6)
    return asked


def retrain(folder):
    model = tiny.model().base_model
    model.embeddings.word_embeddings.weight.data.neg_()
    model.save_pretrained(folder)


def test_only_new_words_are_encoded(folder):
    assert encoded_anew(folder, ["good", "bad"]) == ["good", "bad"]
    assert encoded_anew(folder, ["bad", "yo dude", "good"]) == ["yo dude"]
    assert encoded_anew(folder, ["yo dude", "good"]) == []


def test_known_words_need_no_torch(folder):
    encoded_anew(folder, ["good"])
    script = f"word_vectors({folder!r}, ['good'], {TEXTS}); import sys; assert 'torch.nn' not in sys.modules"
    if subprocess.run([sys.executable, "-c", "import transformers, sys; sys.exit('torch' in sys.modules)"]).returncode:
        pytest.skip("this transformers imports torch itself")
    subprocess.run([sys.executable, "-c", f"from msft_trainer.auditing.meaning import *; {script}"], check=True)


def test_other_weights_in_the_same_folder_are_another_encoder(folder):
    encoded_anew(folder, ["good"])
    retrain(folder)
    assert encoded_anew(folder, ["good"]) == ["good"]


def test_a_hub_model_is_known_by_its_commit(cache, tmp_path, monkeypatch):
    def asked_at(commit):
        monkeypatch.setattr(word_cache, "cached_file", lambda name, file: str(tmp_path / commit / file))
        return word_cache.cached_vectors("team/encoder", ["good"], TEXTS, lambda *_: np.array([[next(calls)]]))[0, 0]

    calls = iter(range(9))
    assert [asked_at(commit) for commit in ("abc", "abc", "def", "abc")] == [0, 0, 1, 0]


def test_weights_that_change_while_they_load_are_not_cached(folder, cache):
    def encode(*arguments):
        retrain(folder)
        return encode_words(*arguments)

    word_cache.cached_vectors(folder, ["good"], TEXTS, encode)
    assert not any(cache.iterdir())


def test_known_words_do_not_excuse_texts_that_the_encoder_cannot_read(folder):
    encoded_anew(folder, ["good"])
    for _ in range(2):
        with pytest.raises(CannotReadError):
            word_cache.cached_vectors(folder, ["good"], ["nothing here is known"], encode_words)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-99], lambda data: data.replace(b"<f4", b">f4")]
)
def test_a_damaged_file_is_made_again(folder, cache, damage):
    encoded_anew(folder, ["good"])
    (file,) = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert encoded_anew(folder, ["good"]) == ["good"]
    assert encoded_anew(folder, ["good"]) == []


def test_the_oldest_words_make_room(folder, monkeypatch):
    monkeypatch.setattr(word_cache, "_MOST_WORDS", 2)
    encoded_anew(folder, ["good", "bad"])
    encoded_anew(folder, ["good", "beer"])
    assert encoded_anew(folder, ["good", "bad", "beer"]) == ["bad"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_no_text_is_stored_and_no_folder_that_others_can_read_is_used(folder, cache):
    encoded_anew(folder, ["honestly"])
    (file,) = cache.iterdir()
    assert cache.stat().st_mode & 0o777 == 0o700
    assert not any(
        word.encode(code) in file.read_bytes() for word in ("honestly", "beer") for code in ("utf-8", "utf-32-le")
    )
    file.unlink()
    cache.chmod(0o755)
    assert encoded_anew(folder, ["honestly"]) == ["honestly"]
    assert not any(cache.iterdir())


def test_it_works_with_the_cache_off_or_impossible_to_write(folder, cache, monkeypatch):
    encoded_anew(folder, ["good"])
    shutil.rmtree(cache)
    cache.touch()
    assert encoded_anew(folder, ["good"]) == ["good"]
    monkeypatch.setenv("MSFT_CACHE_DIR", "")
    assert encoded_anew(folder, ["good"]) == encoded_anew(folder, ["good"]) == ["good"]
