"""Nested validation: each fold's test images are scored by a model that never saw their labels."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from glaucolab._core.cache import ArrayCache, content_digest, digest
from glaucolab._core.parallel import cores, parallel_map
from glaucolab.classifiers.scores import decision_scores
from glaucolab.data.dataset import Dataset
from glaucolab.evaluation.covariates import CovariateTable
from glaucolab.evaluation.features import Features, describe
from glaucolab.evaluation.folds import Fold, Plan, Training
from glaucolab.evaluation.learning import learning_curve
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.model.combiner import Combiner
from glaucolab.model.decision import Decision
from glaucolab.model.describer import Describer
from glaucolab.model.novelty import Novelty
from glaucolab.model.trained import TrainedModel
from glaucolab.optimizers.search import Search, Winner

# Fewer folds run at once if their copies of the features would take more than this for each core.
FOLD_MEMORY, COPIES_IN_A_FOLD = 1e9, 5


@dataclass(frozen=True)
class Fitted:
    """All that was learnt from one training set."""

    winner: Winner
    classifier: Any
    decision: Decision
    combiner: Combiner | None

    @property
    def descriptor_params(self) -> dict[str, Any]:
        return self.winner.candidate["descriptor"]


@dataclass(frozen=True)
class Tested:
    """What is kept of a fold. Its classifier is not, since that can be as large as the features."""

    winner: Winner
    decision: Decision
    calls: pd.DataFrame
    found_disc_calls: pd.DataFrame | None


@dataclass(frozen=True)
class Result:
    predictions: pd.DataFrame  # image, label, group, fold, probability, prediction
    found_disc_predictions: pd.DataFrame | None  # the same, with the found disc for each mask
    folds: list[Tested]
    final: Fitted
    features: np.ndarray  # of the training images, as the final model sees them
    model: TrainedModel
    learning_curve: pd.DataFrame | None = None  # if the protocol asks for one


class Validation:
    """`checkpoints` keeps finished searches, so that an interrupted run goes on from them."""

    def __init__(
        self,
        dataset: Dataset,
        groups: np.ndarray,
        plan: Plan,
        protocol: ValidationProtocol,
        describer: Describer,
        search: Search,
        checkpoints: ArrayCache,
        covariates: CovariateTable | None = None,
    ) -> None:
        self.covariates = covariates
        self.dataset, self.labels, self.groups = dataset, dataset.labels, groups
        self.plan, self.protocol = plan, protocol
        self.describer, self.search, self.checkpoints = describer, search, checkpoints
        self.features = Features(describer, dataset.samples, search.space.varies("descriptor"))
        self.at_once = int(cores() * FOLD_MEMORY) // (COPIES_IN_A_FOLD * self.features.nbytes) or 1

    def run(self) -> Result:
        tunings = self.plan.tunings
        found = parallel_map(self._tune, tunings, "Tuning", self.at_once)
        winners = {id(tuning): winner for tuning, winner in zip(tunings, found, strict=True)}

        has_masks = any(sample.mask_path for sample in self.dataset.samples)
        jobs: list[Callable[[], Any]] = [
            partial(self._test, fold, winners[id(fold.tuning)], has_masks)
            for fold in self.plan.folds
        ]
        whole = self.plan.final
        jobs.append(partial(self._fit, whole.rows, whole, winners[id(whole)]))
        *folds, final = parallel_map(lambda job: job(), jobs, "Fitting", self.at_once)

        features = self.features(final.descriptor_params)
        return Result(
            self._predictions([fold.calls for fold in folds]),
            self._predictions([fold.found_disc_calls for fold in folds]) if has_masks else None,
            folds,
            final,
            features,
            self._model(final, features, has_masks),
            self._learning_curve(folds) if self.protocol.learning_curve else None,
        )

    def fold_model(self, number: int) -> TrainedModel:
        """The model that gives one fold's held-out answers, fitted again."""
        fold, has_masks = self.plan.folds[number], any(s.mask_path for s in self.dataset.samples)
        fitted = self._fit(fold.train, fold.tuning, self._tune(fold.tuning))
        return self._model(fitted, self.features(fitted.descriptor_params), has_masks)

    def _tune(self, tuning: Training) -> Winner:
        """The search is handed the tuning rows' labels, and no others."""
        key = digest(tuning.name, tuning is self.plan.final)
        if (saved := self.checkpoints.get(key)) is not None:
            return Winner(**json.loads(saved.tobytes()))
        rows = tuning.rows
        winner = self.search.run(lambda p: self.features(p)[rows], self.labels[rows], tuning.splits)
        self.checkpoints.put(key, np.frombuffer(json.dumps(asdict(winner)).encode(), np.uint8))
        return winner

    def _fit(self, rows: np.ndarray, tuning: Training, winner: Winner) -> Fitted:
        features = self.features(winner.candidate["descriptor"])[rows]
        rule = self.protocol.threshold, self.protocol.target, self.protocol.calibrate
        scores, labels, combiner = np.array(winner.scores), self.labels[tuning.rows], None
        if self.covariates:
            combiner, scores = self.covariates.combine(rows, tuning, scores, labels)
        return Fitted(
            winner,
            self.search.fit(winner.candidate, features, self.labels[rows]),
            Decision.fit(scores, labels, *rule),
            combiner,
        )

    def _test(self, fold: Fold, winner: Winner, has_masks: bool) -> Tested:
        fitted = self._fit(fold.train, fold.tuning, winner)
        calls = partial(self._calls, fitted, fold.test)
        params = fitted.descriptor_params
        return Tested(
            winner,
            fitted.decision,
            calls(self.features(params)[fold.test]),
            calls(self._found_disc_features(params, fold.test)) if has_masks else None,
        )

    def _calls(self, fitted: Fitted, rows: np.ndarray, features: np.ndarray) -> pd.DataFrame:
        scores = decision_scores(fitted.classifier, features)
        if fitted.combiner and self.covariates:
            scores = fitted.combiner.log_odds(self.covariates.at(rows), scores)
        return fitted.decision.calls_for(scores)

    def _learning_curve(self, tested: Sequence[Tested]) -> pd.DataFrame:
        """Each fold keeps the candidate that it chose, so no search is made again."""

        def curve(number: int) -> pd.DataFrame:
            fold, winner = self.plan.folds[number], tested[number].winner

            def test_scores(rows: np.ndarray) -> np.ndarray:
                calls = self._test(replace(fold, train=rows), winner, has_masks=False).calls
                return calls["probability"].to_numpy()

            return learning_curve(fold, self.labels, self.groups, test_scores)

        return pd.concat(parallel_map(curve, range(len(tested)), "Learning curve", self.at_once))

    def _predictions(self, by_fold: Sequence[pd.DataFrame]) -> pd.DataFrame:
        parts = [
            calls.set_axis(fold.test).assign(fold=number)
            for number, (fold, calls) in enumerate(zip(self.plan.folds, by_fold, strict=True))
        ]
        calls = pd.concat(parts).sort_index()[["fold", "probability", "prediction"]]
        return labelled(self.dataset, self.groups).join(calls)

    def _found_disc_features(self, params: dict[str, Any], rows: np.ndarray) -> np.ndarray:
        samples = [self.dataset.samples[i].without_masks() for i in rows]
        return describe(self.describer.tuned(params).masking_found_disc(), samples)

    def _model(self, final: Fitted, features: np.ndarray, has_masks: bool) -> TrainedModel:
        describer = self.describer.tuned(final.descriptor_params)
        all_colour = not any(sample.is_grey for sample in self.dataset.samples)
        return TrainedModel(
            describer.masking_found_disc() if has_masks else describer,
            final.classifier,
            final.decision,
            _novelty_of(features, self.groups),
            Novelty().fit(np.array([s.traits for s in self.dataset.samples]), self.groups),
            expects_colour=all_colour and describer.channel != "gray",
            combiner=final.combiner,
        )


@cached(LRUCache(1), key=lambda *arrays: tuple(content_digest(np.ravel(a).data) for a in arrays))
def _novelty_of(features: np.ndarray, groups: np.ndarray) -> Novelty:
    """A sweep's next run often differs only in its classifier."""
    return Novelty().fit(features, groups)


def labelled(dataset: Dataset, groups: np.ndarray) -> pd.DataFrame:
    """The first columns of a predictions frame."""
    return pd.DataFrame({"image": dataset.names, "label": dataset.labels, "group": groups})
