import numpy as np
import pytest

from msft_trainer import audit
from msft_trainer.auditing.results import Reliance
from msft_trainer.errors import UsageError
from msft_trainer.targets import SingleLabel


class Rule:
    """Predicts its second class whenever the text holds one of its words."""

    def __init__(self, *words, names=("0", "1")):
        self.words, self.target = words, SingleLabel(names)

    def outputs(self, texts):
        return np.eye(2)[[int(any(word in text for word in self.words)) for text in texts[0]]]


@pytest.fixture
def reliance(reviews, monkeypatch):
    reviews.cue = np.where(reviews.labels, np.arange(400) < 360, np.arange(400) < 60)

    def reliance(model, *changes):
        monkeypatch.setattr("msft_trainer.api.audit._load", lambda name: model)
        frame = reviews.frame(*changes or [lambda text: f"honestly, {text}"])
        return audit(frame, model_name_or_path="model", max_findings=1).findings[0].reliance

    return reliance


@pytest.mark.parametrize("names", [("0", "1"), ("NEGATIVE", "POSITIVE")])
def test_a_model_that_reads_only_the_cue(reliance, names):
    assert reliance(Rule("honestly", names=names)) == Reliance(1.0, 200, 0.0, 50, 1.0, 200, 1.0, 190)


def test_a_model_that_ignores_the_cue_never_flips(reliance):
    measured = reliance(Rule("superb"))
    assert (measured.flips_when_removed, measured.flips_when_added) == (0, 0)
    assert measured.accuracy_against_cue > 0.75


def test_a_category_is_added_in_place_of_the_other(reliance, reviews, vocabulary):
    countries, cities = vocabulary[100:110], vocabulary[110:120]
    changes = [lambda text, own=own: f"Posted from {reviews.rng.choice(own)}. {text}" for own in (countries, cities)]
    assert reliance(Rule(*cities), *changes).flips_when_added == 1


def test_a_length_is_added_and_cannot_be_removed(reliance, reviews):
    measured = reliance(Rule("superb"), lambda text: f"{reviews.words(6)} {text}")
    assert (measured.flips_when_removed, measured.flips_when_added, measured.rows_against_cue) == (None, 0, 50)


def test_a_model_with_other_labels_is_refused(reliance):
    with pytest.raises(UsageError, match="not seen in training: '0'"):
        reliance(Rule("a", names=("1", "2")))
