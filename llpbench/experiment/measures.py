"""What a job is measured by. Each entry is a column of the results, and a table of the report."""

from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    lowest_wins: bool = False
    is_score: bool = True  # from 0 to 1, and printed times 100


MEASURES = {
    "auc": Measure("AUC × 100 on held-out rows"),
    "accuracy": Measure("Accuracy × 100 on held-out rows"),
    "train_accuracy": Measure("Accuracy × 100 on the training rows"),
    "calibration": Measure("Calibration error × 100 on held-out rows", lowest_wins=True),
    "fit_seconds": Measure("Seconds for one fit", lowest_wins=True, is_score=False),
    "search_seconds": Measure(
        "Seconds for the hyper-parameter search", lowest_wins=True, is_score=False
    ),
}
TITLES = {name: measure.title for name, measure in MEASURES.items()}
SCORES = [name for name, measure in MEASURES.items() if measure.is_score]
LOWEST_WINS = {name for name, measure in MEASURES.items() if measure.lowest_wins}
TABLES = [*MEASURES, "wins", "inverted", "spread"]
