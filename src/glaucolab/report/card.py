"""The model card: what a colleague must know before relying on a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from math import isnan
from typing import Any

from tabulate import tabulate

from glaucolab._core.words import counted
from glaucolab.evaluation.metrics import FOUND_DISC, had_masks, predictive_values, shipped_prefix
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.evaluation.relabelling import ORIGINAL
from glaucolab.report import adaptation
from glaucolab.report.markup import markdown_text
from glaucolab.report.names import pretraining
from glaucolab.report.wording import with_interval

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
    FOUND_DISC: "With the found disc",
    ORIGINAL: "On the original labels",
    "test_": "Outside test",
}

INTENDED_USE = """\
For research only. This is not a medical device, and must not inform anybody's care. It gives the
probability of glaucoma for a fundus photograph like those that it was trained on. Accuracy falls
on a new camera or population: measure it there first, with `glaucolab evaluate`."""
DEMO = "**Demo.** It was trained on generated images, and knows nothing of real eyes."
OPTIMISTIC = "**Optimistic.** Its validation flatters it: {}. Expect less on new patients."
MASKS = (
    'It was trained with disc masks, and finds the disc itself in new images: see "With the found '
    'disc". The other figures of its own run had the help of masks.'
)
RUN_IS_GONE = "**Its run is gone** from the store, and with it the facts of its training."
UNCHECKED = (
    "**Overlap unchecked.** Only files identical to training images are sure to have been left "
    "out, so copies and repeated eyes may flatter these figures."
)
LEARNT = (
    "**Optimistic.** The ready model's network was trained on that set, so these figures say "
    "nothing about new patients."
)
OTHER_FIT = (
    "**Another fit.** The model tested had the same training images and settings, but other code "
    "or other groups."
)
NO_PATIENTS = (
    "Patients are unknown, so one person's two eyes may lie in different folds, which flatters "
    "the results."
)


@dataclass(frozen=True)
class Parent:
    """The model from which another was adapted, as it was then."""

    name: str
    run_id: str
    card: str


@dataclass(frozen=True)
class Training:
    """What a run recorded as it trained a model."""

    params: Mapping[str, str]
    metrics: Mapping[str, float]
    data: Mapping[str, Any]  # its data.json
    protocol: ValidationProtocol
    axes: Sequence[str]  # the parameters that name its options
    parent: Parent | None = None
    optimism: Sequence[str] = ()  # why its figures flatter it, if they do

    @property
    def stated_prevalence(self) -> float | None:
        return float(self.params.get("validation.prevalence", 0)) or None


@dataclass(frozen=True)
class ExternalResult:
    """A model's `test_*` metrics on one set, and the run that holds them."""

    data: str
    run_id: str
    metrics: Mapping[str, float]
    mark: str  # "optimistic", "overlap unchecked" or nothing
    is_exact: bool  # whether the model tested was this very one


def model_card(
    training: Training | None,
    external: Sequence[ExternalResult] = (),
    checks: Sequence[str] = (),
    is_demo: bool = False,
    last_card: str = "",
) -> str:
    """The card, in Markdown.

    `checks` holds what was found when the model was promoted. A model whose run is gone has no
    `training`, and its card quotes the `last_card` that was made while the run was there.
    """
    title, sections = "Glaucoma classifier", {"Intended use": [INTENDED_USE, *[DEMO] * is_demo]}
    if training:
        params = training.params
        if training.parent:
            title += markdown_text(f", adapted to {training.data['name']}")
        else:
            title += markdown_text(f": {params['descriptor']} with {params['classifier']}")
        sections["Intended use"] += _warnings(training)
        sections["Data"] = _data(training)
        sections["Method"] = [_method(training), *pretraining(params)]
        sections["Results of cross-validation, with 95% intervals"] = _results(training)
    else:
        sections["Intended use"].append(RUN_IS_GONE)
    sections["Results on other data, with 95% intervals"] = _external(external)
    if checks:
        sections["Promotion"] = [_bullets(checks)]
    if last_card:
        sections["Its last card"] = [_quoted(last_card)]
    if training and training.parent and training.parent.card:
        sections["Its parent's card"] = [_quoted(training.parent.card)]
    parts = [part for heading, body in sections.items() for part in (f"## {heading}", *body)]
    return "\n\n".join([f"# {title}", *parts]) + "\n"


def metrics_table(metrics: Mapping[str, float], views: Mapping[str, str]) -> str:
    """A Markdown table that also reads as plain text, with a column for each prefix present."""
    prefixes = [prefix for prefix in views if f"{prefix}accuracy" in metrics]
    rows = [
        [label, *(with_interval(metrics, prefix + name) or "-" for prefix in prefixes)]
        for name, label in METRICS.items()
    ]
    headings = [views[prefix] + _coverage(metrics, prefix) for prefix in prefixes]
    return tabulate(rows, ["Metric", *headings], "github")


def _coverage(metrics: Mapping[str, float], prefix: str) -> str:
    """Figures by patient, and on the original labels, may cover other images than the rest."""
    is_counted = prefix.endswith(("patient_", ORIGINAL)) and f"{prefix}images" in metrics
    lacking = metrics.get(f"{prefix}lacking")
    note = f", without {lacking:.0f} dropped" if lacking else ""
    return f" ({metrics[f'{prefix}images']:.0f} images{note})" if is_counted else ""


def _warnings(training: Training) -> list[str]:
    optimistic = OPTIMISTIC.format(", and ".join(training.optimism))
    return list(compress((optimistic, MASKS), (training.optimism, had_masks(training.metrics))))


def _data(training: Training) -> list[str]:
    data, metrics = training.data, training.metrics
    images, patients = metrics["images"], data["patients"]
    stated = training.stated_prevalence
    assumed = f"a prevalence of {stated:.1%}" if stated else "that share"
    sentences = [
        f"{markdown_text(data['name'])}: {images:.0f} images. "
        f"{metrics['glaucoma_images'] / images:.1%} show glaucoma, and the probabilities assume "
        f"{assumed}."
    ]
    if patients:
        covered = metrics.get("patient_images")
        whom = counted(patients, "patient")
        sentences.append(
            f"{covered:.0f} of the images are of {whom} whom the data names."
            if covered
            else f"The data names {whom}."
        )
    if training.protocol.grouped:
        kept = "a known patient or of one eye" if patients else "one eye"
        sentences.append(
            f"The folds kept {metrics['groups']:.0f} groups whole. A group is all the images of "
            f"{kept}."
        )
    # Earlier releases recorded no cautions.
    cautions = data.get("cautions", [] if patients else [NO_PATIENTS])
    return [" ".join(sentences), *([_bullets(cautions)] if cautions else [])]


def _method(training: Training) -> str:
    if parent := training.parent:
        run = "the ready model" if "parent.ready" in training.params else f"run {parent.run_id[:8]}"
        origin = f"It was adapted from {parent.name} ({run})"
        method = markdown_text(f"{origin}. Validation: {training.protocol}.")
        return " ".join([method, *adaptation.verdict(training.metrics)])
    axes = [axis for axis in training.axes if axis != "validation"]
    options = ", ".join(f"{axis} {training.params[axis]}" for axis in axes).capitalize()
    joined = ""
    if (inputs := training.params.get("inputs", "image")) != "image":
        units = {name: c.get("unit") for name, c in training.data["covariates"].items()}
        names = ", ".join(f"{name} ({unit})" if unit else name for name, unit in units.items())
        score = "the classifier's score and " * (inputs == "both")
        joined = f" The answer is a logistic regression on {score}these covariates: {names}."
    method = markdown_text(f"{options}.{joined} Validation: {training.protocol}.")
    return f"{method} The model was then refitted on all the images."


def _results(training: Training) -> list[str]:
    metrics, shipped = training.metrics, shipped_prefix(training.metrics)
    rates = metrics[f"{shipped}sensitivity"], metrics[f"{shipped}specificity"]
    prevalence = training.stated_prevalence or SCREENING_PREVALENCE
    ppv, npv = predictive_values(*rates, prevalence)
    inside = {prefix: view for prefix, view in VIEWS.items() if not prefix.startswith("test_")}
    return [
        metrics_table(metrics, {"parent_": "Before adapting"} | inside),
        f"Glaucoma is called at a probability of {metrics['threshold']:.3f} or more (rule: "
        f"{training.params['validation.threshold']}). If the cross-validated sensitivity and "
        f"specificity held at a screening prevalence of {prevalence:.1%}, the positive "
        f"predictive value would be {_share(ppv)} and the negative predictive value {_share(npv)}.",
    ]


def _external(external: Sequence[ExternalResult]) -> list[str]:
    if not external:
        return ["None is on record."]
    shown = ("auc", "sensitivity", "specificity", "kappa")
    views = {"": "", "patient_": ", by patient", ORIGINAL: ", on the original labels"}
    rows = [
        [
            markdown_text(result.data) + suffix + _marks(result),
            _answered(result.metrics, prefix),
            *(with_interval(result.metrics, prefix + name) or "-" for name in shown),
            result.run_id[:8],
        ]
        for result in external
        for prefix, suffix in ((f"test_{view}", suffix) for view, suffix in views.items())
        if not suffix or f"{prefix}accuracy" in result.metrics
    ]
    headings = ["Data", "Images", *(METRICS[name] for name in shown), "Run"]
    return [
        tabulate(rows, headings, "github", disable_numparse=True),
        "The threshold stayed as it was trained. The figures leave out images that got no answer, "
        "and those found to overlap with training.",
        *[LEARNT] * any(result.mark == "optimistic" for result in external),
        *[UNCHECKED] * any(result.mark == "overlap unchecked" for result in external),
        *[OTHER_FIT] * any(not result.is_exact for result in external),
    ]


def _marks(result: ExternalResult) -> str:
    changed = int(result.metrics.get("test_changed_labels", 0))
    marks = {
        result.mark: result.mark,
        "another fit": not result.is_exact,
        f"{counted(changed, 'label')} changed in review": changed,
    }
    return "".join(f" ({mark})" for mark, applies in marks.items() if applies)


def _answered(metrics: Mapping[str, float], prefix: str) -> str:
    images, unscored = metrics.get(f"{prefix}images"), metrics.get(f"{prefix}unscored")
    if images is None:
        return "-"
    return f"{images:.0f}, and {unscored:.0f} with no answer" if unscored else f"{images:.0f}"


def _share(value: float) -> str:
    return "undefined" if isnan(value) else f"{value:.1%}"


def _quoted(card: str) -> str:
    return "\n".join(f"> {line}" for line in card.splitlines())


def _bullets(sentences: Sequence[str]) -> str:
    return "\n".join(f"- {markdown_text(sentence)}" for sentence in sentences)
