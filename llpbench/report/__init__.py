"""From a run folder to tables, tests, figures and checks. Nothing here fits a model."""
