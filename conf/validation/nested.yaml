# Everything is tuned, calibrated and thresholded inside each training fold.
nested: true
folds: 5
inner_folds: 3
grouped: true
