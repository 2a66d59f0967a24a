space:
  max_depth: {grid: [2, 4]}
  n_estimators: {grid: [50, 100, 200]}
  learning_rate: {grid: [0.1, 0.3]}
