"""Plain names for a run's parts, for readers who have never seen its config."""

from collections import defaultdict
from collections.abc import Mapping

from glaucolab.data.covariates import MEASURED_CDR

_PARTS = {
    "descriptor": {
        "dinov2": "DINOv2 features",
        "dwt": "wavelet features",
        "fusion": "fused image features",
        "glcm": "co-occurrence texture",
        "hwt": "hyperanalytic wavelet features",
        "lbp": "local binary patterns",
        "measurements": "cup and rim measurements",
        "pretrained": "pretrained network features",
        "zones": "disc zone features",
    },
    "classifier": {
        "anchored": "ridge correction of the pretrained score",
        "ann": "neural network",
        "committee": "kernel ridge committee",
        "logistic": "logistic regression",
        "random_forest": "random forest",
        "svm": "support vector machine",
        "xgboost": "gradient-boosted trees",
    },
}
_INPUTS = {"covariates": "{}", "image": "image alone", "both": "image and {}"}
_TELLING = ("channel", "preprocess", "framing", "optimizer", "seed")


def part_name(params: Mapping[str, str], part: str) -> str:
    """Of the descriptor or the classifier. A user's own goes by its class."""
    target = params.get(f"{part}.model._target_", "glaucolab.")
    if not target.startswith("glaucolab."):
        return target.rpartition(".")[2]
    return _PARTS[part].get(params[part], params[part])


def pretraining(params: Mapping[str, str]) -> list[str]:
    """The sentence that names the ready model's training sets, if a run's model rests on them."""
    is_named = params.get("descriptor") in ("pretrained", "builtin")  # also of an adapted model
    is_part = any(value.endswith("descriptors.Pretrained") for value in params.values())
    if params.get("inputs") == "covariates" or not (is_named or is_part):
        return []
    return [
        "The model holds the network of glaucolab's ready model, which had already been trained "
        "on the images and diagnoses of ACRIMA, HYGD, KEH and DRISHTI-GS."
    ]


def covariate_name(column: str) -> str:
    return "measured cup-to-disc ratio" if column == MEASURED_CDR else column


def model_names(runs: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """A different name for each run, from its id and its parameters."""
    inputs = [params.get("inputs") for params in runs.values()]
    by_inputs = len(set(inputs)) == len(inputs) > 1 and None not in inputs
    namesakes = defaultdict(list)
    for run_id, params in runs.items():
        name = _by_inputs(params) if by_inputs else _by_method(params)
        namesakes[name[:1].upper() + name[1:]].append(run_id)
    names: dict[str, str] = {}
    for name, ids in namesakes.items():
        keys = [key for key in _TELLING if len({runs[i].get(key) for i in ids}) > 1]
        details = [", ".join(f"{key} {runs[i].get(key)}" for key in keys) for i in ids]
        if len(set(details)) < len(ids):
            details = [f"run {run_id[:8]}" for run_id in ids]
        names |= {i: f"{name} ({d})" if d else name for i, d in zip(ids, details, strict=True)}
    return names


def _by_inputs(params: Mapping[str, str]) -> str:
    is_measured = params.get("data.covariates") == str([MEASURED_CDR])
    facts = covariate_name(MEASURED_CDR) if is_measured else "clinical data"
    return _INPUTS[params["inputs"]].format(facts + " alone" * (params["inputs"] == "covariates"))


def _by_method(params: Mapping[str, str]) -> str:
    if "parent" in params:
        return "adapted model"
    if params.get("inputs") == "covariates":
        return _by_inputs(params)
    method = f"{part_name(params, 'descriptor')}, {part_name(params, 'classifier')}"
    return f"{method}, with clinical data" if params.get("inputs") == "both" else method
