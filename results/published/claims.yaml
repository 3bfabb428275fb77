# What `llpbench check` tests. Scores and tolerances run from 0 to 1; a negative one is a lead.
#   runs, methods, but, datasets, baggings: shell-style patterns; each method is judged on its own
#   over:    each cell | 9 cells in 10 | mean | mean distance (the mean absolute difference)
#   must:    be within | not be below | not be above
#   against: published | reference | another method | a number;  times: a factor on that
#   known_gaps: misses that we have looked into. Each has its method, size and reason, and in a claim
#     about each cell, `at`: "dataset bagging". One that widens by over 0.003 fails.
# A mean against another method, with no tolerance, is an ordering. It is "not shown" unless
# Wilcoxon's test over the cells gives p < 0.05.
# A mean is tested on the cells that were run. Against the published values, and in an ordering,
# those must be three quarters of them (half, for a mean distance). Against a number, or with a
# known gap, they must be all.

- runs: [table3, table3_splits]
  methods: Oracle
  datasets: [mushroom, adult, census]
  over: each cell
  must: be within
  against: published
  tolerance: 0.01
  reason: >-
    A supervised linear model depends little on the split or the encoding, so this tests the data
    and the solver. Marketing is left out, since the paper's columns for it are unknown.

- runs: table3_splits
  methods: [MM, LMM_G, LMM_Gs, AMMmin_G]
  datasets: adult
  over: each cell
  must: be within
  against: published
  tolerance: 0.04
  reason: >-
    Adult is the one big domain whose cells do not swing by tens of points with the encoding. Even
    so, eight of the other ten methods miss here: see docs/reproduction.md.

- runs: table3_splits
  but: Oracle
  over: mean
  must: not be below
  against: published
  tolerance: 0.03
  reason: Single cells swing with the encoding, but a correct method does as well over the row.
  known_gaps:
    - method: EMM
      size: 0.034
      reason: >-
        EMM ignores the bags, and points along the mean row. Its AUC is an accident of the encoding,
        which the paper does not give: 49 to 57 here, and 44 to 77 there.

- runs: table2
  methods: [MM, LMM_G, AMMmin_G]
  over: mean
  must: be within
  against: published
  tolerance: 0.04
  reason: The paper's k-means bags, folds and encodings are unknown, so only means can be compared.

- runs: [table2, table3_splits]
  methods: LMM_G
  over: mean
  must: not be below
  against: MM
  reason: The paper's first finding is that relaxing homogeneity helps.

- runs: [table2, table3_splits]
  methods: AMMmin_G
  over: mean
  must: not be below
  against: LMM_G
  reason: The paper's second finding is that optimising over the labels helps further.

- runs: figure1
  methods: [LMM_G, LMM_Gs]
  datasets: shift_*
  over: mean
  must: not be below
  against: MM
  reason: In Figure 1(a), LMM gains on MM where homogeneity is broken.

- runs: figure1
  methods: AMMmin_G
  baggings: ["kmeans:*", "feature:*"]
  over: 9 cells in 10
  must: not be below
  against: Oracle
  times: 0.7
  reason: The paper says of Figure 1(d) that AMMmin_G has 70% of the Oracle's AUC in 90% of runs.

- runs: time_by_rows
  methods: [LMM_G, InvCal]
  metric: fit_seconds
  over: each cell
  must: not be above
  against: alter-pSVM
  reason: The paper finds the one-shot methods much faster than the proportion-SVM.

- runs: [elm_binary, elm_multiclass]
  methods: LLP-ELM
  metric: train_accuracy
  over: mean distance
  must: be within
  against: published
  tolerance: 0.025
  reason: The published figures are on the training rows, cut to two digits, from other random bags.

- runs: [elm_binary, elm_multiclass]
  methods: [InvCal, alter-pSVM]
  over: mean
  must: not be below
  against: published
  tolerance: 0.02
  reason: A weak baseline would flatter LLP-ELM.

- runs: [elm_binary, elm_multiclass]
  methods: [InvCal, alter-pSVM]
  baggings: random:2
  over: each cell
  must: not be below
  against: published
  tolerance: 0.1
  reason: Bags of 2 nearly give the labels away, so a large miss there is a collapse and not luck.

- runs: elm_*
  methods: [InvCal, alter-pSVM]
  over: mean
  must: not be above
  against: LLP-ELM
  reason: The paper has LLP-ELM ahead of both baselines. Here all are scored on held-out rows.

- runs: psvm
  methods: [InvCal*, "*-pSVM*"]
  over: mean
  must: not be below
  against: published
  tolerance: 0.02
  reason: A baseline must be as strong here as in its authors' hands.

- runs: toy
  methods: [MM, InvCal]
  over: each cell
  must: not be above
  against: 0
  reason: Yu et al. report that methods which see only the bag means get every row wrong.

- runs: toy
  methods: "*-pSVM"
  over: each cell
  must: not be below
  against: 1
  reason: Yu et al. report that both proportion-SVMs get every row right.

- runs: toy
  methods: AMMmax_MM
  metric: auc
  over: each cell
  must: not be below
  against: 1
  reason: Patrini et al. report that one round of AMMmax ranks every row correctly.

- runs: beyond_table3
  methods: auto
  over: mean
  must: not be below
  against: 0.83
  reason: The paper's best row, tuned on labels, has 80.0, and llp-learn's best model 81.6.

- runs: beyond_table3
  methods: auto
  over: each cell
  must: not be below
  against: 0.6
  reason: A method with nothing to tune must not collapse on any column.

- runs: [beyond_table3, beyond_table2, random_bags, other_bags]
  methods: [PropMatch, AMMmin_*]
  over: mean
  must: not be above
  against: auto
  reason: These are auto's strongest rivals, on the same splits.

- runs: beyond_table2
  methods: auto
  over: mean
  must: not be below
  against: 0.865
  reason: The paper's best method, tuned on labels, has 84.1.

- runs: random_bags
  methods: auto
  over: mean
  must: not be below
  against: 0.885
  reason: llp-learn's best model has 86.8.

- runs: beyond_elm
  methods: auto
  over: mean
  must: not be below
  against: 0.812
  reason: LLP-ELM's published mean is 0.811, and that is on its training rows.

- runs: noisy_counts
  methods: auto
  over: each cell
  must: not be below
  against: MM
  reason: Noise must not cost auto its lead over the simplest baseline.

- runs: many_tables
  methods: auto
  baggings: tables:each column
  over: mean
  must: not be below
  against: Oracle
  tolerance: -0.005
  reason: A table for each column holds all that logistic regression learns, and auto has curves too.

- runs: many_tables
  methods: auto
  baggings: tables:each pair
  over: mean
  must: not be below
  against: OracleBoost
  tolerance: 0.01
  reason: Tables of pairs hold most of what boosted trees learn from the labels.

- runs: four_tables
  methods: auto
  baggings: "*,*"
  over: each cell
  must: not be below
  against: TableMean
  reason: Tables that are fitted together must beat the mean of a fit to each.

- runs: few_labels
  methods: auto
  baggings: feature:* with 100 labels
  over: mean
  must: not be below
  against: 0.855
  reason: Over these cells, the bags alone give 0.85.

- runs: hidden_counts
  methods: auto
  over: each cell
  must: not be below
  against: 0.88
  reason: PropMatch, which knows neither ranges nor the noise, has 0.86 and 0.88 on the noisy counts.

- runs: fashion
  over: mean
  must: not be below
  against: 0.885
  reason: The best published accuracy in bags of 128 is 87.2, of LLP-PVC on LeNet-5.

- runs: fashion_losses
  methods: [count, dllp]
  baggings: random:16
  over: each cell
  must: not be below
  against: OracleNet
  tolerance: 0.015
  reason: Bags of 16 hold nearly all that this network learns from the labels.

- runs: caltech_embedded
  methods: auto (DINOv2)
  over: each cell
  must: not be below
  against: 0.98
  reason: The embeddings part these classes, and even bags of 64 must be enough to name them.

- runs: sms_spam
  methods: auto (words)
  baggings: random:32
  over: mean
  must: not be below
  against: 0.975
  reason: A linear model on word counts has about that.

- runs: sms_spam
  methods: auto (MiniLM)
  baggings: random:32
  over: mean
  must: not be below
  against: 0.99
  reason: It should be within a point of logistic regression on the true labels.

- runs: [columns, columns_unseen]
  methods: auto
  over: mean
  must: not be below
  against: PropMatch
  tolerance: -0.015
  reason: auto should lead this simple rival on any column's bags, developed on or not.

- runs: leaderboard
  methods: auto
  over: mean
  must: not be below
  against: MM
  reason: The default method must beat the oldest baseline.

- runs: quickstart
  methods: Oracle
  over: each cell
  must: be within
  against: 0.905
  tolerance: 0.01
  reason: Patrini et al.'s Oracle has 90.5 on adult.

- runs: "*"
  but: &discrete [AMM*, "*-pSVM*", InvCal*, auto*, TableMean, "*Boost", Count*, PropMatch*,
    count, dllp, vat, rot, llpfc, easy, OracleNet]
  over: mean distance
  must: be within
  against: reference
  tolerance: 0.005
  reason: These methods are convex and the seeds are fixed, so only rounding may move their scores.

- runs: "*"
  methods: *discrete
  over: mean distance
  must: be within
  against: reference
  tolerance: 0.02
  reason: >-
    These methods make discrete choices or stop early, so another processor's rounding can send
    single fits down other paths.
