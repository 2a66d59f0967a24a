"""The orders in which eyes are graded blind. Neither a place nor a label tells the answer."""

import numpy as np
import pandas as pd

BLOCK = 20  # eyes that are shuffled together; the worst errors are in the first block


def mixed(table: pd.DataFrame) -> pd.Index:
    """The model's errors, each with an eye of the same label that it got right.

    `table` has `label`, `prediction` and `error`. An error that finds no partner is left out, since
    its label would give it away. A mix of less than one block is filled up with right answers.
    """
    known = table.loc[shuffled(table.index), ["label", "prediction", "error"]].dropna()
    known = known.assign(is_wrong=known["label"] != known["prediction"])
    wrong = known[known["is_wrong"]].sort_values("error", ascending=False, kind="stable")
    right = known[~known["is_wrong"]]
    ranked = (
        part[["label"]].assign(rank=part.groupby("label").cumcount(), row=part.index)
        for part in (wrong, right)
    )
    paired = pd.merge(*ranked, on=["label", "rank"])[["row_x", "row_y"]].to_numpy().ravel()
    spare = right.index[~right.index.isin(paired)][: max(BLOCK - len(paired), 0)]
    rows = np.concatenate([paired, spare]).astype(int)
    # Another seed than chose the partners, or they would come first in each block.
    lots = np.random.default_rng(1).random(len(table))[rows]
    return pd.Index(rows[np.lexsort((lots, np.arange(len(rows)) // BLOCK))])


def shuffled(rows: pd.Index) -> pd.Index:
    """All rows, in an order that is the same each time."""
    return rows[np.random.default_rng(0).permutation(len(rows))]
