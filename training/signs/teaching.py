"""Teaches the network the diagnoses of several sets, in a way that leaves a camera nothing to tell.

Each class of a set is drawn equally often. And each set has an intercept of its own, which is
thrown away afterwards, so that it does not pay to learn where one set's doctors drew the line.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import trange

from training.signs.cases import Case
from training.signs.examples import example
from training.signs.network import Network, pretrained_network

BATCH = 32
LEARNING_RATES = (6e-4, 1.5e-3, 0.02)  # of the trunk, the new layers and the sets' intercepts
DOUBT = 0.05  # how often a label is taken to be wrong
SHARES = {"ACRIMA": 1, "HYGD": 1, "KEH": 1.4, "DRISHTI-GS": 0.2}  # how often each set is drawn


def train(sets: Mapping[str, list[Case]], steps: int, seed: int, bfloat16: bool) -> Network:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    strata = [
        (number, label, [case.eye for case in cases if case.has_disc and case.label == label])
        for number, cases in enumerate(sets.values())
        for label in (0, 1)
    ]
    chances = np.repeat([SHARES[name] for name in sets], 2)
    network, intercepts = pretrained_network().train(), torch.zeros(len(sets), requires_grad=True)
    new_layers = [*network.neck.parameters(), *network.head.parameters()]
    groups = [{"params": each} for each in (network.trunk.parameters(), new_layers, [intercepts])]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, list(LEARNING_RATES), steps, pct_start=0.1, cycle_momentum=False
    )
    for _ in (progress := trange(steps, desc=", ".join(sets), mininterval=30)):
        drawn = rng.choice(len(strata), BATCH, p=chances / chances.sum())
        numbers, labels, pools = zip(*(strata[index] for index in drawn), strict=True)
        views = torch.from_numpy(np.array([example(p[rng.integers(len(p))], rng) for p in pools]))
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            log_odds = network(views.contiguous(memory_format=torch.channels_last))[:, 0]
        log_odds = log_odds.float() + (intercepts - intercepts.mean())[list(numbers)]
        error = binary_cross_entropy_with_logits(log_odds, (torch.tensor(labels) - DOUBT).abs())
        optimizer.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=error.item(), refresh=False)
    return network.eval()
