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
methods: [MM, LMM_G, LMM_nc, AMMmin_MM, AMMmin_1, InvCal]
protocol: {folds: 5, repeats: 100}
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
            "at most 200",
            two <= 200 * unit,
        )
        show("  its largest process", f"{gigabytes:.2f} GB", "under 2", gigabytes < 2)
        one = run("table3", 1)[0]
        show("  two jobs against one", f"{one / two:.2f} x", "at least 1.8", one >= 1.8 * two)

        (folder / "tiny.yaml").write_text(TINY)
        seconds, _, done = run(folder / "tiny.yaml", 1)
        outside, jobs = 1 - busy_seconds(done) / seconds, len(done.results)
        show(
            f"{jobs:,} jobs of {1000 * seconds / jobs:.0f} ms: time outside search and fit",
            f"{outside:.1%}",
            "under 10%",
            outside < 0.1,
        )

    for config in shipped_configs():
        if stored := reference(config):
            show(
                f"{config}: its reference run's job time, over two cores",
                f"{busy_seconds(stored) / 120:.1f} min",
            )
