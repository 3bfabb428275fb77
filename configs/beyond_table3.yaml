# Table 3's twelve columns, with no label used anywhere: not even to choose hyper-parameters.
name: beyond_table3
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
    bagging: {scheme: feature, column: [race, class_of_worker, country_of_birth_self]}
methods: [auto, BagRidge, PropMatch, MM, LMM_G, LMM_Gs, AMMmin_G, AMMmin_Gs, Oracle, OracleBoost]
protocol: {holdout: 0.2, select: proportions}
report:
  title: Table 3's columns without any labels
  tables: [auc, calibration, fit_seconds]
