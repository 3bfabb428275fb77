# The protocol of Yu et al. (2013): random bags, and hyper-parameters chosen by proportion error.
name: psvm
seed: 0
datasets: [heart, vote, australian, a1a]
bagging: {scheme: random, size: [2, 4, 8, 16, 32, 64]}
methods:
  - MM
  - InvCal
  # The proportion-SVMs search with fewer folds and restarts than their final fit.
  - {name: alter-pSVM, search: {inner: {folds: 3}, params: {restarts: 3}}}
  - {name: conv-pSVM, search: {inner: {holdout: 0.33}}}
  - MM-rbf
  - InvCal-rbf
  - {name: alter-pSVM-rbf, search: {inner: {holdout: 0.33}, params: {restarts: 3}}}
  - {name: conv-pSVM-rbf, search: {inner: {holdout: 0.33}}}
protocol: {folds: 5, select: proportions, scaling: range}
report:
  title: Proportion-SVM and its baselines (Yu et al. 2013)
  tables: [accuracy, fit_seconds]
  published: yu2013_accuracy
