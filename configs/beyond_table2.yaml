# Table 2's fifty cells, with no label used anywhere: not even to choose hyper-parameters.
name: beyond_table2
seed: 0
datasets:
  - {name: arrhythmia, optional: true}
  - australian
  - breast_w
  - colic
  - german
  - heart
  - ionosphere
  - {name: vertebral, optional: true}
  - {name: vote, drop: [physician-fee-freeze]}
  - wine
bagging: {scheme: kmeans, bags: [2, 4, 8, 16, 32]}
methods:
  [auto, BagRidge, CountLinear, PropMatch, MM, LMM_G, LMM_Gs, AMMmin_G, AMMmin_Gs, InvCal, Oracle]
protocol: {folds: 5, select: proportions}
report:
  title: Table 2's cells without any labels
  tables: [auc, wins, calibration, fit_seconds]
