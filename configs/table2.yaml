# Patrini et al. (2014), Table 2 and the supplement's Tables 3 to 12: nested 5-fold CV.
name: table2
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
  - {name: vote, drop: [physician-fee-freeze]}  # as in the paper; it nearly is the label
  - wine
bagging: {scheme: kmeans, bags: [2, 4, 8, 16, 32]}
methods:
  - EMM
  - MM
  - LMM_G
  - LMM_Gs
  - LMM_nc
  - InvCal
  - AMMmin_EMM
  - AMMmin_MM
  - AMMmin_G
  - AMMmin_Gs
  - AMMmin_nc
  - AMMmin_1
  - AMMmin_10ran
  - AMMmax_EMM
  - AMMmax_MM
  - AMMmax_G
  - AMMmax_Gs
  - AMMmax_nc
  - AMMmax_1
  - AMMmax_10ran
  # The proportion-SVMs search with fewer folds and restarts than their final fit.
  - {name: conv-pSVM, search: {inner: {folds: 2}}}
  - {name: alter-pSVM, search: {inner: {folds: 2}, params: {restarts: 2}}}
  - Oracle
protocol: {folds: 5, select: labels}
report:
  title: Small domains (Patrini et al. 2014, Table 2)
  tables: [wins, auc, inverted, fit_seconds]
  published: patrini2014_small_domains
