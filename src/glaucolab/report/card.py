"""The model card: what a colleague must know before relying on a model."""

import re
from collections.abc import Mapping, Sequence

from tabulate import tabulate

from glaucolab.evaluation.metrics import predictive_values

# Of people aged 40 to 80 worldwide (Tham et al. 2014).
SCREENING_PREVALENCE = 0.035

METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "sensitivity_at_95_specificity": "Sensitivity at 95% specificity",
    "kappa": "Kappa",
    "brier": "Brier score",
}
VIEWS = {
    "": "Cross-validated",
    "patient_": "By patient",
    "found_disc_": "With the found disc",
    "test_": "Outside test",
}

CARD = """\
# Glaucoma classifier: {name}

## Intended use

For research only. This is not a medical device, and must not inform anybody's care. It gives the
probability of glaucoma for a fundus photograph like those that it was trained on. Accuracy falls
on a new camera or population: measure it there first, with `glaucolab evaluate`.
{warnings}
## Data

{data}: {images:.0f} images in {groups:.0f} groups (patients or eyes). {share:.1%} show glaucoma,
and the probabilities assume that share.

## Method

{method}. Validation: {protocol}. The model was then refitted on all the images.

## Results, with 95% intervals

{table}

Glaucoma is called at a probability of {threshold:.3f} or more (rule: {rule}). At a screening
prevalence of {prevalence:.1%}, the positive predictive value would be {ppv:.1%} and the negative
predictive value {npv:.1%}.
"""


def model_card(
    params: Mapping[str, str],
    metrics: Mapping[str, float],
    tags: Mapping[str, str],
    checks: Sequence[str] = (),
) -> str:
    """Markdown. `checks` holds what was found when the model was promoted."""
    uses_found_disc = "found_disc_auc" in metrics
    shipped = "found_disc_" if uses_found_disc else ""
    rates = metrics[f"{shipped}sensitivity"], metrics[f"{shipped}specificity"]
    ppv, npv = predictive_values(*rates, SCREENING_PREVALENCE)
    warnings = {
        "**Demo.** It was trained on generated images, and knows nothing of real eyes.": (
            tags["demo"] == "true"
        ),
        "**Optimistic.** Its validation flatters it: expect less on new patients.": (
            tags["optimistic"] == "true"
        ),
        'It was trained with disc masks, and finds the disc itself in new images: see "With the '
        'found disc".': uses_found_disc,
    }
    axes = ("descriptor", "channel", "preprocess", "framing", "classifier", "optimizer")
    card = CARD.format(
        name=_text(f"{params['descriptor']} with {params['classifier']}"),
        warnings="".join(f"\n{warning}\n" for warning, applies in warnings.items() if applies),
        data=_text(tags["data"]),
        images=metrics["images"],
        groups=metrics["groups"],
        share=metrics["glaucoma_images"] / metrics["images"],
        method=", ".join(f"{axis} {_text(params[axis])}" for axis in axes).capitalize(),
        protocol=_text(tags["protocol"]),
        table=metrics_table(metrics, VIEWS),
        threshold=metrics["threshold"],
        rule=params["validation.threshold"],
        prevalence=SCREENING_PREVALENCE,
        ppv=ppv,
        npv=npv,
    )
    if checks:
        card += "\n## Promotion\n\n" + "".join(f"- {_text(check)}\n" for check in checks)
    return card


def metrics_table(metrics: Mapping[str, float], views: Mapping[str, str]) -> str:
    """A Markdown table that also reads as plain text, with a column for each prefix present."""
    prefixes = [prefix for prefix in views if f"{prefix}accuracy" in metrics]
    rows = [
        [label, *(_cell(metrics, p + name) for p in prefixes)] for name, label in METRICS.items()
    ]
    return tabulate(rows, ["Metric", *(views[prefix] for prefix in prefixes)], "github")


def _cell(metrics: Mapping[str, float], name: str) -> str:
    if name not in metrics:
        return "-"
    return f"{metrics[name]:.3f} ({metrics[f'{name}_low']:.3f} to {metrics[f'{name}_high']:.3f})"


def _text(words: str) -> str:
    """Users' words, which must not become Markdown or HTML."""
    return re.sub(r"([\\`*\[\]<>|#&]|\b_|_\b)", r"\\\1", " ".join(words.split()))
