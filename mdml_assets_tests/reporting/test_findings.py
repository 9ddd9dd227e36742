import pandas as pd

from mdml_assets.core.rejections import CATEGORY, OUTDATED
from mdml_assets.home.loading import load_study
from mdml_assets.pipeline.stages.curated import _few_rejected
from mdml_assets.reporting.findings import simulated


def test_an_outdated_run_is_not_said_to_have_failed_its_checks(toy):
    reasons = [str(OUTDATED), str(OUTDATED), "drifts", None]
    rows = pd.DataFrame({"run_id": list("abcd"), "cpu_s": 1.0, "reason": reasons})
    text = simulated(load_study("toy").spec, rows, pd.DataFrame())
    assert "leave out 2 outdated runs. In 1 case a result failed its checks." in text


def test_the_share_of_rejected_values_says_what_it_does_not_count(toy):
    partition = load_study("toy").partition("light")
    target = next(iter(partition.spec.targets))
    kinds = ["outdated run"] * 8 + ["unreadable"]
    tables = {
        "curated": pd.DataFrame(1.0, index=range(9), columns=list(partition.spec.targets)),
        "rejected": pd.DataFrame({"target": target, "reason": kinds, CATEGORY: kinds}),
    }
    summary = _few_rejected(partition, tables).summary
    assert f"The loss is 10% of {target}, not counting the harmless kinds (outdated run: 8)." in summary
