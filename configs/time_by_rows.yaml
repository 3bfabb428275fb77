# Patrini et al. (2014) on scalability: the time of one fit against the rows, on adult by education.
# Every method keeps its default parameters, so that only the rows change.
name: time_by_rows
seed: 0
datasets:
  - {name: adult_1000, catalogue: adult, rows: 1000}
  - {name: adult_2000, catalogue: adult, rows: 2000}
  - {name: adult_4000, catalogue: adult, rows: 4000}
  - {name: adult_8000, catalogue: adult, rows: 8000}
  - {name: adult_16000, catalogue: adult, rows: 16000}
  - {name: adult_32000, catalogue: adult, rows: 32000}
  - adult
bagging: {scheme: feature, column: education}
methods:
  - {name: MM, grid: {}}
  - {name: LMM_G, grid: {}}
  - {name: LMM_nc, grid: {}}
  - {name: AMMmin_G, grid: {}}
  - {name: AMMmax_G, grid: {}}
  - {name: InvCal, grid: {}}
  - {name: conv-pSVM, grid: {}}
  - {name: alter-pSVM, grid: {}}
protocol: {holdout: 0.2, repeats: 3}
report:
  title: Time against rows (Patrini et al. 2014)
  tables: [auc, fit_seconds]
  figures: [{kind: rows}]
