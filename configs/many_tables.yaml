# A table of counts for each column, or for each pair of columns: exact, and with Laplace noise.
name: many_tables
seed: 0
datasets:
  - adult
  - {name: bank, drop: [duration], optional: true}
  - census
bagging: {scheme: tables, each: [column, pair], noise: [0, "laplace:10"]}
methods: [auto, {name: MM, grid: {}}, Oracle, OracleBoost]
protocol: {holdout: 0.2, repeats: 3}
report:
  title: A table for each column, or for each pair
  tables: [auc, calibration, fit_seconds]
