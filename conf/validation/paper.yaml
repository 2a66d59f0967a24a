# As in print: tuned on the folds that report, with the classifier's own decision. Optimistic.
nested: false
folds: 10
grouped: false
calibrate: false
threshold: fixed
target: 0.5
