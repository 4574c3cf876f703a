"""The pages, in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from grader.model.entries import FORMAT, Entry, Gradebook
from grader.report.pages import class_page
from tests.support.downloads import RIGHT, WRONG, entries, run_in
from tests.support.making import cells_of, markdown, notebook, solution, write_files

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
SCRIPT = "<script>console.error('ran')</script><img src=x onerror=\"console.error('ran')\">"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    saved = json.loads(notebook([*cells_of(WRONG), markdown(f"# My own notes {SCRIPT}")]))
    output = {"output_type": "display_data", "metadata": {}, "data": {"text/html": f"My own output {SCRIPT}"}}
    saved["cells"][0]["outputs"] = [output]
    files = {"émile.ipynb": json.dumps(saved), "b.py": RIGHT, "c.py": solution(3), "d.pdf": "%PDF-"}
    write_files(folder / "class", files)
    run_in(folder, "run", "class", "--full", "--with-notebook")
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a page at a phone's width. The test fails on any console error or request for anything but a page."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}, offline=True), []
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", faults.append)
    page.on("request", lambda request: None if request.is_navigation_request() else faults.append(request.url))

    def visit(path):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield visit
    page.close()
    assert faults == []


def shown(page):
    return page.locator("#everyone tbody tr:not([hidden]) td:first-child a:first-child").all_inner_texts()


def test_the_class_page_sorts_searches_and_links(graded, visit):
    page = visit(graded / "reports" / "index.html")
    page.get_by_role("button", name="Score").click()
    assert shown(page) == ["d", "émile", "b", "c"]
    page.get_by_role("button", name="Student").click()
    page.get_by_role("button", name="Student").click()
    assert shown(page) == ["émile", "d", "c", "b"]
    page.get_by_label("Search").fill("EMILE propagate")
    assert shown(page) == ["émile"]
    page.locator("#everyone").get_by_role("link", name="émile").click()
    expect(page.locator(".next")).to_contain_text("times too large")
    expect(page.locator("#propagate mark.line")).to_contain_text("dw = np.dot")


def test_every_students_page_opens_and_a_full_run_changes_no_mark(graded, visit, grade):
    results = entries(graded)
    assert results["émile", "week2"]["score"] == grade(WRONG).score
    for entry in results.values():
        page = visit(graded / "reports" / entry["page"])
        full_run = page.locator("section", has_text="Your code on the whole data set")
        assert (full_run.locator("figure > svg").count() > 0) == (entry["status"] == "graded")


def test_a_notebook_is_shown_and_nothing_in_it_runs(graded, visit):
    frame = visit(graded / "reports" / entries(graded)["émile", "week2"]["notebook_page"]).frame_locator("iframe")
    for text in ("My own notes", "My own output", "def propagate"):
        expect(frame.locator("body")).to_contain_text(text)
    expect(frame.locator("h1")).to_contain_text("My own notes")
    assert frame.locator("script, [onerror]").count() == 0


def test_a_large_class_is_shown_in_part_and_searched_in_full(tmp_path, visit, grade):
    result = grade(WRONG)
    results = [Entry.of(result.graded.marks, student=f"s{number}", page="page.html") for number in range(5000)]
    page = visit(write_files(tmp_path, {"index.html": class_page(Gradebook(FORMAT, results))}) / "index.html")
    assert len(shown(page)) == 200
    page.locator("#search").fill("s4999")
    assert shown(page) == ["s4999"]
