# Patrini et al. (2014), Table 3. The values of one column name the bags. Like the paper's,
# it is one split; table3_splits repeats it.
name: table3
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
methods:
  [EMM, MM, LMM_G, LMM_Gs,
   AMMmin_EMM, AMMmin_MM, AMMmin_G, AMMmin_Gs, AMMmin_1,
   AMMmax_EMM, AMMmax_MM, AMMmax_G, AMMmax_Gs, AMMmax_1,
   Oracle]
protocol: {holdout: 0.2, select: labels}
report:
  title: Big domains (Patrini et al. 2014, Table 3)
  tables: [auc, fit_seconds]
  published: patrini2014_table3
