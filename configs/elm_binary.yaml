# Zhang et al. (2019), the two-class sets. Its diabetes and pima-indian are one set, run once here.
name: elm_binary
seed: 0
datasets: [sonar, heart, vote, breast_cancer, credit_a, diabetes, splice, a1a]
bagging: {scheme: random, size: [2, 4, 8, 16, 32, 64]}
methods:
  - InvCal
  # The search uses one held-out part and fewer restarts than the final fit.
  - {name: alter-pSVM, search: {inner: {holdout: 0.2}, params: {restarts: 2}}}
  - LLP-ELM
protocol: {folds: 5, select: labels, metric: accuracy, scaling: range}
report:
  title: Two classes (Zhang et al. 2019)
  tables: [accuracy, train_accuracy, fit_seconds]
  published: zhang2019
