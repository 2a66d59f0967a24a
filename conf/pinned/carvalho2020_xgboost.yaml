# The paper does not state its grid.
defaults: [benchmark_xgboost]
