"""What adapting a model changed, for the terminal and for its card."""

from collections.abc import Mapping

from glaucolab._core.words import counted
from glaucolab.evaluation.comparison import Estimate
from glaucolab.report.wording import estimate

VIEWS = {"parent_": "Before", "": "After, cross-validated", "original_": "On the original labels"}

FEWEST_TO_TELL = 10  # groups of each class; with fewer, resampling is too sure of itself
SMALL_CHANGE = 0.05  # of balanced accuracy


def verdict(metrics: Mapping[str, float]) -> list[str]:
    """Whether it helped, as far as the labels can tell, and what was changed."""
    gain, auc = (Estimate.of(metrics, name) for name in ("gain_balanced_accuracy", "auc"))
    change = f"Balanced accuracy changed by {estimate(gain, signed=True)}"
    is_clear = gain.low > 0 or gain.high < 0
    may_matter = max(gain.high, -gain.low) > SMALL_CHANGE
    if metrics["smaller_class_groups"] < FEWEST_TO_TELL or (may_matter and not is_clear):
        finding = "there are too few labels to tell whether adapting helped."
    elif may_matter:
        finding = "adapting helped." if gain.low > 0 else "it is lower than the parent's."
    else:
        finding = "the parent's threshold served about as well."
    sentences = [f"{change}: {finding}"]
    if features := int(metrics["weighed_features"]):
        sentences.append(
            f"The calibration and the threshold were refitted, and {counted(features, 'feature')} "
            "were weighed anew, since that raised the cross-validated AUC."
        )
    else:
        sentences.append(
            "Only the calibration and the threshold were refitted, so the images rank as before."
        )
    if auc.low <= 0.5:
        sentences.append(
            "Its AUC here is not surely above chance, and no threshold can make up for that. "
            "Check the labels, add more, or train on this site's images with `glaucolab run`."
        )
    return sentences
