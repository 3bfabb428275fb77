# The two bags of Yu et al. (2013). Their means point the wrong way, which misleads any method
# that looks only at the means.
name: toy
seed: 0
datasets: [{name: two_bags, simulate: two_bags}]
bagging: {scheme: feature, column: bag}
methods:
  - {name: MM, grid: {}}
  - {name: InvCal, params: {Cp: 10}, grid: {}}
  - {name: alter-pSVM, params: {Cp: 100}, grid: {}}
  - {name: conv-pSVM, grid: {}}
  - {name: AMMmax_MM, params: {rounds: 1}, grid: {}}
protocol: {folds: 5, scaling: none}
report:
  title: Two bags whose means mislead (Yu et al. 2013)
  tables: [accuracy, auc]
  figures: []
