"""`audit.html`."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from msft_trainer.auditing.results import CAUTION, VERDICTS, AuditSummary, Excerpt
from msft_trainer.report.audit_summary import SOURCES, is_overruled, production_verdict, shown_labels
from msft_trainer.report.page import PALETTE, inline_svg, plot_style, render

_OTHER_COLOUR = "#9aa3ad"


def audit_page(audit: AuditSummary) -> str:
    commonest = sorted(audit.labels, key=lambda label: -audit.labels[label])[: len(PALETTE)]
    colours = _colours([label for label in audit.labels if label in commonest])
    return render(
        "audit.html",
        audit=audit,
        caution=CAUTION,
        rows_word="pairs" if audit.is_of_pairs else "rows",
        lines_word="answers" if audit.is_of_pairs else "rows",
        verdicts=VERDICTS,
        usual_colours=colours,
        colours_of=lambda finding: (
            _colours(shown_labels(finding, len(PALETTE))) if audit.labels.keys() - colours else colours
        ),
        sources=SOURCES,
        in_production=production_verdict,
        is_overruled=is_overruled,
        other_colour=_OTHER_COLOUR,
        pieces=_pieces,
        maps=_maps(audit, colours),
    )


def _colours(labels: list[str]) -> dict[str, str]:
    return dict(zip(labels, PALETTE, strict=False))


def _pieces(excerpt: Excerpt) -> Iterator[tuple[str, bool]]:
    """The text in order, with whether each piece is highlighted."""
    position = 0
    for start, end in excerpt.highlights:
        yield excerpt.text[position:start], False
        yield excerpt.text[start:end], True
        position = end
    yield excerpt.text[position:], False


def _maps(audit: AuditSummary, colours: dict[str, str]) -> list[Markup]:
    """The same points twice: numbered by cluster, and coloured by label."""
    if audit.cluster_map is None:
        return []
    points, clusters = np.array(audit.cluster_map.points), np.array(audit.cluster_map.clusters)
    names = list(audit.labels)
    greys = ("#22303c", "#a9b4bf", "#6b7f92", "#d3c3a4")
    by_cluster = [greys[cluster % len(greys)] for cluster in clusters]
    by_label = [colours.get(names[label], _OTHER_COLOUR) for label in audit.cluster_map.labels]
    maps = []
    with plot_style():
        for point_colours in (by_cluster, by_label):
            figure = Figure(figsize=(4.6, 3.4))
            axes = figure.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            axes.scatter(points[:, 0], points[:, 1], c=point_colours, s=11, linewidths=0, alpha=0.8)
            for cluster in np.unique(clusters):
                x, y = np.median(points[clusters == cluster], axis=0)
                axes.text(x, y, str(cluster), ha="center", va="center", bbox={"boxstyle": "circle", "fc": "white"})
            maps.append(inline_svg(figure))
    return maps
