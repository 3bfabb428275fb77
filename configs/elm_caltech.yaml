# Zhang et al. (2019), on HOG features of Caltech-101. The paper's classes and HOG settings are
# unknown, so only the order of the methods can be compared. For your own images, replace
# `catalogue` by `path`: a folder or an archive, with one sub-folder for each class.
name: elm_caltech
seed: 0
datasets: [{name: caltech101, catalogue: caltech101_10_classes}]
bagging: {scheme: random, size: [2, 4, 8, 16, 32, 64]}
methods:
  - InvCal
  # The search uses one held-out part and fewer restarts than the final fit.
  - {name: alter-pSVM, search: {inner: {holdout: 0.2}, params: {restarts: 2}}}
  - LLP-ELM
protocol: {folds: 5, select: labels, metric: accuracy, scaling: range}
report:
  title: Ten Caltech-101 classes (Zhang et al. 2019)
  tables: [accuracy, train_accuracy, fit_seconds]
  published: zhang2019
  note: The paper's choice of classes and its HOG settings are unknown.
