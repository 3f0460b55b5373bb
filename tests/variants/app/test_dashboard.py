"""The dashboard, in a browser."""

import gzip
import re
import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from phenotree.variants import Lookup, build_store
from phenotree.variants.app.dashboard import dashboard_server

pytestmark = [
    pytest.mark.xdist_group("variants"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH"),
]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def store(variants, folder):
    return folder / shutil.copy(folder / "variants.parquet", folder / "served.parquet")


@pytest.fixture
def server(store, predictor, monkeypatch):
    monkeypatch.setattr("phenotree.core.limits.MOST_UPLOAD_BYTES", 2**20)
    server = dashboard_server(lambda: Lookup(store, predictor), [store], 0)
    threading.Thread(target=server.serve_forever).start()
    yield server
    server.shutdown()


@pytest.fixture
def page(browser, server):
    requests, address = [], f"http://127.0.0.1:{server.port}/"
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert all(url.startswith((address, "blob:", "data:")) for url in requests)


def ask(page, text):
    page.get_by_label("Variant").fill(text)
    page.get_by_label("Variant").press("Enter")
    return page.locator("#answer")


def test_single_variants(page, server, store, lookup, simulation, new_missense, name_of, write_vcf):
    expect(page.locator("main")).to_contain_text("These data are simulated")
    assert page.get_by_label("Variant").bounding_box()["width"] > 250
    expect(ask(page, "<b>bold</b>")).to_contain_text("Cannot read '<b>bold</b>'")
    example = page.get_by_label("Variant").get_attribute("placeholder")
    expect(ask(page, example)).to_contain_text("is known")

    others = "ACGT".replace(new_missense["ref"], "")
    answer = ask(page, "{chrom} {pos} . {ref} ".format_map(new_missense) + ",".join(others))
    answer.get_by_role("button", name=name_of(new_missense)).click()
    expect(answer).to_contain_text(lookup.ask(name_of(new_missense)).prediction["reasons"])
    near = lookup.neighbours(new_missense["chrom"], new_missense["pos"])
    expect(answer.locator(".scroll tbody tr")).to_have_count(len(near))
    expect(answer.locator(".point").first).to_be_visible()
    page.get_by_label("Prior").fill("0.5")
    page.get_by_label("Prior").press("Enter")
    expect(answer).to_contain_text("given a prior of 50%")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    record = (*new_missense[["pos", "ref", "alt"]], "CLNSIG=Likely_benign")
    build_store(write_vcf("new.vcf", [record], "CLNSIG"), store, **simulation.sources)
    expect(ask(page, name_of(new_missense))).to_contain_text("is known: Likely benign")

    page.route(re.compile("_dash-update-component"), lambda route: route.abort())
    expect(ask(page, example)).to_have_text(re.compile("^The server does not answer"))
    expect(answer).to_be_visible()


def test_whole_files(page, lookup, simulation, variants, sample_vcf, tmp_path):
    upload, rows = page.locator("input[type=file]").set_input_files, page.locator("#rows tbody tr")
    harmful = variants.query("chrom == '1' and label == 1").iloc[0]
    absent = sample_vcf("1 {pos} absent {ref} {alt} . . . GT 0/0 0/0".format_map(harmful))
    upload([simulation.sample, absent])
    expected = lookup.ask_file(simulation.sample)
    expect(page.locator("#rows")).to_contain_text(f"Rows 1 to 50 of {len(expected)}.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    saved = pd.read_csv(download.value.path())
    np.testing.assert_allclose(saved["probability"][:-1], expected["probability"])
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#rows")).to_contain_text("Rows 51 to 100")
    page.get_by_role("button", name="Gene", exact=True).click()
    expect(rows.first.locator(".gene")).to_have_text(expected["gene"].min())
    page.get_by_label("Filter", exact=True).fill("sim17")
    expect(rows).to_have_count(expected["gene"].tolist().count("SIM17"))
    page.get_by_label("Filter", exact=True).fill("")
    page.get_by_text("not carried (1)").click()
    expect(rows.first).to_contain_text("absent")

    (tmp_path / "big.vcf").write_bytes(bytes(2**20 + 1))
    upload(tmp_path / "big.vcf")
    expect(page.get_by_role("alert")).to_contain_text(
        "big.vcf: The upload is over the limit of 1 MB"
    )
    expect(rows.first).to_be_visible()
    (tmp_path / "cut.vcf.gz").write_bytes(gzip.compress(simulation.sample.read_bytes())[:-40])
    upload(tmp_path / "cut.vcf.gz")
    expect(page.get_by_role("alert")).to_have_text(
        "cut.vcf.gz is truncated or damaged. Fetch it again."
    )
