"""The report in headless Chromium. `make test-browser` runs these, and `make test` skips them."""

import os
import shutil

import pytest
from support import trace_samples
from support.report_scene import BAD_LINE, DRY, MARKUP, RAIN, fill, gated, misled, run

import agentcf

pytestmark = pytest.mark.skipif(not os.environ.get("TEST_BROWSER"), reason="needs Chromium: make test-browser")
OPEN_EVERYTHING = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which(os.environ["TEST_BROWSER"])
    assert program, "Install Chromium, or name it: make test-browser CHROMIUM=/path/to/chrome"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


def opened(browser, path, width=1200, scheme="light"):
    """The page with everything unfolded, what it logged, and what it requested besides itself."""
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    logged, requested = [], []
    page.on("console", lambda message: logged.append(message.text))
    page.on("pageerror", lambda error: logged.append(error.message))
    page.on("request", lambda request: request.url == path.as_uri() or requested.append(request.url))
    page.goto(path.as_uri())
    page.evaluate(OPEN_EVERYTHING)
    page.wait_for_load_state("networkidle")
    return page, logged, requested


def test_a_full_report_is_silent_makes_no_request_and_shows_markup_as_text(browser, hosted, tmp_path):
    fill(hosted, tmp_path)
    run("report", "--out", tmp_path / "report.html")
    papers = set()
    for width, scheme in ((1200, "light"), (360, "dark")):
        page, logged, requested = opened(browser, tmp_path / "report.html", width, scheme)
        assert (logged, requested) == ([], [])
        for section in ("answers", "runs", "calibration", "beliefs", "evals"):
            assert MARKUP in page.inner_text(f"#{section}")
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        actual, imagined = (each.bounding_box() for each in page.locator("svg.graph").all())
        assert (actual["y"] == imagined["y"]) == (width == 1200)
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2


@pytest.mark.parametrize("width", [1200, 360])
def test_runs_are_filtered_searched_sorted_and_opened(browser, tmp_path, width):
    episode = misled()
    agentcf.import_episodes([trace_samples.langfuse(number) for number in range(30)], folder=episode.path.parent)
    run("report", "--out", tmp_path / "report.html")
    page, logged, requested = opened(browser, tmp_path / "report.html", width)
    rows = page.locator("#run-list tbody tr")
    assert (rows.count(), page.locator("#run-totals dd").all_inner_texts()) == (25, ["31", "96.8%", "2,520", "9.0 s"])
    page.click("#run-more")
    assert rows.count() == 31
    for first in ("failed", "passed"):
        page.click("#run-list th:has-text('result') button")
        assert first in rows.first.inner_text()
    page.select_option("#run-result", "passed")
    assert page.locator("#run-totals dd").first.inner_text() == "30"
    page.select_option("#run-result", "")
    page.fill("#run-search", "be KIND")
    assert rows.count() == 1
    rows.first.locator("a").click()
    mark, panel = page.locator("#run-view mark"), page.locator("#run-view .panel")
    assert mark.inner_text() == BAD_LINE and "Control: 0 of 4 pass" in panel.inner_text()
    assert (panel.bounding_box()["x"] > mark.bounding_box()["x"] + 100) == (width == 1200)
    assert page.evaluate("(view => view.scrollWidth <= view.clientWidth)(document.getElementById('run-view'))")
    page.keyboard.press("Escape")
    page.wait_for_url("**#runs")
    assert (logged, requested, page.locator("img").count()) == ([], [], 0)


@pytest.mark.parametrize("width", [1200, 360])
def test_a_broken_run_opens_from_the_gates_result(browser, tmp_path, width, in_process):
    gated()
    run("report", "--out", tmp_path / "report.html")
    page, logged, requested = opened(browser, tmp_path / "report.html", width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.select_option("#run-result", "fixed")
    assert page.locator("#run-list tbody tr").count() == 1
    page.locator(".regression a").first.click()
    panel = page.inner_text("#run-view .panel")
    assert "The edit broke this run." in panel and MARKUP in panel
    assert (logged, requested, page.locator("img").count()) == ([], [], 0)


def test_an_empty_report_is_silent_too(browser, tmp_path):
    run("report", "--out", tmp_path / "report.html")
    assert opened(browser, tmp_path / "report.html")[1:] == ([], [])


def test_the_same_markup_unescaped_would_be_noticed(browser, tmp_path):
    (tmp_path / "careless.html").write_text(f"<!doctype html><body>{MARKUP}")
    _, logged, requested = opened(browser, tmp_path / "careless.html")
    assert logged
    assert requested == [(tmp_path / "missing.png").as_uri()]


def test_the_policy_blocks_a_request_even_if_markup_got_in(browser, tmp_path):
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    run("report", "--out", out := tmp_path / "report.html")
    out.write_text(out.read_text("utf-8").replace("<main>", "<main><img src=dot.svg>"), "utf-8")
    page, logged, _ = opened(browser, out)
    assert page.evaluate("document.images[0].naturalWidth") == 0
    assert any("Content Security Policy" in each for each in logged)


def test_an_answer_in_a_notebook_changes_no_style_outside_itself(browser, tmp_path):
    host = "<!doctype html><meta charset=utf-8><div id=host><h3>a</h3><p class='aside line'><code>b</code></div>"
    styles = """[document.body, ...document.querySelectorAll('#host *')].map(each => {
        const style = getComputedStyle(each);
        return ['color', 'font', 'background', 'margin', 'padding', '--ink'].map(name => style.getPropertyValue(name))
    })"""
    seen = []
    for cell in ("", agentcf.query(agentcf.parse(RAIN), DRY)._repr_html_()):
        (tmp_path / "notebook.html").write_text(host + cell, "utf-8")
        page, logged, requested = opened(browser, tmp_path / "notebook.html")
        assert (logged, requested) == ([], [])
        seen.append(page.evaluate(styles))
    assert seen[0] == seen[1]
