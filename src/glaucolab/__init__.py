"""Sweep, validate and ship glaucoma classifiers for fundus photographs."""

__version__ = "0.1.0"
