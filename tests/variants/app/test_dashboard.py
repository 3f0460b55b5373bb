"""The dashboard, in a browser."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from phenotree.variants.app.dashboard import _app

pytestmark = pytest.mark.xdist_group("variants")


def test_the_dashboard_refuses_an_upload_past_the_limit(lookup, monkeypatch):
    monkeypatch.setattr("phenotree.core.limits.MOST_UPLOAD_BYTES", 2**20)
    app = _app(lookup, 0.1)
    (upload,) = [c["callback"] for c in app.callback_map.values() if "contents" in str(c["inputs"])]
    answer = upload.__wrapped__("data:," + "A" * 2**21, None, "big.vcf")
    assert "big.vcf is over the limit of 1 MB" in str(answer)


@pytest.fixture
def dashboard(predictor, folder):
    command = [sys.executable, "-m", "phenotree", "variants", "dashboard", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().removeprefix("Open ").strip()
        finally:
            server.terminate()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_dashboard_in_a_browser(
    write_vcf, new_missense, name_of, dashboard, simulation, lookup
):
    assert dashboard.startswith("http://127.0.0.1:")
    requests, problems, query = [], [], name_of(new_missense)
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(dashboard)
        expect(page.locator("main")).to_contain_text("not for diagnosis")
        expect(page.locator("main")).to_contain_text("These data are simulated")
        page.get_by_label("Variant").fill("<b>bold</b>")
        page.get_by_label("Variant").press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Cannot read '<b>bold</b>'")
        page.get_by_label("Variant").fill(query)
        page.get_by_label("Prior").fill("0.5")
        page.get_by_role("button", name="Look up").click()
        expect(page.locator("#answer")).to_contain_text(lookup.ask(query).prediction["reasons"])
        expect(page.locator("#answer")).to_contain_text("given a prior of 50%")
        expect(page.locator("#answer .point").first).to_be_visible()
        page.locator("input[type=file]").set_input_files(simulation.sample)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        saved = pd.read_csv(download.value.path())
        page.locator("input[type=file]").set_input_files(write_vcf("bad.vcf", [("x", "A", "G")]))
        expect(page.get_by_role("alert")).to_contain_text("bad.vcf: the record")
    expected = lookup.ask_file(simulation.sample, prior=0.5)
    np.testing.assert_allclose(saved["probability"], expected["probability"])
    assert not problems
    assert all(url.startswith((dashboard, "blob:", "data:")) for url in requests)
