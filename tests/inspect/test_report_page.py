"""--report, as headless Chromium shows it."""

import json
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from inspected import DEMO, DEMO_SAMPLES, HOSTILE_NAMES, demo_images, dense_chain

# Chromium's sandbox does not start as root, as CI often is. It opens only our own files.
SWITCHES = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
    "--window-size=1300,900",
]


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get(path.as_uri())

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        element = self.one(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def picture(self):
        return self.each("#stage-picture")[0]

    def column(self, number):
        return self.each(f"#layer-table tbody tr:not([hidden]) td:nth-child({number})")


@pytest.fixture(scope="module")
def browser():
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not chromedriver:
        pytest.skip("there is no chromium and chromedriver: install chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for switch in SWITCHES:
        options.add_argument(switch)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield driver


@pytest.fixture
def page(browser):
    yield Page(browser)
    # A script's error shows here, and so does any request, since the page forbids them all.
    assert browser.get_log("browser") == []


@pytest.fixture(scope="module")
def demo(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "bundle"
    qcc.compile(DEMO, folder, "--report", folder / "new" / "r.html", calib=DEMO_SAMPLES)
    return folder / "new" / "r.html"


@pytest.mark.parametrize("spoiled", [1, 4])
def test_the_spoiled_layer_is_the_first_that_it_points_to(qcc, page, tmp_path, spoiled):
    names = [f"layer{i}" for i in range(6)]
    model, samples = dense_chain(tmp_path, names, spoiled)
    qcc.compile(model, tmp_path / "b", "--report", tmp_path / "r.html", calib=samples)
    page.open(tmp_path / "r.html")
    assert page.one("#worst").text == page.column(2)[0] == names[spoiled]
    assert page.one("#layer-detail h3").text.startswith(names[spoiled])
    tips = page.each("#plot .slot title")
    bars = page.each("#plot rect.share:has(+ .local + .slot)", "e.getBBox().height")
    dots = page.each("#plot .local:has(+ .slot)", "e.cy.baseVal.value")
    assert tips[np.argmax(bars)].startswith(names[spoiled]) and np.argmax(dots) == np.argmax(bars)


def test_the_figures_are_those_of_the_bundle(page, demo):
    report = json.loads((demo.parents[1] / "report.json").read_text())
    sqnr = f"{report['outputs'][0]['sqnr_db']:.1f} dB"
    page.open(demo)
    assert page.each(".tile b")[:2] == [sqnr, "6 of 6"]
    assert page.column(7)[page.column(2).index("/head/head.5/Gemm")] == sqnr
    assert sum(float(share[:-1]) for share in page.column(8)) == pytest.approx(100, abs=1)
    assert page.each("#plot polyline", "e.points.length")[0] >= 6


def test_the_table_sorts_filters_and_selects(page, demo):
    page.open(demo)
    page.click("th:nth-child(5) button")
    assert page.column(5)[:6] == ["4.72M", "2.36M", "2.36M", "1.18M", "147K", "2.56K"]
    page.click("th:nth-child(5) button")
    assert page.column(5)[:2] == ["2.56K", "147K"]
    page.click("th:nth-child(6) button")
    local = [float(text.replace("exact", "200").split()[0]) for text in page.column(6)]
    assert local == sorted(local)
    page.one("#layer-filter").send_keys("GEMM")
    assert set(page.column(2)) == {"/head/head.5/Gemm"}
    page.click("#plot .slot")
    assert page.one("#layer-detail h3").text.startswith("/stem/stem.0/Conv")
    assert len(page.each("#layer-detail figure")) == 2


def test_it_steps_through_the_stages(qcc, page, demo):
    page.open(demo)
    passes = [line.split()[0] for line in qcc("--list-passes").stdout.splitlines()]
    assert page.each("#stage-list button") == ["import", *passes]
    assert "INT8 conv" in page.picture()
    page.click("#stage-list button")
    assert not page.one("#stage-back").is_enabled()
    for name in passes[: passes.index("fold-batch-norm") + 1]:
        assert "batch_norm" in page.picture()
        page.click("#stage-next")
        assert page.one("#stage-caption b").text == name
    assert "batch_norm" not in page.picture()
    page.one("body").send_keys(Keys.ARROW_LEFT)
    assert "batch_norm" in page.picture()
    width = page.one("#stage-picture svg").size["width"]
    page.click("#zoom-in")
    assert page.one("#stage-picture svg").size["width"] > 1.3 * width
    page.one("#stage-find").send_keys("block.4/batch")
    page.click("#stage-picture .found")
    assert "was folded into the weight and bias" in page.one("#stage-detail").text


def test_a_histogram_shows_the_data_under_its_range(page, demo):
    page.open(demo)
    assert len(page.each("#gallery figure")) == 11
    page.one("#tensor-filter").send_keys("logits")
    (logits,) = page.each("#gallery figure:not([hidden])")
    assert "kept in float" in logits
    assert len(page.each("#gallery .covered")) == 9
    assert sum("8 bits cover 0 to 1:" in text for text in page.each("#gallery figure")) == 1
    image = page.driver.execute_script("return figures.histograms[0]")
    pixels = demo_images(100)["image"]
    assert (image["low"], image["high"]) == (pixels.min(), pixels.max())
    assert image["zeros"] == pytest.approx(np.mean(pixels == 0), abs=0.02)
    counts, _ = np.histogram(pixels[pixels != 0], 4, (0, 1))
    shown = np.reshape(image["bins"], (4, -1)).sum(axis=1)
    assert shown / shown.sum() == pytest.approx(counts / counts.sum(), abs=0.02)


def test_names_stay_text(qcc, page, tmp_path):
    model, samples = dense_chain(tmp_path, HOSTILE_NAMES)
    qcc.compile(model, tmp_path / "b", "--report", tmp_path / "r.html", calib=samples)
    page.open(tmp_path / "r.html")
    page.each("tbody tr, .box, #stage-list button", "e.dispatchEvent(new Event('click'))")
    assert set(page.column(2)) == set(HOSTILE_NAMES)
    assert page.driver.title.startswith("chain: INT8")
    assert not page.each("img") and len(page.each("script")) == 4
    assert "onerror" in page.picture()
    assert page.driver.execute_script("return document.body.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("flags", "finding"),
    [(["--precision", "f32"], "No layer is in INT8"), (["--calib", "random"], "were random")],
)
def test_a_build_with_nothing_measured_says_so(qcc, page, tmp_path, flags, finding):
    model, _ = dense_chain(tmp_path, ["a", "b"])
    qcc("compile", model, *flags, "-o", tmp_path / "b", "--report", tmp_path / "r.html")
    page.open(tmp_path / "r.html")
    assert finding in page.one("#finding").text and page.column(2) == ["a", "b"]


def test_a_missed_gate_still_writes_the_same_report(qcc, tmp_path):
    model, samples = dense_chain(tmp_path, ["a", "b"])
    np.savez(tmp_path / "x.npz", **samples)
    for threads in (1, 2):
        flags = ["--min-sqnr", 300, "--threads", threads, "--report", tmp_path / f"{threads}.html"]
        qcc("compile", model, "--calib", tmp_path / "x.npz", "-o", tmp_path / "b", *flags, status=3)
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()
    assert str(tmp_path) not in (tmp_path / "1.html").read_text()


def test_a_bad_destination_is_refused_before_any_work(qcc, tmp_path):
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "file").write_text("mine")
    start = ["compile", DEMO, "--precision", "f32", "-o", tmp_path / "b", "--report"]
    assert "is a folder" in qcc(*start, tmp_path / "folder.html", status=1).stderr
    assert "is not a folder" in qcc(*start, tmp_path / "file" / "a" / "r.html", status=1).stderr
    assert "takes an .html file" in qcc(*start, tmp_path / "file", status=2).stderr
    assert "--stop-after" in qcc(*start, "r.html", "--stop-after", "fuse", status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder.html"]
