# The 78 distinct tabular cells of Zhang et al. (2019), with no label used anywhere.
name: beyond_elm
seed: 0
datasets:
  - sonar
  - heart
  - vote
  - breast_cancer
  - credit_a
  - diabetes
  - splice
  - a1a
  - {name: shuttle, rows: 1000}
  - {name: connect4, rows: 1000, optional: true}
  - {name: protein, rows: 1000, optional: true}
  - dna
  - satimage
bagging: {scheme: random, size: [2, 4, 8, 16, 32, 64]}
methods: [auto, BagRidge, LLP-ELM, {name: InvCal, search: {inner: {holdout: 0.2}}}]
protocol: {folds: 5, select: proportions, scaling: range}
report:
  title: Zhang et al.'s cells without any labels
  tables: [accuracy, wins, fit_seconds]
