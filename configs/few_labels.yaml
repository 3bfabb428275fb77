# 100 labelled rows and column bags, alone and together, for every categorical column. Where only
# the labelled rows are given, Oracle is logistic regression on those 100.
name: few_labels
seed: 0
datasets:
  - name: adult
    bagging:
      - {scheme: labels, labels: 100}
      - scheme: feature
        labels: [0, 100]
        column: [workclass, education, marital-status, occupation, relationship, race, sex,
          native-country]
  - name: bank
    drop: [duration]
    optional: true
    bagging:
      - {scheme: labels, labels: 100}
      - scheme: feature
        labels: [0, 100]
        column: [job, marital, education, default, housing, loan, contact, month, poutcome]
  - name: census
    rows: 60000
    bagging:
      - {scheme: labels, labels: 100}
      - scheme: feature
        labels: [0, 100]
        column: [class_of_worker, detailed_industry_recode, detailed_occupation_recode, education,
          enroll_in_edu_inst_last_wk, marital_stat, major_industry_code, major_occupation_code,
          race, hispanic_origin, sex, member_of_a_labor_union, reason_for_unemployment,
          full_or_part_time_employment_stat, tax_filer_stat, region_of_previous_residence,
          state_of_previous_residence, detailed_household_and_family_stat,
          detailed_household_summary_in_household, migration_code_change_in_msa,
          migration_code_change_in_reg, migration_code_move_within_reg,
          live_in_this_house_1_year_ago, migration_prev_res_in_sunbelt, family_members_under_18,
          country_of_birth_father, country_of_birth_mother, country_of_birth_self, citizenship,
          own_business_or_self_employed, fill_inc_questionnaire_for_veterans_admin,
          veterans_benefits, year]
methods: [auto, {name: Oracle, grid: {}}]
protocol: {holdout: 0.2, repeats: 3}
report:
  title: Column bags with 100 labelled rows
  tables: [auc]
