# The same on datasets whose column bags played no part in developing auto. Do not tune on them.
extends: columns
datasets:
  - name: connect4
    positive: win
    optional: true
    bagging:  # the lowest two rows of the board, since the others are mostly empty
      - scheme: feature
        column: [a1, a2, b1, b2, c1, c2, d1, d2, e1, e2, f1, f2, g1, g2]
      - {scheme: feature, pairs: [c1, d1, d2, e1]}
  - name: shuttle
    positive: Rad.Flow
    rows: 20000
    bagging:
      - scheme: feature
        bins: 12
        column: [A1, A2, A3, A4, A5, A6, A7, A8, A9]
  - name: satimage
    bagging:  # the centre pixel; its neighbours nearly repeat it
      - scheme: feature
        bins: 12
        column: [A17, A18, A19, A20]
  - name: german
    bagging:
      - scheme: feature
        column: [checking_status, credit_history, purpose, savings_status, employment,
          personal_status_sex, other_debtors, property, other_installment_plans, housing, job]
      - scheme: feature
        bins: 12
        column: [duration, credit_amount, installment_rate, residence_since, age,
          existing_credits]
  - name: credit_a
    bagging:
      - scheme: feature
        column: [A4, A5, A6, A7, A13]
      - scheme: feature
        bins: 12
        column: [A2, A3, A8, A11, A14, A15]
# Beside those of `columns`: the other families, but for the pSVMs, whose grids would take hours.
methods:
  [auto, PropMatch, CountLinear, BagRidge, LMM_G, AMMmin_G, MM, InvCal, EasyLLP, LLP-ELM,
   CountBoost, count, Oracle]
report:
  title: Bags by every column, on the confirmation datasets
  tables: [leaderboard, auc]
