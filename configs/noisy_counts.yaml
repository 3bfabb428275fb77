# Counts with Laplace noise, as private reports give them. A scale of b is (1/b)-differentially
# private for each row's label. No method is told the scale.
name: noisy_counts
seed: 0
datasets: [adult]
bagging: {scheme: random, size: 32, noise: [0, 1, 2, 4, 8]}
methods: [auto, BagRidge, PropMatch, EasyLLP, MM]
protocol: {holdout: 0.2, repeats: 3, select: proportions}
report:
  title: Noisy counts in bags of 32
  tables: [auc, calibration]
