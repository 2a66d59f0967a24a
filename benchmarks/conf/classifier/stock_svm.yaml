# scikit-learn's own defaults, as the baseline has them.
defaults: [svm, _self_]
model: {balanced: false}
