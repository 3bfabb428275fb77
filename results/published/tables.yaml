# How each published table maps onto a run. The CSV files keep the papers' own names and units.
#   bagging: a template over the file's columns;  value / scale: the score, from 0 to 1
#   metrics: what a method's score was measured on, where that is not `metric`
#   fit_seconds: the column with the time of one fit
patrini2014_table3:
  source: Patrini et al. (2014), Table 3
  bagging: "feature:{bag_feature}"
  metric: auc
  scale: 100

patrini2014_small_domains:
  source: Patrini et al. (2014), supplement, Tables 3 to 12
  bagging: "kmeans:{bags}"
  metric: auc
  scale: 100
  names: {breastw: breast_w}

zhang2019:
  source: Zhang et al. (2019) or their repository
  bagging: "random:{bag_size}"
  metric: accuracy
  metrics: {LLP-ELM: train_accuracy}
  fit_seconds: seconds
  names: {breast-cancer: breast_cancer, credit-a: credit_a, connect-4: connect4}

yu2013_accuracy:
  source: Yu et al. (2013) and its supplement
  bagging: "random:{bag_size}"
  method: "{method}-{kernel}"
  metric: accuracy
  scale: 100
  names:
    MeanMap-linear: MM
    MeanMap-rbf: MM-rbf
    InvCal-linear: InvCal
    alter-pSVM-linear: alter-pSVM
    conv-pSVM-linear: conv-pSVM
