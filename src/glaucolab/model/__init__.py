"""From file bytes to a probability: all that a stored model needs.

Scoring imports neither scikit-learn nor SciPy's optimizers, which take longer to load than the
ready model takes to start and answer. What only training needs is imported where it is used.
"""
