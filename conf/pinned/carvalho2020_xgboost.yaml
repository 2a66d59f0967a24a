# The paper does not state its grid.
defaults: [benchmark_xgboost]
# XGBoost's own defaults.
model: {max_depth: 6, max_bin: 256, colsample_bytree: 1.0, max_features: null, balanced: false}
