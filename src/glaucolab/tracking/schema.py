"""The names under which runs are stored. Stored runs outlive releases: add, but never rename."""

from collections.abc import Mapping

from glaucolab._core.words import counted
from glaucolab.evaluation.protocol import ValidationProtocol

RUN_FORMAT = 1

# The first parameters of every run: the options chosen.
AXES = ("descriptor", "channel", "classifier", "optimizer", "preprocess", "framing", "validation")

# A run on images that its network knows has the other methods' `Tag.COMPARABLE`, and then this.
KNOWN_MARK = "-known"


class Tag:
    FORMAT = "glaucolab.format"
    KIND = "glaucolab.kind"  # one of `Kind`
    IDENTITY = "glaucolab.identity"  # equal for two runs that must give the same result
    COMPARABLE = "glaucolab.comparable"  # equal for runs that share data and protocol
    ASKED = "glaucolab.asked"  # when a sweep last ran or skipped it; decides which is latest
    OWNER = "glaucolab.owner"  # the process that writes the run
    DATA = "data"  # the data set's name
    PROTOCOL = "protocol"  # the validation, in words
    OPTIMISTIC = "optimistic"  # "true" or "false"
    DEMO = "demo"  # "true" or "false"
    COMMAND = "command"  # reproduces the run
    KAPPA_BAND = "kappa_band"
    KAPPA_SCALE = "kappa_scale"  # whose words the band uses
    VERSION = "version"  # of glaucolab, with a hash of its source
    MODEL = "model"  # what an evaluation scored
    PARENT = "mlflow.parentRunId"


class Param:
    """A configuration's parameters are its config, but for these."""

    # Of a configuration that uses the ready model's network, if that was trained on any of its
    # images: how many show those eyes or patients.
    KNOWN = "data.known_images"
    TEST_KNOWN = "data.test_known_images"

    # Of an evaluation:
    MODEL = "model"  # the address that the model had then
    MODEL_RUN = "model_run"  # the run that trained it; earlier releases did not record it
    # "true" if all the training images were at hand to look for its eyes and patients in the set
    OVERLAP_CHECKED = "overlap_checked"

    # Of a configuration that `adapt` made:
    PARENT = "parent"  # the run of the model that it corrects, or a hash of one that has none
    PARENT_IS_DEMO = "parent.demo"
    READY_PARENT = "parent.ready"  # its name, if it is the ready model, which no run made
    SITE_CHECKED = "data.overlap_checked"  # as OVERLAP_CHECKED, of its parent's training images
    PREVALENCE = "validation.prevalence"  # that its probabilities assume, if one was stated


class Inputs:
    """The values of the parameter `inputs`, which only a run with `data.covariates` has."""

    COVARIATES = "covariates"
    IMAGE = "image"
    BOTH = "both"
    ALL = (COVARIATES, IMAGE, BOTH)


class VersionTag:
    """Of a version that `promote` registered, beside its run's data, demo and optimistic."""

    AUC = "auc"
    FORCED = "forced"
    OVERRIDDEN = "overridden"  # the objections that --force overrode
    CHECKS = "glaucolab.checks"  # what the gate found, one finding a line
    CARD = "glaucolab.card"  # a hash of the description as we wrote it, to tell a user's edits


class Kind:
    CONFIGURATION = "configuration"
    SWEEP = "sweep"
    EVALUATION = "evaluation"


class Artifact:
    PREDICTIONS = "predictions.csv"
    FOUND_DISC_PREDICTIONS = "found_disc_predictions.csv"  # of a run that had masks
    TEST_PREDICTIONS = "test_predictions.csv"
    # What the patient_* metrics rest on: a row for each known patient, with no key or file name.
    PATIENT_PREDICTIONS = "patient_predictions.csv"
    TEST_PATIENT_PREDICTIONS = "test_patient_predictions.csv"
    # {"name", "excluded", "patients" (or null), "patient_images"}, and any "covariates"
    TEST_DATA = "test_data.json"
    LEARNING_CURVE = "learning_curve.csv"
    IMAGES = "images.csv"  # image, digest: matches images between runs on different data
    # {"name", "folders", "notes", "images", "glaucoma", "patients" (or null), "groups",
    #  "excluded": {name: reason}, "same_eye_pairs" (null if ungrouped)}. With several folders,
    # an image's name starts with its folder's key in "folders"; with one, that key is "".
    # A run with `inputs` adds "covariates": {column: aggregates by class}, and "disguises": those
    # of its "cautions" that are about the covariates which it uses.
    DATA = "data.json"
    CONFIG = "config.yaml"
    VERSIONS = "versions.json"
    FOLDS = "folds.csv"
    TRIALS = "trials.csv"
    SUBGROUPS = "subgroups.csv"
    TEST_SUBGROUPS = "test_subgroups.csv"
    IMPORTANCE = "drivers.csv"
    # Of an adapted run. The parent's predictions line up with the run's own.
    PARENT_PREDICTIONS = "parent_predictions.csv"
    PARENT = "parent.json"  # {"name", "card"}, as they were then


def is_configuration(params: Mapping[str, str]) -> bool:
    """Whether a run trained a model, unlike a sweep, an evaluation or another program's run."""
    return all(axis in params for axis in AXES)


def uses_covariates(params: Mapping[str, str]) -> bool:
    """Whether a configuration's model goes by covariates, with or without the image."""
    return params.get("inputs", Inputs.IMAGE) != Inputs.IMAGE


def is_demo(params: Mapping[str, str]) -> bool:
    """Whether a configuration was trained on generated images.

    Its tags say so too, but MLflow's UI can change a tag, and never a parameter.
    """
    is_generated = is_configuration(params) and params.get("data.path", "") in ("", "[]")
    return is_generated or params.get(Param.PARENT_IS_DEMO) == "true"


def is_unchecked(params: Mapping[str, str]) -> bool:
    """Whether a run was adapted on images that its parent may have been trained on."""
    return params.get(Param.SITE_CHECKED) == "false"


def protocol_of(params: Mapping[str, str]) -> ValidationProtocol:
    """How a configuration was validated. As with `is_demo`, its tags are only for show."""
    return ValidationProtocol(
        nested=params["validation.nested"] == "true",
        folds=int(params["validation.folds"]),
        grouped=params["validation.grouped"] == "true",
        leave_out=params.get("validation.leave_out"),
    )


def has_known_images(params: Mapping[str, object]) -> bool:
    """Whether a run's network was trained on some of its images."""
    return Param.KNOWN in params or Param.TEST_KNOWN in params


def optimism(params: Mapping[str, str]) -> list[str]:
    """Why a run's figures flatter it, as clauses. There is none for an honest run."""
    reasons = []
    if params.get("validation.grouped") == "false":
        reasons.append("a patient may be in several folds")
    if params.get("validation.nested") == "false":
        reasons.append("the folds that report were also tuned on")
    sets = {Param.KNOWN: "its data", Param.TEST_KNOWN: "its test set"}
    if counts := [
        f"{counted(int(params[key]), 'image')} in {name}"
        for key, name in sets.items()
        if key in params
    ]:
        reasons.append(
            "it uses the ready model's network, which has already learnt the diagnoses of the "
            f"eyes or patients of {' and '.join(counts)}"
        )
    return reasons


def validation_tags(protocol: ValidationProtocol, has_known: bool) -> dict[str, str]:
    """Those that say how a configuration was validated, given `has_known_images`."""
    return {
        Tag.PROTOCOL: str(protocol) + ", with images that the ready model knows" * has_known,
        Tag.OPTIMISTIC: str(protocol.optimistic or has_known).lower(),
    }
