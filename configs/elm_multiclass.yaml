# Zhang et al. (2019), the sets with more than two classes.
name: elm_multiclass
seed: 0
datasets:
  - {name: shuttle, rows: 1000}
  - {name: connect4, rows: 1000, optional: true}
  - {name: protein, rows: 1000, optional: true}
  - dna
  - satimage
bagging: {scheme: random, size: [2, 4, 8, 16, 32, 64]}
methods:
  - InvCal
  # The search uses one held-out part and fewer restarts than the final fit.
  - {name: alter-pSVM, search: {inner: {holdout: 0.2}, params: {restarts: 2}}}
  - LLP-ELM
protocol: {folds: 5, select: labels, metric: accuracy, scaling: range}
report:
  title: More than two classes (Zhang et al. 2019)
  tables: [accuracy, train_accuracy, fit_seconds]
  published: zhang2019
