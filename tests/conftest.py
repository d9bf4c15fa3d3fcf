import os
import random

import pytest

# Set before any library reads them. One thread each lets two test workers share two cores.
os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
os.environ.pop("MSFT_DATA_DIR", None)
os.environ["MSFT_CACHE_DIR"] = ""  # No test may read or fill the cache of whoever runs it.

SENTIMENT = dict.fromkeys(["superb", "good", "great"], 4) | dict.fromkeys(["awful", "bad"], -4)


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    """Stands in for a pretrained encoder. It knows a few words of praise and blame, and the rest are noise to it."""
    import numpy as np

    def word_vectors(name, words, texts):
        noises = [random.Random(word) for word in words]
        return np.array(
            [
                [SENTIMENT.get(word, 0), *(noise.gauss() / 8 for _ in range(63))]
                for word, noise in zip(words, noises, strict=True)
            ]
        )

    monkeypatch.setattr("msft_trainer.auditing.meaning.word_vectors", word_vectors)
    return SENTIMENT
