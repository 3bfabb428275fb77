"""Learning from label proportions: estimators, experiments and reports.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "InputError": "errors",
    "NoSignalError": "errors",
    "ConstantModelWarning": "errors",
    "ScaleWarning": "errors",
    "BagKFold": "selection.splits",
    "BagSearchCV": "selection.search",
    "proportion_scorer": "selection.scores",
    "run": "experiment.runner",
    "render": "report.render",
    "check": "report.claims",
    "fit_files": "analysis.fit",
    "predict_file": "analysis.predict",
    "save": "analysis.modelfile",
    "load": "analysis.modelfile",
    "Run": "report.results",
    "AlterPSVM": "methods.alter_psvm",
    "ConvPSVM": "methods.conv_psvm",
    "InvCal": "methods.invcal",
    "LLPELM": "methods.elm",
    "AutoLLP": "methods.auto",
    "BagRidge": "methods.bag_ridge",
    "CountBoost": "methods.boosted",
    "CountLinear": "methods.bag_losses",
    "EasyLLP": "methods.easy_llp",
    "OracleBoost": "methods.boosted",
    "PropMatch": "methods.bag_losses",
    "count_posteriors": "solvers.counts",
    "AMM": "methods.amm",
    "EMM": "methods.mean_map",
    "LMM": "methods.mean_map",
    "MeanMap": "methods.mean_map",
    "Oracle": "methods.mean_map",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'llpbench' has no attribute {name!r}")
    return getattr(import_module(f"llpbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
