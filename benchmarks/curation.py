"""The default outlier filter on clean tables and on planted errors, and intervals under noise that varies.

python benchmarks/curation.py clean|planted|coverage|small [SEED]

Each table is a study as `mdml new --from` would write it, and passes through the same SQL and models.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from curation_tables import NOISE_LEVELS, ROUGH, SMOOTH, draw, friedman, real_tables, shapes, wave
from fluids_setup import scratch_home, show

from mdml_assets.data.curation import curation_models
from mdml_assets.data.literature import literature_rows
from mdml_assets.home.layout import Home
from mdml_assets.home.loading import load_study
from mdml_assets.home.partition import Partition
from mdml_assets.learning.published import Fitted
from mdml_assets.learning.samples import Samples
from mdml_assets.learning.tuning import Learner
from mdml_assets.pipeline.campaign.tables import simulated_rows
from mdml_assets.pipeline.samples import kept, make_samples

MODELS = """
models.gaussian_process.estimator = "mdml_assets.learning.gaussian_process:GaussianProcess"
models.ridge = { estimator = "sklearn.linear_model:Ridge", standardise = true, grid.alpha = [0.001, 1.0] }
models.extra_trees = { estimator = "sklearn.ensemble:ExtraTreesRegressor", parameters.n_estimators = 50 }
"""
FRESH_ROWS = 5000


def curate(table: pd.DataFrame) -> tuple[Partition, pd.DataFrame, float]:
    """The study, its observations in the table's order, and the CPU time of the filters."""
    folder = Home.open().create().studies / "table"
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "table.csv", index=False)
    lines = ['title = "Table"', 'literature.sources.table.file = "table.csv"', MODELS]
    for name, values in table.items():
        scale = "log" if 0 < 300 * values.min() < values.max() else "linear"
        lines.append(f'{"targets" if name == "y" else "inputs"}.{name}.scale = "{scale}"')
    (folder / "study.toml").write_text("\n".join(lines))
    partition = load_study("table").partition()
    literature, started = literature_rows(partition), time.process_time()
    observations = curation_models(partition, literature, simulated_rows(partition, [])).frame("observations")
    return partition, observations.sort_values("line"), time.process_time() - started


def publish(partition: Partition, samples: Samples) -> Fitted:
    """The model with the lowest error on inner folds."""
    learners = [
        Learner(partition.problem, name, model, ["y"]) for name, model in partition.spec.models.items()
    ]
    return min((one.tune(samples, list(partition.inputs)) for one in learners), key=lambda t: t.error).fitted


def cost_of_filter(training: pd.DataFrame, fresh: pd.DataFrame) -> dict[str, float]:
    partition, observations, seconds = curate(training)
    found = {"rejected%": 100 * observations["reason"].notna().mean(), "cpu_s": seconds}
    if not found["rejected%"]:
        return found | {"RMSE_ratio": 1.0, "MAE_ratio": 1.0}  # the same rows give the same model
    samples = make_samples(partition, observations, ["y"])
    filtered, whole = (
        publish(partition, one).predict(fresh)["y"] - fresh["y"]
        for one in (kept(samples, observations), samples)
    )
    return found | {
        "RMSE_ratio": np.sqrt((filtered**2).mean() / (whole**2).mean()),
        "MAE_ratio": filtered.abs().mean() / whole.abs().mean(),
    }


def clean(random: np.random.Generator) -> None:
    def tables() -> Iterator[tuple[str, bool, pd.DataFrame, pd.DataFrame]]:
        for name, kind in (SMOOTH | ROUGH).items():
            for rows, inputs in shapes(name):
                table = draw(kind, rows + FRESH_ROWS, inputs, random)
                yield name, True, table[:rows], table[rows:]
        for name, table in real_tables():
            fresh = random.permutation(len(table)) < len(table) / 4
            yield name, False, table[~fresh], table[fresh]

    found = pd.DataFrame(
        {"table": name, "synthetic": synthetic, "rows": len(training), "inputs": training.shape[1] - 1}
        | cost_of_filter(training, fresh)
        for name, synthetic, training, fresh in tables()
    )
    show(found[(found["rejected%"] > 0) | (found["rows"] >= 10_000)])
    worst = dict.fromkeys(["rejected%", "RMSE_ratio", "MAE_ratio"], "max")
    print("\nThe number of tables, and the worst of them:")
    show(found.groupby("synthetic").agg({"table": "size"} | worst).reset_index())


def planted(random: np.random.Generator) -> None:
    for factor in (10, 3, 2):
        print(f"\nErrors of a factor of {factor}")
        planted_by(factor, random)


def planted_by(factor: float, random: np.random.Generator) -> None:
    """Small tables are drawn several times, for 20 errors at least."""
    found = []
    for name, kind in SMOOTH.items():
        for rows, inputs in shapes(name):
            count = max(round(0.02 * rows), 1)
            for _ in range(-(-20 // count)):
                table, wrong = draw(kind, rows, inputs, random), random.permutation(rows) < count
                table.loc[wrong, "y"] *= factor
                rejected = curate(table)[1]["reason"].notna().to_numpy()
                found.append((name, f"{rows}×{inputs}", rejected[wrong].mean(), rejected[~wrong].sum()))
    results = pd.DataFrame(found, columns=["table", "shape", "found", "others"])
    shares = 100 * results.pivot_table("found", "table", "shape", sort=False)
    show(shares.assign(mean=shares.mean(axis=1)).reset_index())
    print(f"Found: {shares.mean(axis=None):.1f}%. Sound values rejected: {results['others'].sum()}.")


def covered_percent(training: pd.DataFrame, fresh: pd.DataFrame) -> pd.Series:
    """100 for each fresh row that lies inside its interval, and 0 for the others."""
    partition, observations, _ = curate(training)
    fitted = publish(partition, kept(make_samples(partition, observations, ["y"]), observations))
    predicted = fitted.predict(fresh)
    return 100 * fresh["y"].between(predicted["y_low"], predicted["y_high"])


def coverage(random: np.random.Generator) -> None:
    found = []
    for name, level in NOISE_LEVELS.items():
        for rows, inputs in ((300, 2), (1000, 5), (3000, 3)):
            x = random.random((rows + 4 * FRESH_ROWS, inputs))
            truth = friedman(x) / 5 if inputs >= 5 else 3 + wave(x)
            size = 0.03 * level(x, truth)
            table = pd.DataFrame(x).add_prefix("x").assign(y=truth + size * random.normal(size=len(x)))
            covered = covered_percent(table[:rows], table[rows:])
            fifths = covered.to_numpy()[np.argsort(size[rows:])].reshape(5, -1).mean(axis=1)
            found.append(
                {"noise": name, "rows": rows, "inputs": inputs, "all": covered.mean()}
                | {f"fifth_{at}": share for at, share in enumerate(fifths, 1)}
            )
    show(found)


def small(random: np.random.Generator) -> None:
    """For each size, six tables of each of four kinds, with one, two and three inputs."""
    kinds, found = [SMOOTH[name] for name in ("plane", "wave", "wave through zero", "Arrhenius")], []
    for rows in (8, 12, 20, 40):
        tables = (draw(kind, rows + FRESH_ROWS, inputs, random) for kind in kinds for inputs in (1, 2, 3) * 6)
        shares = [covered_percent(table[:rows], table[rows:]).mean() for table in tables]
        found.append({"rows": rows, "mean%": np.mean(shares), "worst tenth below%": np.quantile(shares, 0.1)})
    show(found)


if __name__ == "__main__":
    with scratch_home():
        seed = int(sys.argv[2]) if sys.argv[2:] else 1
        benchmarks = {one.__name__: one for one in (clean, planted, coverage, small)}
        benchmarks[sys.argv[1]](np.random.default_rng(seed))
