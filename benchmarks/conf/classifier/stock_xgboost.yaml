# XGBoost's own defaults, as the baseline has them.
defaults: [xgboost, _self_]
model: {max_depth: 6, max_bin: 256, colsample_bytree: 1.0, max_features: null, balanced: false}
