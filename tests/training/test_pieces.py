import itertools

import numpy as np
import pytest
import tiny
from every_method import BY_STYLE, EVERY_METHOD

from msft_trainer import MitigationTrainer
from msft_trainer.models import pieces
from msft_trainer.runs.training import RowTrainer


def test_spans_cover_the_rows_at_the_least_cost():
    def cost(spans):
        widths_of = [(end - start, widths[end - 1]) for start, end in spans]
        return sum(
            pieces._PASS_COST + rows * width * (1 + width / pieces._ATTENTION_LENGTH) for rows, width in widths_of
        )

    for seed in range(20):
        widths = np.sort(np.random.default_rng(seed).integers(1, 300, size=7))
        spans = pieces.cheapest_spans(widths)
        assert sorted(row for span in spans for row in range(*span)) == list(range(7))
        cuts = (cut for count in range(7) for cut in itertools.combinations(range(1, 7), count))
        assert cost(spans) == pytest.approx(min(cost(itertools.pairwise((0, *cut, 7))) for cut in cuts))


@pytest.mark.parametrize("architecture", ["bert", "distilbert"])
@pytest.mark.parametrize("name", ["none", "stretch", "prior", "dro", "nfl_co", "nfl_cp"])
def test_savings_and_accumulation_take_the_whole_batchs_step(name, architecture, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_PASS_COST", 0)
    options = {"method": EVERY_METHOD[name], "plan": BY_STYLE}
    net, shapes = tiny.model(architecture), []
    net.classifier.register_forward_hook(lambda module, inputs, _: shapes.extend([len(inputs[0])] * module.training))
    args = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2}
    saving = tiny.trained(RowTrainer, tmp_path, net, args=args, **options)
    is_split = architecture == "distilbert" or name == "nfl_co"
    assert (len(shapes) > 8) == is_split
    tiny.assert_same_weights(
        saving, tiny.trained(MitigationTrainer, tmp_path, tiny.model(architecture), **options), 1e-5
    )
