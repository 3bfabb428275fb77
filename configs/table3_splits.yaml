# Table 3 over ten splits, and three of census. Some cells swing by tens of points, so the
# claims about the paper are judged on these means. The first split is table3's.
name: table3_splits
seed: 0
datasets:
  - name: mushroom
    bagging: {scheme: feature, column: [cap-shape, habitat, cap-color]}
  - name: adult
    bagging: {scheme: feature, column: [race, education, native-country]}
  - name: marketing
    catalogue: bank
    drop: [duration]  # known only after the call; the published Oracle shows it was left out
    optional: true
    bagging: {scheme: feature, column: [education, poutcome, job]}
  - name: census
    repeats: 3
    bagging: {scheme: feature, column: [race, class_of_worker, country_of_birth_self]}
methods:
  [EMM, MM, LMM_G, LMM_Gs,
   AMMmin_EMM, AMMmin_MM, AMMmin_G, AMMmin_Gs, AMMmin_1,
   AMMmax_EMM, AMMmax_MM, AMMmax_G, AMMmax_Gs, AMMmax_1,
   Oracle]
protocol: {holdout: 0.2, repeats: 10, select: labels}
report:
  title: Big domains over repeated splits (Patrini et al. 2014, Table 3)
  tables: [auc, spread, inverted]
  figures: [{kind: spread}, {kind: published}]
  published: patrini2014_table3
