"""The report's pictures, each as the address of an SVG image that holds its own data."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fifc.arrays import Floats, Ints
from fifc.measure.evaluation import Evaluation
from fifc.table.column import Column
from fifc.wording import percent, safe, shortened, spell

NORMAL, ALERT, INK, FAINT = "#9db4cc", "#c8402e", "#27313d", "#8792a0"
_STYLE = {
    "svg.fonttype": "none",  # the browser has the fonts for any script
    "svg.hashsalt": "fifc",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}
_FARTHEST = 1e100  # matplotlib overflows on wider axes
_BARS, _MOMENTS = 5, 1_000
_ABOVE: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 0.98), "ncols": 4}
_Drawn = ParamSpec("_Drawn")


def _picture(
    width: float, height: float, **margins: float
) -> Callable[[Callable[Concatenate[Axes, _Drawn], None]], Callable[_Drawn, str]]:
    def decorate(draw: Callable[Concatenate[Axes, _Drawn], None]) -> Callable[_Drawn, str]:
        @wraps(draw)
        def address(*args: _Drawn.args, **kwargs: _Drawn.kwargs) -> str:
            with style.context(["default", _STYLE]), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")
                figure, svg = Figure((width, height)), io.BytesIO()
                draw(figure.subplots(gridspec_kw=margins), *args, **kwargs)
                figure.savefig(svg, format="svg", metadata={"Date": None}, transparent=True)
            return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

        return address

    return decorate


@_picture(10, 2.7, left=0.07, right=0.99, top=0.88, bottom=0.17)
def score_histogram(axes: Axes, scores: Floats, training: Floats, threshold: float) -> None:
    """The training scores are scaled to the same number of rows."""
    scores, training = (each.clip(-_FARTHEST, _FARTHEST) for each in (scores, training))
    cutoff = float(np.clip(threshold, -_FARTHEST, _FARTHEST))
    edges = _lay_out(axes, np.concatenate([scores, training, [cutoff]]), bins=80)
    normal, alerts = (
        np.histogram(each, edges)[0] for each in (scores[scores <= cutoff], scores[scores > cutoff])
    )
    axes.stairs(normal + alerts, edges, fill=True, color=ALERT, label="alerts")
    axes.stairs(normal, edges, fill=True, color=NORMAL, label="normal")
    expected = np.histogram(training, edges)[0] * len(scores) / max(len(training), 1)
    axes.stairs(expected, edges, color=INK, linewidth=0.7, label="training data, to scale")
    axes.axvline(cutoff, color=ALERT, linestyle="--", linewidth=1, label=f"cut-off {threshold:.4g}")
    axes.set_ylim(0.6, 2 * max((normal + alerts).max(), expected.max(), 5))
    axes.set(yscale="log", xlabel="score", ylabel="rows")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.legend(**_ABOVE)


@_picture(10, 2.7, left=0.07, right=0.99, top=0.88, bottom=0.17)
def over_time(axes: Axes, times: Floats, scores: Floats, spans: Ints, threshold: float) -> None:
    """The highest score at each moment. `spans` (episodes, 2) are first and last positions."""
    is_timed = bool(np.isfinite(times).all())
    moments = times if is_timed else np.arange(1.0, len(scores) + 1)
    edges = np.linspace(moments.min(), max(moments.max(), moments.min() + 1), _MOMENTS + 1)
    highest = np.full(_MOMENTS + 1, np.nan)
    np.fmax.at(
        highest, edges.searchsorted(moments, "right") - 1, scores.clip(-_FARTHEST, _FARTHEST)
    )
    axes.plot(edges[~np.isnan(highest)], highest[~np.isnan(highest)], color=INK, linewidth=0.8)
    bars = [(min(ends), max(np.ptp(ends), edges[2] - edges[0])) for ends in moments[spans]]
    across = axes.get_xaxis_transform()
    axes.broken_barh(bars, (0, 1), transform=across, color=ALERT, alpha=0.2, lw=0, label="episodes")
    axes.axhline(threshold, color=ALERT, linestyle="--", linewidth=1, label="cut-off")
    if is_timed:
        ticks = edges[_MOMENTS // 10 :: _MOMENTS // 5]
        axes.set_xticks(ticks, [spell(round(each), "time") for each in ticks])
    axes.set(xlim=edges[[0, -1]], xlabel="time (UTC)" if is_timed else "row", ylabel="score")
    axes.legend(**_ABOVE)


@_picture(2.5, 1.35, left=0.07, right=0.93, top=0.98, bottom=0.17)
def among_numbers(axes: Axes, column: Column, training: Floats, alerts: Floats) -> None:
    """The training values as a histogram, and under it a dot for each alert."""
    training, alerts = (
        each[~np.isnan(each)].clip(-_FARTHEST, _FARTHEST) for each in (training, alerts)
    )
    edges = _lay_out(axes, np.concatenate([training, alerts]), bins=36)
    if column.kind == "time":
        axes.set_xticks(edges[[6, -7]], [spell(each, "time")[:16] for each in edges[[6, -7]]])
    heights = np.sqrt(np.histogram(training, edges)[0])
    axes.stairs(heights / max(heights.max(), 1), edges, fill=True, color=NORMAL)
    axes.scatter(alerts, np.linspace(-0.1, -0.28, len(alerts)), 16, ALERT, alpha=0.7, linewidths=0)
    axes.set(ylim=(-0.38, 1), yticks=[])
    axes.spines["left"].set_visible(False)


@_picture(2.5, 1.35, left=0.38, right=0.98, top=0.98, bottom=0.02)
def among_categories(axes: Axes, column: Column, alerts: Floats) -> None:
    """The commonest category and those of the alerts, with their shares in training."""
    indices = np.searchsorted(column.codes, alerts[~np.isnan(alerts)])
    hits = np.bincount(indices, minlength=len(column.codes))
    wanted = [0, *np.argsort(-hits, kind="stable")[: np.count_nonzero(hits)]]
    shown = sorted(list(dict.fromkeys([*wanted, *range(len(column.categories))]))[:_BARS])
    names: Sequence[str] = (*column.categories, "(new)")
    shares = np.array([*column.counts, 0])[shown] / max(sum(column.counts), 1)
    axes.barh(range(len(shown)), shares, 0.7, color=NORMAL)
    axes.set_yticks(range(len(shown)), [shortened(safe(names[each]), 12) for each in shown])
    for line, (share, count) in enumerate(zip(shares, hits[shown], strict=True)):
        axes.text(share + 0.03, line, percent(share), va="center", color=FAINT)
        axes.text(2.3, line, f"● {count}" if count else "", va="center", ha="right", color=ALERT)
    axes.set(xlim=(0, 2.3), ylim=(_BARS - 0.5, -0.5), xticks=[])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


@_picture(4.9, 3.1, left=0.12, right=0.97, top=0.9, bottom=0.15)
def precision_recall(axes: Axes, evaluation: Evaluation) -> None:
    curve, confusion = evaluation.curve, evaluation.confusion
    recall, precision = np.append(0, curve.recall), np.append(curve.precision[0], curve.precision)
    axes.step(recall, precision, color=INK, where="pre")
    _finish_curve(axes, (precision[-1], precision[-1]), confusion.recall, confusion.precision)
    axes.set(xlabel="recall", ylabel="precision")


@_picture(4.9, 3.1, left=0.12, right=0.97, top=0.9, bottom=0.15)
def roc(axes: Axes, evaluation: Evaluation) -> None:
    curve, confusion = evaluation.curve, evaluation.confusion
    axes.plot(np.append(0, curve.false_alarm_rate), np.append(0, curve.recall), color=INK)
    _finish_curve(axes, (0, 1), confusion.false_alarm_rate, confusion.recall)
    axes.set(xlabel="false-alarm rate", ylabel="recall")


def _finish_curve(axes: Axes, chance: tuple[float, float], x: float, y: float) -> None:
    axes.plot((0, 1), chance, color=FAINT, linestyle=":", label="chance")
    axes.plot(x, y, "o", color=ALERT, label="at the cut-off")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.legend(**_ABOVE)


def _tick(value: float, _position: float) -> str:
    """Spell a tick as briefly as possible without rounding, as in 0.25, 50k or 1e-09."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1_000 * size and value % (size / 10) == 0:
            return f"{value / size:g}{unit}"
    return f"{value:.11g}"


def _lay_out(axes: Axes, values: Floats, bins: int) -> Floats:
    """Fit the x axis to `values`, logarithmic if they have a long tail; give the bins' edges."""
    values = values if len(values) else np.zeros(1)
    least, low, high, greatest = np.quantile(values, [0, 0.1, 0.9, 1])
    sizes = abs(values[abs(values) > 1 / _FARTHEST])
    small = np.quantile(sizes, 0.05) if len(sizes) else np.inf
    if greatest - least > 8 * (high - low) and max(-least, greatest) > 100 * small:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(small)))
        axes.xaxis.get_major_locator().set_params(numticks=bins // 9)  # type: ignore[call-arg]
    else:
        axes.xaxis.set_major_locator(MaxNLocator(bins // 9, steps=[1, 2, 2.5, 5]))
    axes.xaxis.set_major_formatter(_tick)
    axes.minorticks_off()
    scale = axes.xaxis.get_transform()
    start, end = scale.transform(np.array([least, greatest]))
    margin = (
        max((end - start) / bins / 2, 1e-12 * abs(end), 1 / _FARTHEST)
        if end > start
        else max(abs(end), 1)
    )
    edges: Floats = scale.inverted().transform(np.linspace(start - margin, end + margin, bins + 1))
    axes.set_xlim(edges[0], edges[-1])
    return edges
