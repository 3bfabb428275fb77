# Small counts suppressed, and noise of a stated scale. A method that cannot use a range is skipped.
name: hidden_counts
seed: 0
datasets: [adult]
bagging:
  - {scheme: random, size: 32, suppress: [0, 5, 10]}
  - {scheme: random, size: 32, noise: ["laplace:4", "gaussian:4"]}
methods: [auto, CountLinear, CountBoost, PropMatch]
protocol: {holdout: 0.2, repeats: 3}
report:
  title: Suppressed and noisy counts in bags of 32
  tables: [auc, calibration]
