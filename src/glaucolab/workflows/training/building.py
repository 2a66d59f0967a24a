"""From settings to the objects that do the work. Whatever is mistyped fails here, before any."""

import inspect
from collections.abc import Mapping
from functools import partial
from itertools import accumulate, compress, pairwise
from typing import Any

import numpy as np
from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from sklearn.base import clone

from glaucolab._core.errors import UserError
from glaucolab._core.memory import require_memory
from glaucolab._core.parameters import number, one_of, require_known, whole_number
from glaucolab.classifiers.base import BinaryClassifier
from glaucolab.descriptors.base import Descriptor
from glaucolab.descriptors.fusion import Fusion
from glaucolab.evaluation.features import parts_of
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.imaging.framing import Framing
from glaucolab.model.decision import THRESHOLD_RULES
from glaucolab.model.describer import Describer
from glaucolab.optimizers.search import METRICS, Search
from glaucolab.optimizers.space import Dimension, Space
from glaucolab.workflows.training.plugins import require_current
from glaucolab.workflows.training.settings import Settings
from glaucolab.workflows.training.splitting import listed_images

READY_SCORE = "ready_score"  # the feature that `Pretrained` gives first
LEAST_COPIES = 4  # of the features: all of them, a fold's, and those in double precision


def build_method(settings: Settings) -> tuple[Describer, Search]:
    """The two halves of a run's method, once all of its settings have been checked."""
    _check_validation(settings.validation)
    whole_number("seed", settings.seed, 0, 2**32 - 1)
    describer = build_describer(settings)
    search = build_search(settings, describer)
    _check_memory(listed_images(settings.data), describer, search)
    return describer, search


def build_describer(settings: Settings) -> Describer:
    descriptor = _build("descriptor.model", settings.descriptor.model)
    if not isinstance(descriptor, Descriptor):
        raise UserError("descriptor.model must be a subclass of glaucolab.descriptors.Descriptor.")
    descriptor = descriptor.pinned()
    _require_parameters("framing", Framing, settings.framing)
    framing = Framing(**settings.framing)
    framing.check()
    channel = settings.channel if descriptor.uses_channel else "rgb"
    describer = Describer(framing, channel, settings.preprocess, descriptor)
    describer.feature_names()  # A descriptor checks its parameters when it is first used.
    return describer


def build_search(settings: Settings, describer: Describer) -> Search:
    classifier = _build("classifier.model", settings.classifier.model)
    if not hasattr(classifier, "predict_proba") and not hasattr(classifier, "decision_function"):
        raise UserError("classifier.model must have predict_proba or decision_function.")
    params = classifier.get_params()
    classifier.set_params(**{key: settings.seed for key in params if key.endswith("random_state")})
    classifier.set_params(**{k: v for k, v in _layout(describer).items() if k in params})
    _check(classifier)

    optimizer = settings.optimizer
    one_of("optimizer.metric", optimizer.metric, METRICS)
    whole_number("optimizer.trials", optimizer.trials, 1)
    space = Space(
        _dimensions("descriptor", describer.descriptor, settings.descriptor.space)
        | _dimensions("classifier", classifier, settings.classifier.space)
    )
    space = space.on_grid() if optimizer.grid else space
    if not (space and optimizer.sampler):
        return Search(classifier)
    _check_space(space, describer, classifier)
    if "anchor" in params:
        _check_anchor_stays(space, describer.descriptor)
    _build("optimizer.sampler", optimizer.sampler)
    new_sampler = partial(_build, "optimizer.sampler", optimizer.sampler)
    trials = None if optimizer.grid else optimizer.trials
    return Search(classifier, space, new_sampler, trials, optimizer.metric)


def _check_validation(protocol: ValidationProtocol) -> None:
    if not protocol.leave_out:
        whole_number("validation.folds", protocol.folds, 2)
    if protocol.nested:
        whole_number("validation.inner_folds", protocol.inner_folds, 2)
    one_of("validation.threshold", protocol.threshold, THRESHOLD_RULES)
    number("validation.target", protocol.target, above=0, high=1)


def _check_memory(images: int, describer: Describer, search: Search) -> None:
    width = len(describer.feature_names())
    work = f"Fitting {width:,} features of {images:,} images"
    require_memory(LEAST_COPIES * 4 * width * images, work, "Use a descriptor with fewer features")
    if search.space.varies("descriptor"):
        work = (
            f"Searching the descriptor's parameters on {images:,} images, which keeps each frame,"
        )
        way_out = "Use descriptor.space=null or a smaller framing.size"
        require_memory(3 * describer.framing.size**2 * images, work, way_out)


def _layout(describer: Describer) -> dict[str, Any]:
    """The features' blocks and anchor, under each parameter by which a classifier may ask."""
    blocks = [block for part in parts_of(describer) for block in _blocks(part)]
    widths, optional = [width for width, _ in blocks], [is_optional for _, is_optional in blocks]
    spans = tuple(compress(pairwise(accumulate(widths, initial=0)), optional))
    layout: dict[str, Any] = {"blocks": widths, "optional": optional, "optional_blocks": spans}
    if describer.descriptor.uses_ready_model:
        names = [name.rpartition("__")[2] for name in describer.feature_names()]
        layout |= {"anchor": names.index(READY_SCORE)} if READY_SCORE in names else {}
    return layout


def _check(classifier: Any) -> None:
    if isinstance(classifier, BinaryClassifier):
        classifier.check_parameters()


def _check_space(space: Space, describer: Describer, classifier: Any) -> None:
    """One bad value fails only its own trials. A dimension with no good one would fail them all."""
    for key, dimension in space.dimensions.items():
        part, _, name = key.partition(".")
        for value in _examples(dimension):
            try:
                if part == "descriptor":
                    describer.tuned({name: value}).feature_names()
                else:
                    _check(clone(classifier).set_params(**{name: value}))
                break
            except UserError as error:
                refusal = error
        else:
            raise UserError(f"{part}.space.{name} holds no value that can be used. {refusal}")


def _check_anchor_stays(space: Space, descriptor: Descriptor) -> None:
    """The anchor is a column's number, which a search of any part before it could change."""
    parts = descriptor.parts if isinstance(descriptor, Fusion) else {}
    searched = None
    for name, part in parts.items():
        if searched and part.uses_ready_model:
            raise UserError(
                f"A search of {searched} may change its number of features, and so move the ready "
                f"model's score, from which the classifier starts. List {name} first in "
                "descriptor/parts."
            )
        if any(key.startswith(f"descriptor.{name}__") for key in space.dimensions):
            searched = name


def _examples(dimension: Dimension) -> list[Any]:
    """Its choices, or else values all along its range."""
    low, high = dimension.low, dimension.high
    if low is None or high is None:
        values = list(dimension.choices or dimension.grid)
    else:
        whole = isinstance(low, int) and isinstance(high, int)
        spaced = np.geomspace if dimension.log else np.linspace
        values = spaced(low, high, 101, dtype=int if whole else float).tolist()
    return [[value] * dimension.size for value in values] if dimension.size else values


def _blocks(part: Describer) -> list[tuple[int, bool]]:
    """Each block's width, and whether it is optional."""
    blocks = zip(part.descriptor.block_widths(), part.descriptor.optional_blocks(), strict=True)
    return list(blocks) or [(len(part.feature_names()), False)]


def _build(key: str, node: Any) -> Any:
    if not isinstance(node, Mapping) or "_target_" not in node:
        raise UserError(f"{key} needs a `_target_`: the dotted path of its class.")
    try:
        require_current(key, node)
        target = get_object(node["_target_"])
    except ImportError as error:
        raise UserError(
            f"{key}: {node['_target_']} cannot be imported ({error.__cause__ or error}). Your own "
            "modules belong in the working directory or the --config-dir."
        ) from error
    _require_parameters(key, target, [name for name in node if not name.startswith("_")])
    try:
        return instantiate(node, _convert_="all")
    except InstantiationException as error:
        raise UserError(f"{key}: {error.__cause__ or error}") from error


def _require_parameters(key: str, target: Any, names: Any) -> None:
    parameters = inspect.signature(target).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in names:
            require_known(f"{key} parameter", name, parameters)


def _dimensions(part: str, model: Any, space: Mapping[str, Any] | None) -> dict[str, Dimension]:
    dimensions = {}
    for name, spec in (space or {}).items():
        if spec is None:  # `classifier.space.C=null` takes C out of the search.
            continue
        key = f"{part}.space.{name}"
        require_known(f"{part} parameter", name, model.get_params())
        if not isinstance(spec, Mapping):
            raise UserError(f"{key} must look like {{low: 1, high: 9}} or {{grid: [1, 3, 9]}}.")
        _require_parameters(key, Dimension, spec)
        try:
            dimensions[f"{part}.{name}"] = Dimension(**spec)
        except UserError as error:
            raise UserError(f"{key}: {error}") from error
    return dimensions
