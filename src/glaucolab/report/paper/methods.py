"""A paper's methods. Each sentence rests on something that the runs recorded."""

from collections.abc import Iterator, Mapping

from glaucolab._core.words import counted
from glaucolab.evaluation.bootstrap import RESAMPLES
from glaucolab.evaluation.comparison import Estimate
from glaucolab.evaluation.metrics import FOUND_DISC, had_masks
from glaucolab.report import scored
from glaucolab.report.names import covariate_name, part_name, pretraining
from glaucolab.report.paper import (
    Development,
    Paper,
    excluded_on_loading,
    excluded_on_scoring,
    with_count,
)
from glaucolab.report.scored import Scored
from glaucolab.report.wording import before_review, estimate

_CHANNELS = {"rgb": "all three colour channels", "gray": "the grey levels"}
_WITHOUT_FRAME = (".DiscMeasurements", ".Pretrained")  # They go by the photograph's outline.
_PREPROCESSING = {
    "clahe": "contrast-limited adaptive histogram equalisation",
    "equalize": "histogram equalisation",
    "log": "a logarithmic transform",
}
_SEARCHES = {
    "grid": "a grid search",
    "gso": "a group search optimizer",
    "gso_cuckoo": "a group search optimizer with cuckoo search",
    "random": "a random search",
    "tpe": "a tree-structured Parzen estimator",
}
_THRESHOLDS = {
    "balanced": "was the share of glaucoma in the training data",
    "sensitivity": "was set for a sensitivity of {} in the training data",
    "specificity": "was set for a specificity of {} in the training data",
    "fixed": "was fixed at {}",
}


def methods_of(paper: Paper) -> list[str]:
    """Its paragraphs, as plain text. Any caution about the runs comes first."""
    first, made = paper.results[0], paper.development
    paragraphs = [scored.cautions(paper.results)]
    if made:
        model = _adaptation(made, first) if "parent" in made.params else _model(made.params, first)
        paragraphs.append([*_data(first), *model, *pretraining(made.params)])
        paragraphs.append([*_validation(made, first), *_doubts(paper)])
    else:
        paragraphs.append([f"The store holds no record of how the model ({first.model}) was made."])
    paragraphs += [[*_outside(paper)], [*_statistics(paper)]]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _data(result: Scored) -> Iterator[str]:
    account = result.account
    yield (
        f"The model was developed on {counted(account['images'], 'fundus image')} "
        f"({result.data}), of which {account['glaucoma']:,} were labelled glaucoma."
    )
    if patients := account["patients"]:
        unknown = account["images"] - account.get("patient_images", account["images"])
        rest = f", and none for {counted(unknown, 'image')}" * bool(unknown)
        yield f"The data named {counted(patients, 'patient')}{rest}."
    else:
        yield "Patients were unknown, so one person's two eyes may lie in different folds."
    if excluded := excluded_on_loading(result):
        yield f"Besides these, {_left_out(excluded)}."


def _left_out(causes: Mapping[str, int]) -> str:
    total = sum(causes.values())
    reasons = "; ".join(with_count(*cause) for cause in causes.items())
    return f"{counted(total, 'image')} {'was' if total == 1 else 'were'} left out: {reasons}"


def _model(params: Mapping[str, str], result: Scored) -> Iterator[str]:
    inputs = params.get("inputs", "image")
    if inputs != "covariates":
        yield from _features(params, had_masks(result.metrics))
        settings = _settings(params, "classifier")
        yield f"These features were classified by {part_name(params, 'classifier')}{settings}."
        if "classifier.model.centres" in params:
            yield "Its kernel was approximated by the Nyström method, with random centres."
        if params.get("classifier.model.balanced") == "true":
            yield "The two classes were weighted equally."
    if inputs != "image":
        columns = ", ".join(map(covariate_name, result.account["covariates"]))
        joined = "joined the classifier's score with" if inputs == "both" else "used"
        yield (
            f"A ridge logistic regression {joined} these covariates: {columns}. Their coding, "
            "and the training average that stood in for a missing value, were fitted within each "
            "training fold."
        )


def _features(params: Mapping[str, str], masks: bool) -> Iterator[str]:
    descriptor = part_name(params, "descriptor") + _settings(params, "descriptor")
    if params["descriptor.model._target_"].endswith(_WITHOUT_FRAME):
        source = "the masks supplied, or else from outlines" if masks else "outlines"
        yield f"Each image was described by {descriptor}, from {source} found automatically."
        return
    size, disc = params["framing.size"], "its disc mask" if masks else "the optic disc as found"
    pixels = f"{size} by {size} pixels"
    if params["framing.centre_on_disc"] == "true":
        span = params["framing.span"]
        yield f"Each image was cut to {span} disc radii around {disc}, and resampled to {pixels}."
    elif params.get("framing.crop_whole") == "true":
        yield f"Whole photographs were cut around {disc}, and each image was resized to {pixels}."
    else:
        yield f"Each image was resized to {pixels}."
    if masks or params["framing.disc_mask"] == "true":
        yield "Pixels outside the disc were masked."
    channel = _CHANNELS.get(params["channel"], f"the {params['channel']} channel")
    step = params["preprocess"]
    after = "" if step == "none" else f", after {_PREPROCESSING.get(step, step)}"
    yield f"Each image was described by {descriptor}, from {channel}{after}."


def _settings(params: Mapping[str, str], part: str) -> str:
    """Those that no search changed, in brackets. A fusion's parts show as their classes."""
    fixed = []
    for key, value in sorted(params.items()):
        name = key.removeprefix(f"{part}.model.")
        short = name.removeprefix("parts.").replace(".model.", "__")
        is_tuned = any(k.partition("[")[0] == f"tuned.{part}.{short}" for k in params)
        if name in (key, "_target_", "balanced") or ".space" in name or is_tuned:
            continue
        is_class = name.endswith("_target_")
        fixed.append(
            value.rpartition(".")[2] if is_class else f"{short.replace('__', ' ')} {value}"
        )
    return f" ({', '.join(fixed)})" if fixed else ""


def _adaptation(made: Development, result: Scored) -> Iterator[str]:
    parent = made.params.get("parent.ready") or made.params["parent"][:8]
    yield (
        f"An existing model ({parent}) was adapted to these images: its "
        "probabilities and its threshold were fitted again."
    )
    if (rule := made.params["validation.threshold"]) == "balanced":
        yield "The threshold weighed sensitivity and specificity alike."
    else:
        yield f"The threshold aimed at a {rule} of {made.params['validation.target']}."
    if weighed := int(result.metrics["weighed_features"]):
        yield f"A ridge regression on {counted(weighed, 'feature')} was added to its score."
    else:
        yield "The images' ranking did not change, so the AUC is that of the existing model."
    if prevalence := made.params.get("validation.prevalence"):
        yield f"The final model's probabilities assume a prevalence of {prevalence}."


def _validation(made: Development, result: Scored) -> Iterator[str]:
    params, protocol = made.params, made.protocol
    folds = f"{protocol.folds}-fold cross-validation"
    if protocol.leave_out:
        folds = f"cross-validation that left out each {protocol.leave_out} in turn"
    groups = "with no regard to patients or repeated eyes"
    if protocol.grouped:
        kept = "a known patient, or of one eye," if result.account["patients"] else "one eye"
        groups = f"with all the images of {kept} in one fold ({result.account['groups']:,} groups)"
    yield f"Performance was estimated by {folds}, {groups}, and the folds' answers were pooled."
    if "parent" not in params:
        yield from _tuning(made)
        rule = _THRESHOLDS[params["validation.threshold"]].format(params["validation.target"])
        yield f"The threshold for calling glaucoma {rule}."
    yield (
        "The final model was fitted in the same way to all the images, and calls glaucoma at a "
        f"probability of {result.metrics['threshold']:.3f} or more."
    )
    yield from before_review(result.metrics)
    if had_masks(result.metrics):
        found = estimate(Estimate.of(result.metrics, f"{FOUND_DISC}auc"))
        yield f"With the disc found automatically, as in new images, the AUC was {found}."
    if made.corrected:
        yield (
            f"The store holds {made.tried:,} configurations that were evaluated on these data in "
            "this experiment. Corrected for that choice by bootstrap bias correction, this one's "
            f"AUC was {estimate(made.corrected)}."
        )


def _doubts(paper: Paper) -> list[str]:
    """What the runs found in their data that may flatter them, but for what `_data` has said."""
    found = (doubt for result in paper.results for doubt in result.account.get("cautions", []))
    doubts = [doubt for doubt in dict.fromkeys(found) if not doubt.startswith("Patients are")]
    return doubts and ["Checks of the data gave these warnings.", *doubts]


def _tuning(made: Development) -> Iterator[str]:
    params = made.params
    where = "on the very folds that report the results"
    if made.protocol.nested:
        where = (
            f"by {params['validation.inner_folds']}-fold cross-validation within each training fold"
        )
    tuned = [
        f"{key.split('.', 2)[2]} {value}" for key, value in params.items() if key[:6] == "tuned."
    ]
    if (optimizer := params["optimizer"]) != "none":
        is_grid = params["optimizer.grid"] == "true"
        trials = "" if is_grid else f" of {params['optimizer.trials']} trials"
        metric = params["optimizer.metric"].replace("auc", "AUC").replace("_", " ")
        yield (
            f"Settings were tuned for {metric} {where}, with "
            f"{_SEARCHES.get(optimizer, f'the optimizer {optimizer}')}{trials}. The final model "
            f"has {', '.join(sorted(tuned))}."
        )
    elif params.get("inputs") != "covariates":
        yield "The settings of the features and of the classifier were not tuned."
    if params.get("inputs", "image") != "image":
        yield f"The penalty on the covariates was tuned for log loss {where}."
    if params["validation.calibrate"] == "true":
        yield f"Scores became probabilities by Platt scaling, fitted {where}."
    else:
        yield "The probabilities were not calibrated."


def _outside(paper: Paper) -> Iterator[str]:
    if paper.outside:
        yield "The final model was tested with its threshold unchanged."
    for result in paper.outside:
        causes = excluded_on_loading(result) + excluded_on_scoring(result)
        rest = f", and {_left_out(causes)}" if causes else ""
        yield (
            f"In {result.data}, the analysis covered {counted(len(result.answers), 'image')} "
            f"({result.answers['label'].sum():,} with glaucoma){rest}."
        )
        yield from before_review(result.metrics, whose="that set's")
        if not result.account:
            yield "Any files of that set that were excluded before scoring were not recorded."


def _statistics(paper: Paper) -> Iterator[str]:
    made = paper.development
    is_ungrouped = made and not made.protocol.grouped
    yield (
        "Discrimination was measured by the area under the ROC curve (AUC), calibration by its "
        "slope, its intercept and a LOWESS curve, and clinical usefulness by net benefit. "
        f"Predictive values were computed for a prevalence of {100 * paper.prevalence:g}%."
    )
    yield (
        "The 95% intervals of the AUC, the shares and kappa are Wilson intervals at the effective "
        f"sample size given by {RESAMPLES:,} bootstrap resamples of whole groups, where a group is "
        "the images of a known patient or of one eye"
        + (" (in the cross-validation, each image was a group)." if is_ungrouped else ".")
    )
    yield (
        "Those of likelihood ratios and predictive values were derived from the intervals of "
        "sensitivity and specificity by the method of variance estimates recovery. Those of the "
        "calibration slope and intercept use cluster-robust standard errors."
    )
    if paper.pairs:
        others = "; ".join(dict.fromkeys(pair.second.model for pair in paper.pairs))
        yield (
            f"The AUC was compared with that of each other model ({others}) on the same images, "
            "by DeLong's test with Obuchowski's allowance for groups and Holm's adjustment."
        )
    if made:
        yield f"The model was made with glaucolab {made.version}, with seed {made.params['seed']}."
