"""Learning from label proportions: estimators, experiments and reports.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a test keeps these the same as `_HOMES`
    from llpbench.analysis.fit import fit_files as fit_files
    from llpbench.analysis.fit import fit_table as fit_table
    from llpbench.analysis.predict import predict_file as predict_file
    from llpbench.analysis.predict import predict_table as predict_table
    from llpbench.analysis.rates.estimate import rates as rates
    from llpbench.errors import ColumnWarning as ColumnWarning
    from llpbench.errors import ConstantModelWarning as ConstantModelWarning
    from llpbench.errors import InputError as InputError
    from llpbench.errors import NoSignalError as NoSignalError
    from llpbench.errors import PrivacyWarning as PrivacyWarning
    from llpbench.errors import ScaleWarning as ScaleWarning
    from llpbench.experiment.results import Run as Run
    from llpbench.experiment.runner import run as run
    from llpbench.features.embedding import embed as embed
    from llpbench.likelihood.conditioning import count_posteriors as count_posteriors
    from llpbench.methods.auto.estimator import AutoLLP as AutoLLP
    from llpbench.methods.baselines.bag_losses import CountLinear as CountLinear
    from llpbench.methods.baselines.bag_losses import PropMatch as PropMatch
    from llpbench.methods.baselines.bag_ridge import BagRidge as BagRidge
    from llpbench.methods.baselines.table_mean import TableMean as TableMean
    from llpbench.methods.elm import LLPELM as LLPELM
    from llpbench.methods.mean_map.amm import AMM as AMM
    from llpbench.methods.mean_map.easy_llp import EasyLLP as EasyLLP
    from llpbench.methods.mean_map.estimators import EMM as EMM
    from llpbench.methods.mean_map.estimators import LMM as LMM
    from llpbench.methods.mean_map.estimators import MeanMap as MeanMap
    from llpbench.methods.mean_map.estimators import Oracle as Oracle
    from llpbench.methods.neural.estimator import NeuralLLP as NeuralLLP
    from llpbench.methods.neural.estimator import OracleNet as OracleNet
    from llpbench.methods.svm.alter import AlterPSVM as AlterPSVM
    from llpbench.methods.svm.conv import ConvPSVM as ConvPSVM
    from llpbench.methods.svm.invcal import InvCal as InvCal
    from llpbench.methods.trees.estimators import CountBoost as CountBoost
    from llpbench.methods.trees.estimators import OracleBoost as OracleBoost
    from llpbench.modelfile.archive import load as load
    from llpbench.modelfile.archive import save as save
    from llpbench.report.claims import check as check
    from llpbench.report.render import render as render
    from llpbench.selection.scores import proportion_scorer as proportion_scorer
    from llpbench.selection.search import BagSearchCV as BagSearchCV
    from llpbench.selection.splits import BagKFold as BagKFold
    from llpbench.threshold import ShareThreshold as ShareThreshold

__version__ = "0.5.0"

_HOMES = {
    "InputError": "errors",
    "NoSignalError": "errors",
    "ConstantModelWarning": "errors",
    "ScaleWarning": "errors",
    "BagKFold": "selection.splits",
    "BagSearchCV": "selection.search",
    "proportion_scorer": "selection.scores",
    "ShareThreshold": "threshold",
    "NeuralLLP": "methods.neural.estimator",
    "OracleNet": "methods.neural.estimator",
    "embed": "features.embedding",
    "ColumnWarning": "errors",
    "PrivacyWarning": "errors",
    "fit_table": "analysis.fit",
    "predict_table": "analysis.predict",
    "rates": "analysis.rates.estimate",
    "run": "experiment.runner",
    "render": "report.render",
    "check": "report.claims",
    "fit_files": "analysis.fit",
    "predict_file": "analysis.predict",
    "save": "modelfile.archive",
    "load": "modelfile.archive",
    "Run": "experiment.results",
    "AlterPSVM": "methods.svm.alter",
    "ConvPSVM": "methods.svm.conv",
    "InvCal": "methods.svm.invcal",
    "LLPELM": "methods.elm",
    "AutoLLP": "methods.auto.estimator",
    "BagRidge": "methods.baselines.bag_ridge",
    "TableMean": "methods.baselines.table_mean",
    "CountBoost": "methods.trees.estimators",
    "CountLinear": "methods.baselines.bag_losses",
    "EasyLLP": "methods.mean_map.easy_llp",
    "OracleBoost": "methods.trees.estimators",
    "PropMatch": "methods.baselines.bag_losses",
    "count_posteriors": "likelihood.conditioning",
    "AMM": "methods.mean_map.amm",
    "EMM": "methods.mean_map.estimators",
    "LMM": "methods.mean_map.estimators",
    "MeanMap": "methods.mean_map.estimators",
    "Oracle": "methods.mean_map.estimators",
}

if not TYPE_CHECKING:  # or a mistyped name would pass for Any
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'llpbench' has no attribute {name!r}")
        return getattr(import_module(f"llpbench.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
