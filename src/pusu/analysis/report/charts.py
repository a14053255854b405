"""The plots of an evaluation, as SVG. Both axes of each run from 0 to 100%."""

import numpy as np

from pusu.analysis.label_names import LabelNames
from pusu.analysis.metrics import Bin, Curve
from pusu.analysis.report.html import Content, Html, joined, tag
from pusu.features.items import Label
from pusu.terminal import counted, percent

WIDTH, HEIGHT = 420, 340
LEFT, RIGHT, TOP, BOTTOM = 58, 400, 16, 292
CURVE_POINTS = 200


def precision_recall_chart(curves: dict[Label, Curve], name: LabelNames) -> Html:
    """A curve for each label, and a legend with their average precisions."""
    lines = (tag(f"polyline.curve.c{n}", points=_points(curve)) for n, curve in enumerate(curves.values()))
    legend = (
        tag(f"li.c{n}", name(label), tag("small", f" {percent(curve.average_precision)}"))
        for n, (label, curve) in enumerate(curves.items())
    )
    return joined(_chart("recall", "precision", lines), tag("ul.legend", legend))


def reliability_chart(bins: list[Bin]) -> Html:
    """How often the model was right against how sure it was."""
    most = max(each.examples for each in bins)
    dots = (
        tag(
            "circle.dot.c0",
            tag(
                "title",
                f"{counted(b.examples, 'text')}: {percent(b.probability)} sure, {percent(b.accuracy)} right",
            ),
            cx=_x(b.probability),
            cy=_y(b.accuracy),
            r=round(3 + 9 * (b.examples / most) ** 0.5, 1),
        )
        for b in bins
    )
    diagonal = tag("line.ideal", x1=LEFT, y1=BOTTOM, x2=RIGHT, y2=TOP)
    line = tag("polyline.curve.c0", points=" ".join(f"{_x(b.probability)},{_y(b.accuracy)}" for b in bins))
    return _chart("probability given", "share that was right", [diagonal, line, *dots])


def _chart(across: str, upwards: str, marks: Content) -> Html:
    grid = [
        [
            tag("line.grid", x1=_x(step), x2=_x(step), y1=TOP, y2=BOTTOM),
            tag("line.grid", x1=LEFT, x2=RIGHT, y1=_y(step), y2=_y(step)),
            tag("text", f"{step:.0%}", x=_x(step), y=BOTTOM + 19, text_anchor="middle"),
            tag("text", f"{step:.0%}", x=LEFT - 7, y=_y(step) + 4, text_anchor="end"),
        ]
        for step in (0, 0.25, 0.5, 0.75, 1)
    ]
    titles = [
        tag("text", across, x=(LEFT + RIGHT) / 2, y=HEIGHT - 6, text_anchor="middle"),
        tag(
            "text", upwards, transform=f"translate(12 {(TOP + BOTTOM) / 2}) rotate(-90)", text_anchor="middle"
        ),
    ]
    described = f"{upwards} against {across}"
    return tag(
        "svg.chart", grid, titles, marks, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=described
    )


def _points(curve: Curve) -> str:
    """Evenly spaced in recall, however many thresholds there are."""
    picked = np.unique(np.searchsorted(curve.recall, np.linspace(0, 1, CURVE_POINTS)))
    steps = [(0.0, curve.precision[0]), *zip(curve.recall[picked], curve.precision[picked], strict=True)]
    return " ".join(f"{_x(recall)},{_y(precision)}" for recall, precision in steps)


def _x(share: float) -> float:
    return round(LEFT + float(share) * (RIGHT - LEFT), 1)


def _y(share: float) -> float:
    return round(BOTTOM - float(share) * (BOTTOM - TOP), 1)
