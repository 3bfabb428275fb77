"""whole runs: Table 3, the runner's own cost, and the time of each config"""

import tempfile
from pathlib import Path

from benchmarks.common import fastest, in_process, show, yardstick
from llpbench import Run
from llpbench.files import shipped_configs
from llpbench.report.published import reference

TINY = """
datasets: [heart]
bagging: {scheme: random, size: 8}
methods: [{name: MM, grid: {}}, {name: LMM_G, grid: {}}, {name: InvCal, grid: {}}]
protocol: {folds: 5, repeats: 400}
"""
# The same jobs with no worker, journal, progress bar or report.
LOOP = """
import pathlib, sys
from llpbench.experiment.plan import Plan
plan = Plan(sys.argv[1], {}, print, False)
plan.stage(plan.tasks, pathlib.Path(sys.argv[2]))
rows = [task.job.run(task.data) for task in plan.tasks]
"""


def busy_seconds(run: Run) -> float:
    return float((run.results.fit_seconds + run.results.search_seconds).sum())


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, fit = Path(name), yardstick("census", "race")

        def run(config: object, jobs: int) -> tuple[float, float, Run]:
            out = tempfile.mkdtemp(dir=folder)
            seconds, gigabytes, _ = in_process(
                "-m", "llpbench", "run", config, "-j", jobs, "--out", out
            )
            return seconds, gigabytes, Run.load(out)

        (before,) = fastest(fit, repeats=3)
        two, gigabytes, done = run("table3", 2)
        unit = min(before, *fastest(fit, repeats=3))
        columns = len(done.table().dropna())
        show(
            f"Table 3 ({columns} of 12 columns), two jobs",
            f"{two / unit:.0f} census yardsticks ({two:.0f} s)",
            "at most 90",
            two <= 90 * unit,
        )
        show("  its largest process", f"{gigabytes:.2f} GB", "under 2", gigabytes < 2)
        one = run("table3", 1)[0]
        show("  two jobs against one", f"{one / two:.2f} x", "at least 1.8", one >= 1.8 * two)

        (tiny := folder / "tiny.yaml").write_text(TINY)
        pairs = [(run(tiny, 1)[0], in_process("-c", LOOP, tiny, folder)[0]) for _ in range(3)]
        whole, loop = map(min, zip(*pairs, strict=True))
        show(
            f"6,000 jobs of {whole / 6:.1f} ms: the runner over a plain loop",
            f"{whole / loop - 1:+.1%}",
            "under 10%",
            whole < 1.1 * loop,
        )

    for config in shipped_configs():
        if stored := reference(config):
            show(
                f"{config}: its reference run's job time, over two cores",
                f"{busy_seconds(stored) / 120:.1f} min",
            )
