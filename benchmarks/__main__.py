import os
import sys
from importlib import import_module

NAMES = [
    "mean_map",
    "svm",
    "elm",
    "auto",
    "ablation",
    "neural",
    "precincts",
    "sweep",
    "runner",
    "reading",
    "commands",
    "interfaces",
    "scale",
    "tables",
    "rates",
]

# Every contender gets one thread, and no benchmark downloads anything.
os.environ.update(
    OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", LLPBENCH_OFFLINE="1", LLPBENCH_QUIET="1"
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    module = import_module(f"benchmarks.{name}")
    print(f"\n== {name}: {module.__doc__}", flush=True)
    module.main()
