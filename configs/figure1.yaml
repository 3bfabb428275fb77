# Patrini et al. (2014), Figure 1, and its supplement's entropy plots. Panel (a) needs the simulated
# domains, whose bags drift apart as `shift` grows; each repeat is a new draw. (b) and (c) need
# heart, and (d) every real domain.
name: figure1
seed: 0
datasets:
  - &shifted
    name: shift_00
    simulate: shifted_bags
    scaling: none
    bagging: {scheme: feature, column: bag}
    repeats: 40
    methods: [MM, LMM_*]
  - {<<: *shifted, name: shift_01, shift: 1}
  - {<<: *shifted, name: shift_02, shift: 2}
  - {<<: *shifted, name: shift_03, shift: 3}
  - {<<: *shifted, name: shift_04, shift: 4}
  - {<<: *shifted, name: shift_05, shift: 5}
  - {<<: *shifted, name: shift_06, shift: 6}
  - {<<: *shifted, name: shift_07, shift: 7}
  - {<<: *shifted, name: shift_08, shift: 8}
  - {<<: *shifted, name: shift_09, shift: 9}
  - {<<: *shifted, name: shift_10, shift: 10}
  - {<<: *shifted, name: shift_11, shift: 11}
  - {<<: *shifted, name: shift_12, shift: 12}
  - {<<: *shifted, name: shift_13, shift: 13}
  - {<<: *shifted, name: shift_14, shift: 14}
  - {<<: *shifted, name: shift_15, shift: 15}
  - name: heart
    repeats: 20
    bagging:  # k-means gives entropies under 0.7, and the paper's claim is about those over 0.8
      - {scheme: kmeans, bags: [2, 4, 8, 16, 32]}
      - {scheme: random, size: [4, 7, 14, 27, 50]}
  - {name: arrhythmia, optional: true, methods: &panel_d [AMMmin_G, Oracle]}
  - {name: australian, methods: *panel_d}
  - {name: breast_w, methods: *panel_d}
  - {name: colic, methods: *panel_d}
  - {name: german, methods: *panel_d}
  - {name: ionosphere, methods: *panel_d}
  - {name: vertebral, optional: true, methods: *panel_d}
  - {name: vote, drop: [physician-fee-freeze], methods: *panel_d}
  - {name: wine, methods: *panel_d}
  - name: mushroom
    bagging: {scheme: feature, column: [cap-shape, habitat, cap-color]}
    methods: *panel_d
  - name: adult
    bagging: {scheme: feature, column: [race, education, native-country]}
    methods: *panel_d
  - name: marketing
    catalogue: bank
    drop: [duration]
    optional: true
    bagging: {scheme: feature, column: [education, poutcome, job]}
    methods: *panel_d
  - name: census
    bagging: {scheme: feature, column: [race, class_of_worker, country_of_birth_self]}
    methods: *panel_d
    repeats: 3
bagging: {scheme: kmeans, bags: [2, 4, 8, 16, 32]}
methods:
  [MM, LMM_G, LMM_Gs, LMM_nc,
   AMMmin_MM, AMMmin_G, AMMmin_Gs, AMMmin_10ran,
   AMMmax_MM, AMMmax_G,
   conv-pSVM, {name: alter-pSVM, search: {params: {restarts: 2}}},
   Oracle]
protocol: {holdout: 0.2, repeats: 5, select: labels, inner: {folds: 2}}
report:
  title: Homogeneity, entropy and supervision (Patrini et al. 2014, Figure 1)
  tables: [auc]
  figures:
    - {kind: heterogeneity, datasets: shift_*, methods: LMM_*, relative_to: MM}
    - {kind: entropy, datasets: heart, methods: [MM, LMM_*], relative_to: Oracle}
    - {kind: entropy, datasets: heart, methods: AMMmin_*, relative_to: Oracle}
    - kind: supervision
      datasets: "[!s]*"
      baggings: ["kmeans:*", "feature:*"]
      methods: AMMmin_G
      relative_to: Oracle
    - {kind: entropy, datasets: heart, methods: AMMmax_*, relative_to: Oracle}
    - {kind: entropy, datasets: heart, methods: "*-pSVM", relative_to: Oracle}
