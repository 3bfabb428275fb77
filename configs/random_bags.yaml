# Random bags, as aggregate reporting makes them. bank keeps `duration` here.
name: random_bags
seed: 0
datasets: [adult, {name: bank, optional: true}]
bagging: {scheme: random, size: [8, 32, 128, 512]}
methods:
  [auto, BagRidge, CountLinear, CountBoost, PropMatch, EasyLLP, MM, AMMmin_MM, Oracle, OracleBoost]
protocol: {holdout: 0.2, repeats: 5, select: proportions}
report:
  title: Random bags without any labels
  tables: [auc, calibration, fit_seconds]
