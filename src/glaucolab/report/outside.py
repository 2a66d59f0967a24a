"""Models on outside sets, in every format of `compare`. Nothing here is ranked."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from glaucolab.report import scored
from glaucolab.report.csv_text import to_csv
from glaucolab.report.grids import WIDTH, Grid, text_of
from glaucolab.report.markup import latex_text, markdown_text
from glaucolab.report.scored import Scored

UNRANKED = (
    "These results are not ranked. A set by which a model is chosen is no longer an outside test "
    "of that model."
)
_BAR = 60  # characters


def outside_text(results: Sequence[Scored], format: str = "table") -> str:
    """As table, csv, json, markdown or latex."""
    if format == "json":
        return "[\n" + ",\n".join(map(json.dumps, _records(results))) + "\n]"
    if format == "csv":
        sheet = pd.DataFrame(_records(results))
        return to_csv(sheet.assign(cautions=sheet["cautions"].map(" ".join))).removesuffix("\n")
    grids, remarks = _grids(results), [*scored.cautions(results), UNRANKED]
    if format == "table":
        blocks = [grid.terminal() for grid in grids] + _forests(results)
        return "\n\n".join([*blocks, "\n".join(textwrap.fill(line, WIDTH) for line in remarks)])
    if format == "markdown":
        return "\n".join([*map(Grid.markdown, grids), markdown_text(" ".join(remarks))])
    return "\n".join([*map(Grid.latex, grids), latex_text(" ".join(remarks))])


def outside_html(results: Sequence[Scored]) -> str:
    """One page, with a forest plot. It names no image."""
    from glaucolab.report.pages import data_uri, render
    from glaucolab.report.paper.figures import forest_plot

    by = "model" if _has_sites(results) else "data"
    sections = {
        group[0].model if by == "model" else scored.title_of(group): [
            (scored.marked(r, [], r.data if by == "model" else r.model), r.metrics) for r in group
        ]
        for group in scored.grouped(results, by)
    }
    subgroups = {f"{r.model}, {r.data}": r.subgroups for r in results if r.subgroups is not None}
    return render(
        "outside.html",
        results=results,
        grids=_grids(results),
        forest=data_uri(forest_plot(sections).png, "image/png"),
        subgroups=[scored.subgroups_grid(subgroups, "the outside sets")] if subgroups else [],
        cautions=scored.cautions(results),
        unranked=UNRANKED,
    )


def _has_sites(results: Sequence[Scored]) -> bool:
    return any(len(sites) > 1 for sites in scored.grouped(results, "model"))


def _grids(results: Sequence[Scored]) -> list[Grid]:
    pairs = scored.pairs_of(results)
    figures = scored.sites_grid(results) if _has_sites(results) else scored.models_grid(results)
    return [figures, scored.pairs_grid(pairs)] if pairs else [figures]


def _forests(results: Sequence[Scored]) -> list[str]:
    """A forest plot in characters, for each model that has an AUC on several sets."""
    with_auc = [result for result in results if "auc" in result.metrics]
    floor = min([0.5, *(result.metrics["auc_low"] // 0.1 / 10 for result in with_auc)])

    def line(result: Scored) -> str:
        low, value, high = (
            round((result.metrics[name] - floor) / (1 - floor) * _BAR)
            for name in ("auc_low", "auc", "auc_high")
        )
        bar = " " * low + "-" * (value - low) + "o" + "-" * (high - value)
        return f"|{bar:{_BAR + 1}}|  {text_of(result.data)}"

    scale = f"{floor:<{_BAR}.1f}1.0"
    return [
        "\n".join([f"AUC: {text_of(sites[0].model)}", scale, *map(line, sites)])
        for sites in scored.grouped(with_auc, "model")
        if len(sites) > 1
    ]


def _records(results: Sequence[Scored]) -> list[dict[str, object]]:
    """Flat and whole, for scripts. A paired test stands in the record of its second model."""
    records: dict[Scored, dict[str, object]] = {
        result: {"run_id": result.run_id, "model": result.model, "model_run": result.trained_in}
        | {"test_set": result.data}
        | {f"test_{name}": value for name, value in sorted(result.metrics.items())}
        | {
            "demo": "demo" in result.marks,
            "overlap_checked": {"optimistic", "overlap unchecked"}.isdisjoint(result.marks),
            "cautions": scored.cautions([result]),
        }
        for result in results
    }
    for pair in scored.pairs_of(results):
        record = records[pair.second]
        record |= {"first": pair.first.model, "paired_images": pair.images}
        for name, estimate in {"auc": pair.auc, **pair.rates}.items():
            for part, value in asdict(estimate).items():
                record[f"first_minus_this_{name}" + f"_{part}" * (part != "value")] = value
        record["first_minus_this_auc_p_holm"] = pair.adjusted_p
    return list(records.values())
