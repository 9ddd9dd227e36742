"""The real webserver and daemon, driven by a real browser."""

import contextlib
import re
import shutil
import socket
import subprocess
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from mdml_assets.orchestration.instance import open_instance

ONLY_LIGHT = """
[[expectations]]
table = "curated"
type = "expect_column_values_to_be_in_set"
arguments = { column = "partition", value_set = ["light"] }
"""
PATIENCE_S = 400


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(1)
    return found


@contextlib.contextmanager
def browsing(mdml_script):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([mdml_script, "ui", "--port", str(port)]) as ui:
        try:
            wait_for(listening)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium)
                page = browser.new_page(
                    base_url=f"http://127.0.0.1:{port}", viewport={"width": 1600, "height": 900}
                )
                page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
                page.set_default_timeout(1000 * PATIENCE_S / 4)
                yield page
        finally:
            ui.terminate()


@pytest.fixture
def page(toy, mdml_script):
    with (toy / "study.toml").open("a") as file:
        file.write(ONLY_LIGHT)
    with browsing(mdml_script) as page:
        yield page


def backfill(page):
    page.goto("/locations/mdml_assets.definitions/asset-groups/toy")
    page.get_by_role("button", name=re.compile("Materialize all")).click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name=re.compile("Launch backfill")).click()


def test_a_backfill_shows_a_failed_check_against_its_own_partition(page, home):
    backfill(page)
    with open_instance(home) as instance:
        wait_for(lambda: sum(run.is_finished for run in instance.get_runs()) == 2)
        runs = {run.tags["dagster/partition"]: run for run in instance.get_runs()}
    assert {key: run.status.value for key, run in runs.items()} == {"light": "SUCCESS", "heavy": "FAILURE"}
    assert all("dagster/backfill" in run.tags for run in runs.values())
    assert [path.stem for path in home.table("toy", "curated", "light").parent.iterdir()] == ["light"]

    page.goto("/assets/toy/curated?view=checks&checkDetail=quality")
    page.get_by_role("tab", name="Execution history").click()
    for key, verdict in (("heavy", "Failed"), ("light", "Passed")):
        row = page.get_by_role("row").filter(has=page.get_by_text(key, exact=True))
        expect(row).to_contain_text(verdict, timeout=60_000)


def test_two_commands_and_a_backfill_share_the_runs_and_the_core(
    toy, home, mdml, mdml_script, wrapped_lammps, tmp_path, monkeypatch
):
    monkeypatch.setenv("MDML_CORES", "1")
    # Each run notes whether another is going on, and none ends until every launcher is at work.
    busy, clash, go = (tmp_path / name for name in ("busy", "clash", "go"))
    calls = wrapped_lammps(
        f'mkdir "{busy}" || touch "{clash}"; until [ -e "{go}" ]; do sleep 0.1; done; '
        f'sleep 0.1; rmdir "{busy}"'
    )
    with browsing(mdml_script) as page, open_instance(home) as instance:
        backfill(page)
        commands = [subprocess.Popen([mdml_script, "run", "toy", "-p", key]) for key in ("light", "heavy")]
        try:
            wait_for(lambda: sum(run.status.value == "STARTED" for run in instance.get_runs()) == 4)
        finally:
            go.touch()
        assert [command.wait() for command in commands] == [0, 0]
        wait_for(lambda: all(run.is_finished for run in instance.get_runs()))
        assert {run.status.value for run in instance.get_runs()} == {"SUCCESS"}
    started = calls.read_text().splitlines()
    assert len(started) == len(set(started)) == 40
    assert not clash.exists()
    mdml("audit", "toy", "--verify")
