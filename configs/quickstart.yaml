# A real table in seconds: income on adult, learnt from the share of high earners in each group.
name: quickstart
seed: 0
datasets: [adult]
bagging: {scheme: feature, column: [race, education, occupation]}
methods: [MM, LMM_G, {name: AMMmin_G, grid: {lam: [10, 100]}}, Oracle]
protocol: {holdout: 0.2}
report:
  title: Adult income, from group shares alone
  tables: [auc]
