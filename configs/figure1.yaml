# Patrini et al. (2014), Figure 1. Panel (a) needs the simulated domains, whose bags drift apart
# as `shift` grows; (b) and (c) need heart; (d) needs the real domains, small and big.
name: figure1
seed: 0
datasets:
  - &shifted
    {name: shift_00, simulate: shifted_bags, scaling: none, bagging: {scheme: feature, column: bag}}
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
  - {name: arrhythmia, optional: true}
  - australian
  - breast_w
  - colic
  - german
  - heart
  - ionosphere
  - {name: vertebral, optional: true}
  - {name: vote, drop: [physician-fee-freeze]}
  - wine
  - {name: mushroom, bagging: {scheme: feature, column: [cap-shape, habitat, cap-color]}}
  - {name: adult, bagging: {scheme: feature, column: [race, education, native-country]}}
bagging: {scheme: kmeans, bags: [2, 4, 8, 16, 32]}
methods: [MM, LMM_G, LMM_Gs, LMM_nc, AMMmin_MM, AMMmin_G, AMMmin_Gs, AMMmin_10ran, Oracle]
protocol: {folds: 5, select: labels, inner: {folds: 2}}
report:
  title: Homogeneity, entropy and supervision (Patrini et al. 2014, Figure 1)
  tables: [auc]
  figures:
    - {kind: heterogeneity, datasets: shift_*, methods: LMM_*, relative_to: MM}
    - {kind: entropy, datasets: heart, methods: [MM, LMM_*], relative_to: Oracle}
    - {kind: entropy, datasets: heart, methods: AMMmin_*, relative_to: Oracle}
    - {kind: supervision, datasets: ["[!s]*"], methods: AMMmin_G, relative_to: Oracle}
