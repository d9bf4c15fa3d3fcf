import pytest

from msft_trainer.report.epochs import epochs_figure


def entry(name, alpha=None, excess=((1, 0.5), (2, 0.75)), non_excess=((1, 0.25), (2, 1.0))):
    curves = {"excess": excess, "non_excess": non_excess}
    return {"name": name, "method": name.split()[0], "alpha": alpha, "training_accuracy": curves}


def panels(methods):
    return {axes.get_title().replace("\n", " "): axes for axes in epochs_figure(methods, (5, 4)).axes}


def test_plain_training_and_each_alpha_get_a_panel_in_order():
    stretched = [entry(f"stretch alpha={alpha}", alpha) for alpha in (10, 0.1, 1000, 2)]
    assert list(panels([*stretched, entry("prior"), entry("none")])) == [
        "none",
        "stretch alpha=0.1",
        "stretch alpha=2",
        "stretch alpha=10",
        "stretch alpha=1000",
    ]


def test_every_method_gets_a_panel_when_none_stretches():
    assert list(panels([entry("prior"), entry("none"), entry("dro")])) == ["none", "prior", "dro"]


@pytest.mark.parametrize("excess", [[[1, 0.5], [2, 0.75]], []])
def test_a_panel_holds_both_curves_even_if_no_row_is_excess(excess):
    lines = panels([entry("none", excess=excess)])["none"].lines
    assert {line.get_label(): line.get_xydata().tolist() for line in lines} == {
        "excess rows": excess,
        "other rows": [[1, 0.25], [2, 1.0]],
    }
