"""Searches over parameters. The samplers work in any Optuna study."""

from glaucolab.optimizers.samplers import GsoCuckooSampler, GsoSampler

__all__ = ["GsoCuckooSampler", "GsoSampler"]
