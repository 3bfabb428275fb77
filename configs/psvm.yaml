# The protocol of Yu et al. (2013): random bags, and hyper-parameters chosen by proportion error.
name: psvm
seed: 0
datasets:
  - heart
  - vote
  - {name: australian, numeric: [A1, A4, A5, A6, A8, A9, A11, A12]}  # as LIBSVM codes it
  - a1a
bagging: {scheme: random, size: [2, 4, 8, 16, 32, 64]}
methods:
  - MM
  - InvCal
  # alter-pSVM weights each bag by its size, as the code behind the published numbers does. It
  # searches with fewer restarts than its final fit.
  - {name: alter-pSVM, params: {weighted: true}, search: {params: {restarts: 4}}}
  - conv-pSVM
  - MM-rbf
  - InvCal-rbf
  - {name: alter-pSVM-rbf, params: {weighted: true}, search: {params: {restarts: 4}}}
  - {name: conv-pSVM-rbf, search: {inner: {folds: 3}}}
protocol: {folds: 5, repeats: 5, select: proportions, whole_bags: true, scaling: range}
report:
  title: Proportion-SVM and its baselines (Yu et al. 2013)
  tables: [accuracy, fit_seconds]
  published: yu2013_accuracy
