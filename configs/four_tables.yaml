# Table 3's three columns of each dataset and one more: as four tables together, and each alone.
name: four_tables
seed: 0
datasets:
  - name: adult
    bagging:
      - {scheme: tables, column: [race, education, native-country, occupation]}
      - {scheme: tables, column: race}
      - {scheme: tables, column: education}
      - {scheme: tables, column: native-country}
      - {scheme: tables, column: occupation}
  - name: bank
    drop: [duration]
    optional: true
    bagging:
      - {scheme: tables, column: [education, poutcome, job, month]}
      - {scheme: tables, column: education}
      - {scheme: tables, column: poutcome}
      - {scheme: tables, column: job}
      - {scheme: tables, column: month}
  - name: census
    bagging:
      - {scheme: tables, column: [race, class_of_worker, country_of_birth_self, education]}
      - {scheme: tables, column: race}
      - {scheme: tables, column: class_of_worker}
      - {scheme: tables, column: country_of_birth_self}
      - {scheme: tables, column: education}
methods: [auto, TableMean, {name: CountLinear, params: {lam: 10}}]
protocol: {holdout: 0.2, repeats: 3}
report:
  title: Four tables over the same rows
  tables: [auc, calibration]
