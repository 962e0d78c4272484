"""The two figures of Amberg et al., for any labelled results. Needs matplotlib."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.analysis.evaluation import RECALLS, Evaluation
from ...core.errors import HeadfitError
from ..atomic import replacing


def new_figure(columns: int = 1) -> tuple[Any, list[Any]]:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise HeadfitError("Plots need matplotlib. Run `pip install matplotlib`.") from error
    figure = Figure(figsize=(5.2 * columns, 3.8), dpi=110, layout="constrained")
    panels = list(figure.subplots(1, columns, squeeze=False)[0])
    for panel in panels:
        panel.grid(alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def save_figure(figure: Any, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial)


def plot_precision_recall(path: Path, evaluations: Sequence[Evaluation]) -> None:
    figure, (panel,) = new_figure()
    for one, dashes in zip(evaluations, ("-", "--", "-.", ":"), strict=False):
        label = f"{one.measure} (mAP {one.mean_average_precision:.3f})"
        panel.plot(RECALLS, one.precision, dashes, label=label)
    panel.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    panel.legend(loc="lower left")
    save_figure(figure, path)


def plot_impostors(path: Path, evaluation: Evaluation) -> None:
    figure, (counts, rates) = new_figure(2)
    matches = evaluation.first_match[np.isfinite(evaluation.first_match)]
    edges = np.histogram_bin_edges(np.r_[matches, evaluation.first_non_match], 50)
    counts.hist(matches, edges, alpha=0.7, label="First match")
    counts.hist(evaluation.first_non_match, edges, alpha=0.7, label="First non-match")
    counts.set(xlabel=f"{evaluation.measure.capitalize()} ({evaluation.unit})", ylabel="Scans")
    thresholds = np.linspace(edges[0], edges[-1], 400)
    accepted, rejected = evaluation.error_rates(thresholds)
    rates.plot(thresholds, 100 * rejected, label="Enrolled people rejected")
    rates.plot(thresholds, 100 * accepted, label="Impostors accepted")
    rates.set_yscale("symlog", linthresh=1)
    rates.yaxis.set_major_formatter("{x:g}%")
    rates.set(xlabel=f"Threshold ({evaluation.unit})", ylim=(0, 110))
    for panel in (counts, rates):
        panel.axvline(evaluation.threshold, color="0.2", linestyle=":", label="Default threshold")
        panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize=7.5)
    save_figure(figure, path)
