# Bag columns that are in neither paper.
name: other_bags
seed: 0
datasets:
  - {name: adult, bagging: {scheme: feature, column: [occupation, workclass, marital-status]}}
  - {name: census, rows: 60000, bagging: {scheme: feature, column: [education, major_occupation_code]}}
  - {name: mushroom, bagging: {scheme: feature, column: [gill-color, odor, stalk-root]}}
  - {name: credit_a, bagging: {scheme: feature, column: A6}}
  - {name: bank, optional: true, bagging: {scheme: feature, column: month}}
  - {name: connect4, positive: win, optional: true, bagging: {scheme: feature, column: d1}}
methods: [auto, BagRidge, PropMatch, MM, LMM_G, AMMmin_G, AMMmin_Gs, Oracle]
protocol: {holdout: 0.2, select: proportions}
report:
  title: Other bag columns, without any labels
  tables: [auc, calibration]
