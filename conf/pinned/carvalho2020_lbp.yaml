defaults: [benchmark_lbp]
