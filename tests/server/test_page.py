"""The page, in headless Chromium. Tests of behavior that differs between browsers also run in Firefox."""

import base64
import contextlib
import csv
import functools
import io
import json
import random
import re
import signal
import zlib

import openpyxl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import palmettopy
from palmettopy.coherence.guide import DESCRIPTIONS, get_verdict

from ..reference import CONFORMANCE, DATA
from .browsers import (
    capture_download,
    format_cells,
    format_decimal,
    launch_browser,
    open_files,
    reveal_option,
    score_text,
    wait_for_scores,
)
from .corpora import MARKUP
from .servers import JAVA_SCORES, TOPIC, run_server

pytestmark = pytest.mark.browser
MEASURES = ["c_r", "c_v", "c_p", "c_a", "uci", "npmi", "umass"]
TOPICS = [["river", "lake", "water"], ["game"], ["game", "cake", "rivers", "team"], ["game", "team", "coach"]]
TEXT = "\n".join(map(" ".join, TOPICS))
GOOD = "river lake water\ngame team coach\nlake water stream\nteam player season\ncake sugar cream\nriver valley stream"
BAD = "river team sugar\ngame lake cream\nlake coach cake\nteam water sugar\ncake stream player\nseason valley cream"
BOM = "\ufeff"
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"])


@pytest.fixture(scope="module")
def index(stored_index):
    return stored_index


@pytest.fixture(scope="module")
def server(index):
    with run_server(index.path) as process:
        yield process


@pytest.fixture(scope="module")
def get_browser(tmp_path_factory):
    """A function from a browser's name to its context and download directory. Each browser is launched once."""

    @functools.cache
    def launch(name):
        download_directory = tmp_path_factory.mktemp("download_directory")
        return stack.enter_context(launch_browser(playwright, name, download_directory)), download_directory

    with sync_playwright() as playwright, contextlib.ExitStack() as stack:
        yield launch


@pytest.fixture
def browser():
    return "chromium"


@pytest.fixture
def page(get_browser, browser, server):
    """The page in its initial state. An uncaught exception or a request to another host fails the test.

    Each test has its own tab. Closing the panel goes back in the tab's history a moment later, which in a shared tab
    would cancel the next test's first navigation.
    """
    context, download_directory = get_browser(browser)
    for path in download_directory.iterdir():
        path.unlink()
    with context.new_page() as page:
        errors = []
        allowed = (server.url, "blob:", "data:")
        page.download_directory = download_directory
        page.expected_errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: request.url.startswith(allowed) or errors.append(request.url))
        page.goto(server.url)
        expect(page.locator("#server")).to_have_text("Index small.idx · 1,203 documents")
        yield page
        assert [error for error in errors if not any(text in error for text in page.expected_errors)] == []


def open_panel(page, row=0, measure=None):
    cell = page.locator("#scores tbody tr").nth(row).locator("td" if measure else ".topic")
    cell.nth(MEASURES.index(measure) if measure else 0).click()
    expect(page.locator("dialog[aria-busy=false] .heat-map")).to_be_visible()
    expect(page.locator("dialog [aria-busy=true]")).to_have_count(0)


def close_panel(page):
    """Closing goes back in the tab's history a moment later, and that would close a panel opened in between."""
    page.keyboard.press("Escape")
    page.wait_for_function("() => !history.state?.panel")


def set_filter(page, conditions):
    page.fill("[name=where]", conditions)
    page.press("[name=where]", "Control+Enter")
    wait_for_scores(page)


def group_by(page, field):
    page.select_option("[name=group_by]", field)
    expect(page.locator("#groups[aria-busy=false] table")).to_be_visible()


def expect_group_cells(page, scores):
    (measure,) = scores
    cells = zip(scores[measure].flat, scores.marks[measure].flat, scores.spread[measure].flat, strict=True)
    expected = [f"{format_decimal(mean)}{marks} ± {format_decimal(spread)}" for mean, marks, spread in cells]
    expect(page.locator("#groups tbody td")).to_have_text(expected)


def test_table_shows_verdicts_scores_and_guide(page, index):
    score_text(page, TEXT)
    scores = index.score(TOPICS, MEASURES)
    verdicts = [get_verdict(value) or "no verdict" for value in scores["c_r"]]
    assert {"coherent", "no verdict"} < set(verdicts)
    expect(page.locator("#scores .badge")).to_have_text(verdicts)
    expect(page.locator("#scores thead th")).to_have_text(["Verdict and topic", *MEASURES])
    expect(page.locator("#scores tbody .score")).to_have_text(format_cells(scores))
    expect(page.locator("#scores tfoot .score")).to_have_text([format_decimal(scores.mean[m]) + "?" for m in MEASURES])
    expect(page.locator("#scores mark bdi")).to_have_text(["rivers"])
    expect(page.locator("#provenance")).to_have_text("Compatibility mode palmettopy on small.idx")
    expect(page.locator("#notes")).to_contain_text("a good topic can get a poor verdict")
    expect(page.locator("#recommendation")).to_contain_text("Trust c_r most")
    expect(page.locator("#recommendation")).to_be_visible()
    expect(page.locator("#legend")).to_contain_text(
        f"Windows, in tokens: c_r {scores.measures['c_r'].count_model.window}, c_v"
    )
    page.click("#guide summary")
    meanings = [f"{what} Range: {range}. {use}" for what, range, use in DESCRIPTIONS.values()]
    expect(page.locator("#descriptions dd")).to_have_text(meanings)


def test_table_sorts_by_c_r_or_selected_column(page, index):
    topics = [line.split() for line in f"{GOOD}\n{BAD}".split("\n")]
    score_text(page, f"{GOOD}\n{BAD}")
    scores = index.score(topics, MEASURES)
    ascending_ids = {measure: list(map(str, scores[measure].argsort(kind="stable"))) for measure in ("c_r", "umass")}
    assert ascending_ids["c_r"] != ascending_ids["umass"]
    page.select_option("#order", "worst")
    expect(page.locator("#scores .id")).to_have_text(ascending_ids["c_r"])
    # The verdict still rests on c_r when that has no column.
    page.get_by_role("checkbox", name="c_r").uncheck()
    expect(page.locator("#scores thead th")).to_have_count(7)
    expect(page.locator("#scores .id")).to_have_text(ascending_ids["c_r"])
    for order in (ascending_ids["umass"], ascending_ids["umass"][::-1]):
        page.get_by_role("button", name="umass").click()
        expect(page.locator("#scores .id")).to_have_text(order)


def test_table_and_download_use_selected_measures_and_mode(page, index):
    score_text(page, TEXT)
    page.select_option("[name=compat]", "gensim")
    expect(page.locator("#provenance")).to_contain_text("gensim (the verdicts are palmettopy's)")
    expect(page.locator("#measures label")).to_have_text(["c_v", "uci", "npmi", "umass"])
    page.get_by_role("checkbox", name="uci").uncheck()
    scores = index.score(TOPICS, ["c_v", "npmi", "umass"], compat="gensim")
    expect(page.locator("#scores tbody .score")).to_have_text(format_cells(scores))
    csv_text = capture_download(page, lambda: page.click("#csv"))
    assert (
        csv_text
        == BOM + index.score(palmettopy.topics.parse_topics(TEXT), [*scores], compat="gensim").records().to_csv()
    )
    page.locator("#scores tbody td").first.click()
    expect(page.locator("#summary")).to_contain_text(f"c_v is {scores['c_v'][0]:.5f}")
    page.get_by_role("radio", name="c_r").click()
    expect(page.locator("#summary")).to_contain_text(f"c_r is {index.coherence(TOPICS[0], 'c_r'):.5f}")


def test_comparison_shows_means_intervals_and_margin(page, index):
    open_files(page, bad=BAD)
    expect(page.locator("#results-title")).to_have_text("6 topics")
    open_files(page, good=GOOD)
    expect(page.locator("#lead")).to_contain_text("good.txt is more coherent under c_r")
    comparison = index.compare({"bad.txt": BAD.split("\n"), "good.txt": GOOD.split("\n")}, MEASURES)
    models = comparison.to_dict()["models"]
    bad_mean, good_mean = (model["mean"]["c_r"] for model in models)
    low, high = map(format_decimal, comparison.leads["c_r"].interval)
    expect(page.locator("#lead")).to_contain_text(
        f"Its mean is {good_mean:.3f}, against {bad_mean:.3f} for bad.txt: "
        f"a difference of {good_mean - bad_mean:.3f} (95% interval {low} to {high})."
    )
    expect(page.locator("#means .score")).to_have_text(
        [format_decimal(m["mean"][name]) for m in models for name in MEASURES]
    )
    intervals = [
        " to ".join(format_decimal(end, 2) for end in m["interval"][name]) for m in models for name in MEASURES
    ]
    expect(page.locator("#means small")).to_have_text(intervals)
    page.get_by_role("button", name="bad.txt", exact=True).click()
    expect(page.locator("#scores .topic").first).to_contain_text("river team sugar")
    expect(page.locator("#text")).to_have_value(BAD)

    for control, rows in (("#models-csv", 1), ("#csv", 6)):
        csv_text = capture_download(page, lambda control=control: page.click(control)).removeprefix(BOM)
        assert [row["model"] for row in csv.DictReader(io.StringIO(csv_text))] == ["bad.txt"] * rows + [
            "good.txt"
        ] * rows

    for text, caveat in {
        GOOD.replace("cream", "team"): "its interval overlaps that of worse",
        "\n".join(BAD.split("\n")[:2]): "it takes 5 topics in each model to tell",
    }.items():
        page.fill("#name", "worse")
        score_text(page, text)
        expect(page.locator("#lead")).to_have_text(re.compile(f"^No model is clearly better.*{caveat}"))


def test_lead_from_repeated_words_is_not_clear(page):
    open_files(page, bad=BAD, odd=re.sub(r"(?m)^(\w+) (\w+) \w+$", r"\1 \2 \1", GOOD))
    page.get_by_label("Compare by").select_option("npmi")
    expect(page.locator("#lead")).to_contain_text("odd.txt has the highest mean npmi, but it may owe its lead")


def test_models_are_cut_to_one_topic_length(page):
    open_files(page, bad=BAD, long=BAD.replace("\n", " goal\n") + " goal")
    expect(page.locator("#notes")).to_contain_text("Topics are cut to their top 3 words")
    expect(page.locator("#lead")).to_contain_text("No model leads")


@in_both_browsers
def test_state_survives_reload_back_and_link(page, index, server):
    def expect_restored_state():
        expect(page.locator("#scores tbody .score")).to_have_text(numbers)
        expect(page.locator("#tabs label")).to_have_text(["río.txt", "other.txt"])
        expect(page.locator("#text")).to_have_value(TEXT)
        expect(page.locator("[name=compat]")).to_have_value("0.1.0")
        expect(page.locator("#options summary")).to_have_text("More options · Minimum count 2")

    open_files(page, río=TEXT, other=BAD)
    wait_for_scores(page)
    page.select_option("[name=compat]", "0.1.0")
    page.get_by_role("checkbox", name="c_a").uncheck()
    reveal_option(page, "min_count").fill("2")
    page.click("#copy-link")
    link = page.get_by_role("textbox", name="Link").input_value()
    numbers = format_cells(
        index.score([words[:3] for words in TOPICS], [m for m in MEASURES if m != "c_a"], compat="0.1.0", min_count=2)
    )
    page.reload()
    expect_restored_state()
    page.get_by_role("link", name="an API").click()
    expect(page.get_by_text("/api/score", exact=True)).to_be_visible()
    page.go_back(wait_until="commit")
    expect_restored_state()

    page.goto(server.url + "docs")
    page.evaluate("sessionStorage.clear()")
    page.goto(link)
    expect_restored_state()
    # Firefox logs a stream that ends early as an error, even though the page catches it.
    page.expected_errors.append("without reaching the stream end")
    page.evaluate("code => { location.hash = code }", link.partition("#")[2][:-20])
    expect(page.get_by_role("alert")).to_contain_text("This link is corrupt")
    expect_restored_state()


def test_large_model_is_paginated_and_exceeds_link_limit(page):
    generator = random.Random(0)
    score_text(page, "\n".join(f"river lake {generator.randbytes(400).hex()}" for _ in range(210)))
    expect(page.locator("#scores tbody tr")).to_have_count(200)
    page.locator("#more").press("Enter")
    expect(page.locator("#scores .topic").nth(200)).to_be_focused()
    page.click("#copy-link")
    expect(page.locator("#link-status")).to_contain_text("too many for a link")
    expect(page.locator("#scores tbody tr")).to_have_count(210)


def test_suggestion_click_replaces_word(page, index):
    text = "Topic 7: River, lake, vally\nTopic 9: game, team, coach, cake"
    score_text(page, text)
    expect(page.locator("#scores mark bdi")).to_have_text(["vally"])
    page.get_by_role("button", name="vally → valley", exact=True).click()
    expect(page.locator("#text")).to_have_value(text.replace("vally", "valley"))
    expect(page.locator("#scores mark")).to_have_count(0)

    open_panel(page, 1)
    replacement, new_score = index.explain("game team coach cake", "c_r", suggest=True).suggestions[0]
    page.get_by_role("button", name=f"{replacement} {format_decimal(new_score)}").click()
    expect(page.locator("#summary")).to_contain_text(f"c_r is {new_score:.5f}")
    expect(page.locator("#text")).to_have_value(text.replace("vally", "valley").replace("cake", replacement))
    page.locator("#panel-status button").click()
    expect(page.locator("#summary")).to_contain_text("The weakest word is 'cake'")


def test_phrase_example_is_parsed_as_phrases(page):
    score_text(page, page.locator("#phrases code").inner_text())
    expect(page.locator("#scores .topic bdi")).to_have_text(["new york", "subway", "city hall"])


@in_both_browsers
def test_pending_edit_applies_to_download_and_panel(page, index):
    words = TOPIC.split()
    score_text(page, f"{TOPIC}\nриба море 河流 湖 水")
    reveal_option(page, "topn").fill("5")
    csv_text = capture_download(page, lambda: page.dblclick("#csv"))
    assert csv_text.startswith(BOM + "topic,")
    assert [row["words"] for row in csv.DictReader(io.StringIO(csv_text))] == [
        " ".join(words[:5]),
        "риба море 河流 湖 水",
    ]

    reveal_option(page, "min_count").fill("100000")
    page.locator("#scores tbody td").nth(1).click(delay=700)
    expect(page.locator("#summary")).to_contain_text(f"c_v is {index.coherence(words[:5], min_count=100000):.5f}")
    close_panel(page)

    reveal_option(page, "min_count").fill("")
    page.fill("#text", TOPIC.replace("river", "coach"))
    expect(page.locator("#stale")).to_be_visible()
    page.locator("#scores tbody td").first.dblclick()
    expect(page.locator("#summary")).to_contain_text("The weakest word is 'coach'")
    expect(page.locator("dialog")).to_be_visible()
    assert [path.read_text("utf-8") for path in page.download_directory.iterdir()] == [csv_text]


@in_both_browsers
def test_click_that_blurs_a_field_is_not_lost(page):
    open_files(page, good=GOOD, bad=BAD)
    wait_for_scores(page)
    reveal_option(page, "topn").fill("2")
    page.locator("#measures label", has_text="c_a").click(delay=100)
    expect(page.get_by_role("checkbox", name="c_a")).not_to_be_checked()
    page.fill("#name", "a much longer name than before")
    page.locator("#tabs label", has_text="bad.txt").click(delay=100)
    expect(page.locator("#text")).to_have_value(BAD)

    reveal_option(page, "topics_column").fill("zz")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("zz")
    reveal_option(page, "topics_column").fill("")
    page.locator("#copy-link").click(delay=100)
    expect(page.get_by_role("textbox", name="Link")).to_be_visible()


def test_renamed_model_stays_linked_to_its_results(page):
    open_files(page, good=GOOD, other="river lake vally")
    page.get_by_role("button", name="other.txt", exact=True).click()
    page.fill("#name", "second")
    page.get_by_role("button", name="vally → valley", exact=True).click(delay=100)
    expect(page.locator("#text")).to_have_value("river lake valley")
    expect(page.locator("#scores .topic bdi")).to_have_text(["river", "lake", "valley"])
    page.fill("#name", "third")
    page.get_by_role("button", name="second").click(delay=100)
    expect(page.locator("#means [aria-pressed=true]")).to_have_text("third")


def test_click_survives_response_between_press_and_release(page, server):
    score_text(page, TEXT)
    page.fill("#text", GOOD)
    with page.expect_response("**/api/compare") as response:
        server.send_signal(signal.SIGSTOP)
        try:
            page.click("#score")
            page.locator("#scores .topic").first.hover()
            page.mouse.down()
        finally:
            server.send_signal(signal.SIGCONT)
    response.value.finished()
    page.evaluate("new Promise((resolve) => requestIdleCallback(resolve))")
    page.mouse.up()
    expect(page.locator("dialog .heat-map")).to_be_visible()


def test_undo_restores_typed_topics_after_example_or_file(page):
    page.fill("#text", TEXT)
    page.click("#example")
    expect(page.locator("#text")).to_have_value(re.compile("qwertzuiop"))
    page.click("#undo")
    expect(page.locator("#text")).to_have_value(TEXT)

    latin = {"name": "latin.txt", "mimeType": "text/plain", "buffer": "café cake".encode("latin-1")}
    page.set_input_files("#file", latin)
    expect(page.get_by_role("alert")).to_contain_text("latin.txt: line 1 is not UTF-8")
    expect(page.locator("#text")).to_have_value(TEXT)
    open_files(page, corpus="a " * 101)
    expect(page.get_by_role("alert")).to_contain_text("Topic 0 has 101 words")
    page.click("#undo")
    expect(page.locator("#text")).to_have_value(TEXT)
    expect(page.locator("#error")).to_be_hidden()
    page.click("#redo")
    expect(page.locator("#text")).to_have_value("a " * 101)


def test_files_can_be_opened_or_dropped(page):
    book = openpyxl.Workbook()
    workbook = io.BytesIO()
    paths = sorted((DATA / "topic-files").iterdir())
    for row in csv.reader((DATA / "topic-files" / "spreadsheet-rows.csv").read_text("utf-8-sig").splitlines()):
        book.active.append(row)
    book.save(workbook)
    page.set_input_files("#file", paths)
    expect(page.locator("#means th[scope=row]")).to_have_text([path.name for path in paths])
    script = """contents => {
        const transfer = new DataTransfer();
        for (const bytes of contents) transfer.items.add(new File([new Uint8Array(bytes)], "t"));
        return transfer;
    }"""
    contents = [list("river lake water\r\ngame team coach".encode("utf-16")), list(workbook.getvalue())]
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(script, contents)})
    expect(page.locator("#means th[scope=row]")).to_have_text([*(path.name for path in paths), "t", "t (2)"])
    expect(page.locator("#lead")).to_contain_text("No model leads")


def test_panel_attributes_score_to_minimum_count(page, index):
    words = ["solar", "bake", "coach", "flood", "oven", "planet"]
    page.select_option("[name=compat]", "0.1.5")
    score_text(page, f"{' '.join(words)}\nriver lake water")
    scores = index.score([words, TOPICS[0]], MEASURES, compat="0.1.5")
    assert scores.moved_by_minimum["npmi"].tolist() == [True, False]
    expect(page.locator("#provenance")).to_contain_text("Java Palmetto 0.1.5")
    expect(page.locator("#scores tbody .score")).to_have_text(format_cells(scores))
    open_panel(page, 0, "npmi")
    expect(page.locator("#summary")).to_contain_text(f"{scores.below_minimum['npmi'][0]} of 15 pairs are under")
    expect(page.locator("dialog")).not_to_contain_text("weakest")
    page.get_by_role("button", name="Score without a minimum").click()
    expect(page.locator("#summary")).to_contain_text(f"npmi is {index.coherence(words, 'npmi'):.5f}. The weakest")


def test_panel_explains_umass_of_unknown_word(page):
    page.select_option("[name=compat]", "0.1.5")
    score_text(page, "river lake water streem")
    open_panel(page, 0, "umass")
    expect(page.locator("#summary")).to_contain_text("That is lower, because")
    expect(page.locator("#suggestions")).to_contain_text("streem → stream")


def test_request_to_paused_server_is_cancellable_and_times_out(page, server):
    score_text(page, TEXT)
    server.send_signal(signal.SIGSTOP)
    try:
        page.fill("#text", GOOD)
        page.click("#score")
        expect(page.locator("#stale")).to_be_visible()
        page.click("#cancel")
        expect(page.locator("#status")).to_have_text("Cancelled.")
        page.click("#score")
        expect(page.get_by_role("alert")).to_contain_text("timed out")
        expect(page.locator("#cancel")).to_be_hidden()
    finally:
        server.send_signal(signal.SIGCONT)
    score_text(page, GOOD)
    expect(page.locator("#error")).to_be_hidden()


def test_page_reconnects_after_initial_failure(page):
    page.route("**/health", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("The server does not respond")
    page.click("#example")
    page.unroute("**/health")
    expect(page.locator("#results-title")).to_have_text("5 topics")
    expect(page.locator("#error")).to_be_hidden()


def test_messages_use_form_labels_and_keep_results(page):
    def expect_form_labels(locator, text):
        expect(locator).to_contain_text(text)
        expect(locator).not_to_contain_text(re.compile(r"--(?!max-words)|topn|min_count|compat\b|body\."))

    score_text(page, "solar bake coach flood oven planet\nriver lake")
    page.select_option("#order", "best")
    page.select_option("[name=compat]", "0.1.5")
    expect_form_labels(page.locator("#notes"), "set “Compatibility mode” to palmettopy")
    page.locator("#notes button").click()
    expect(page.locator("#provenance")).to_contain_text("mode palmettopy on")

    reveal_option(page, "topn").fill("50")
    page.click("#score")
    expect_form_labels(page.get_by_role("alert"), "with “Top words”")
    reveal_option(page, "topn").fill("")
    reveal_option(page, "lemmatize").fill("en")
    reveal_option(page, "stemmed").check()
    expect_form_labels(page.get_by_role("alert"), "“Already stemmed” says")
    reveal_option(page, "lemmatize").fill("")
    page.fill("#text", "a " * 101)
    page.click("#score")
    expect_form_labels(page.get_by_role("alert"), "set “Top words” to 10")
    reveal_option(page, "min_count").fill("-1")
    page.click("#score")
    expect(reveal_option(page, "min_count")).to_be_focused()
    expect(page.locator("#scores .id")).to_have_text(["1", "0"])


def test_panel_is_operable_by_keyboard(page, index):
    page.keyboard.type("game cake rivers team\nriver lake water")
    page.keyboard.press("Control+Enter")
    first = page.locator("#scores .topic").first
    expect(first).to_be_visible()
    for _ in range(30):
        page.keyboard.press("Tab")
        if first.evaluate("button => button === document.activeElement"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("The weakest word is 'rivers', which the index lacks")
    for key in ("Shift+Tab", "Enter", "Tab", "Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    result = index.explain(TOPICS[0], "c_p")
    expect(page.locator("#summary")).to_contain_text(
        f"c_p is {result.score:.5f}. The weakest word is '{result.weakest}'"
    )
    values = [format_decimal(result.pair_values[i, j], 2) for i in range(3) for j in range(3) if i != j]
    expect(page.locator(".heat-map td span")).to_have_text(values)
    close_panel(page)
    expect(first).to_be_focused()


def test_words_and_names_are_escaped(page):
    markup = "<img src=x onerror=alert(1)>"
    words = ["=1+1", markup, "constructor", "river"]
    reveal_option(page, "topics_format").select_option("json")
    open_files(page, **{markup: json.dumps([words]), "=b": json.dumps([TOPICS[2]])})
    expect(page.locator("#scores mark bdi")).to_have_text(words[:3])
    csv_text = capture_download(page, lambda: page.click("#csv"))
    assert f'"\'{", ".join(words)}"' in csv_text
    assert "\n'=b.txt," in csv_text
    open_panel(page)
    expect(page.locator(".heat-map tbody th bdi")).to_have_text(words)
    assert page.locator("img").count() == 0


def test_comparison_measure_is_independent_of_table_order(page):
    open_files(page, good=GOOD, bad=BAD)
    page.get_by_role("button", name="npmi").click()
    expect(page.locator("#scores [aria-sort]")).to_have_text("npmi")
    expect(page.locator("#lead")).to_contain_text("more coherent under c_r")
    page.get_by_label("Compare by").select_option("umass")
    expect(page.locator("#lead")).to_contain_text("more coherent under umass")
    expect(page.locator("#scores [aria-sort]")).to_have_text("npmi")


def test_one_longer_topic_does_not_hide_a_clear_lead(page):
    open_files(page, good=f"{GOOD} boat", bad=BAD)
    expect(page.locator("#lead")).to_contain_text("good.txt is more coherent")
    expect(page.locator("#notes")).to_contain_text("Topics are cut to their top 3 words")


def test_file_replaces_single_typed_model_until_undone(page):
    score_text(page, TOPIC)
    open_files(page, good=GOOD)
    expect(page.locator("#results-title")).to_have_text("6 topics")
    page.reload()
    page.get_by_role("button", name="Undo opening good.txt").click()
    expect(page.locator("#text")).to_have_value(TOPIC)
    page.click("#add")
    open_files(page, good=GOOD)
    expect(page.locator("#means th[scope=row]")).to_have_text(["Model 1", "good.txt"])


@in_both_browsers
def test_address_bar_and_link_hold_two_models_of_100_topics(page):
    generator = random.Random(0)
    # Random words compress no better than real ones.
    lines = [" ".join(generator.randbytes(5).hex() for _ in range(10)) for _ in range(200)]
    first = "\n".join(lines[:100])
    second = "\n".join(lines[100:])
    open_files(page, first=first, second=second)
    page.click("#copy-link")
    link = page.get_by_role("textbox", name="Link").input_value()
    assert len(link) > 8000
    page.wait_for_function("link => location.href === link", arg=link)
    with page.context.new_page() as other_tab:
        other_tab.goto(link)
        expect(other_tab.locator("#tabs label")).to_have_text(["first.txt", "second.txt"])
        expect(other_tab.locator("#text")).to_have_value(first)


@in_both_browsers
def test_outdated_address_does_not_overwrite_later_edits(page):
    score_text(page, "river lake vally")
    page.wait_for_function("() => location.hash")
    open_panel(page)
    page.locator("#suggestions").get_by_role("button", name="vally → valley").click()
    expect(page.locator("#panel-status button")).to_be_focused()
    close_panel(page)
    expect(page.locator("#scores .topic")).to_be_focused()
    expect(page.locator("#text")).to_have_value("river lake valley")
    page.fill("#text", GOOD)
    page.reload()
    expect(page.locator("#results-title")).to_have_text("6 topics")


def test_link_from_previous_release_opens(page, server):
    state = {
        "models": [{"name": "a", "text": "x,y\nriver,game\nlake,team"}],
        "current": 0,
        "options": {"compat": "0.1.0", "topics_format": "columns"},
        "measures": ["npmi"],
        "order": "given",
        "by": None,
    }
    fragment = base64.urlsafe_b64encode(zlib.compress(json.dumps(state).encode())).decode().rstrip("=")
    page.goto(f"{server.url}#{fragment}")
    expect(page.locator("#scores .topic bdi")).to_have_text(["river", "lake", "game", "team"])
    expect(page.locator("#provenance")).to_contain_text("0.1.0")


def test_undo_of_replacement_keeps_later_typing_and_settings(page):
    score_text(page, "river lake vally")
    page.get_by_role("button", name="vally → valley").click()
    expect(page.locator("#text")).to_have_value("river lake valley")
    page.locator("#text").press("Control+Home")
    page.keyboard.type("cake sugar cream\n")
    page.keyboard.press("Control+End")
    page.keyboard.type("\ngame team coach")
    page.select_option("[name=compat]", "0.1.0")
    page.get_by_role("button", name="Undo vally → valley").click()
    expect(page.locator("#text")).to_have_value("cake sugar cream\nriver lake vally\ngame team coach")
    expect(page.locator("[name=compat]")).to_have_value("0.1.0")
    expect(page.get_by_role("button", name="Redo vally → valley")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_have_value("cake sugar cream\nriver lake valley\ngame team coach")


def test_undo_reverts_one_named_step_at_a_time(page):
    score_text(page, GOOD)
    page.click("#add")
    page.fill("#text", BAD)
    page.locator("#name").select_text()
    page.keyboard.type("nmf")
    page.get_by_role("button", name="Undo rename").click()
    expect(page.locator("#tabs label")).to_have_text(["Model 1", "Model 2"])
    expect(page.locator("#text")).to_have_value(BAD)
    page.get_by_role("button", name="Undo your edits").click()
    page.get_by_role("button", name="Undo adding a model").click()
    expect(page.locator("#text")).to_have_value(GOOD)
    for label in ("adding a model", "your edits", "rename"):
        page.get_by_role("button", name=f"Redo {label}").click()
    expect(page.locator("#name")).to_have_value("nmf")
    expect(page.locator("#text")).to_have_value(BAD)
    page.locator("#remove").press("Enter")
    expect(page.locator("#text")).to_be_focused()
    page.get_by_role("button", name="Undo removing nmf").click()
    expect(page.locator("#text")).to_have_value(BAD)


def test_reading_options_do_not_carry_over_to_next_file(page):
    open_files(page, table="x,y\nriver,game\nlake,team\nwater,coach")
    expect(page.locator("#text")).not_to_be_empty()
    reveal_option(page, "topics_format").select_option("columns")
    reveal_option(page, "topn").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#scores .topic bdi")).to_have_text(["river", "lake", "game", "team"])
    open_files(page, lines="cake sugar cream")
    expect(page.locator("#scores .topic bdi")).to_have_text(["cake", "sugar", "cream"])
    page.get_by_role("button", name="table.txt", exact=True).click()
    expect(page.locator("#scores .topic bdi")).to_have_text([*TOPICS[0], *TOPICS[3]])


def test_overwritten_file_loses_its_name_and_error_clears_status(page):
    open_files(page, good=GOOD)
    expect(page.locator("#status")).to_have_text("Scored 6 topics.")
    page.set_input_files("#file", {"name": "plot.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n"})
    expect(page.get_by_role("alert")).to_contain_text("plot.png is an image")
    expect(page.locator("#status")).to_be_empty()
    open_files(page, huge="a" * 4_000_001)
    expect(page.get_by_role("alert")).to_contain_text("huge.txt is larger than 4 MB")

    page.fill("#text", "new york, subway, city hall\nriver lake water")
    page.click("#score")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("^Model 1: line 1 .* commas between the words"))


def test_spellings_cover_phrases_and_every_topic(page):
    score_text(page, "\n".join([*["game, team, coach"] * 310, "lake watter, river, stream"]))
    page.select_option("#order", "worst")
    page.get_by_role("button", name="lake watter → lake water").click()
    expect(page.locator("#text")).to_have_value(re.compile("\nlake water, river, stream$"))


def test_replacement_with_top_words_does_not_duplicate_a_later_word(page):
    reveal_option(page, "topn").fill("3")
    score_text(page, "river lake vally water valley")
    page.get_by_role("button", name="vally → valley").click()
    expect(page.locator("#text")).to_have_value("river lake valley water vally")


def test_repeated_word_gets_no_verdict(page):
    score_text(page, "river river river river")
    expect(page.locator("#scores .badge")).to_have_text(["no verdict"])
    expect(page.locator("#scores mark[title=repeated]")).to_have_count(3)


@in_both_browsers
def test_sticky_header_does_not_cover_focused_row(page):
    score_text(page, "\n".join([GOOD] * 8))
    page.locator("#scores .topic").last.focus()
    is_below_header = """() => document.activeElement.getBoundingClientRect().top
        >= document.querySelector("#scores th").getBoundingClientRect().bottom"""
    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        page.wait_for_function(is_below_header, timeout=10_000)


def test_page_reproduces_java_0_1_0_scores(page):
    with run_server(CONFORMANCE / "lucene" / "exact") as java_server, page.context.new_page() as tab:
        tab.download_directory = page.download_directory
        tab.goto(java_server.url)
        tab.select_option("[name=compat]", "0.1.0")
        tab.get_by_role("checkbox", name="c_r").uncheck()
        tab.set_input_files("#file", CONFORMANCE / "topics.txt")
        wait_for_scores(tab)
        measures = tab.locator("#scores thead button").all_inner_texts()
        cells = tab.locator("#scores tbody .score").all_text_contents()
        rows = csv.DictReader(io.StringIO(capture_download(tab, lambda: tab.click("#csv"))))
    assert set(measures) == set(MEASURES[1:])
    expected = [float(row.get(f"{measure}@0.1.0", row[measure])) for row in JAVA_SCORES for measure in measures]
    assert [cell.rstrip("<?") for cell in cells] == list(map(format_decimal, expected))
    assert [float(row[measure]) for row in rows for measure in measures] == pytest.approx(expected, abs=1e-9)


# Returns the texts whose font is under 12 px, or that overflow their table cell or the viewport.
FIND_UNREADABLE_TEXT = """root => [...root.querySelectorAll("*")].filter((node) => {
    const hasText = [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim());
    if (!hasText || !node.checkVisibility() || node.closest(".visually-hidden")) return false;
    const cell = node.closest("td")?.getBoundingClientRect();
    const edge = node.closest(".scroller") ? Infinity : (cell?.right ?? innerWidth);
    return parseFloat(getComputedStyle(node).fontSize) < 12 || node.getBoundingClientRect().right > edge + 0.5;
}).map((node) => node.textContent)"""


@in_both_browsers
def test_layout_fits_320_px(page):
    page.set_viewport_size({"width": 320, "height": 568})
    page.select_option("[name=compat]", "0.1.5")
    score_text(page, f"{TOPIC}\n{TEXT} {'long' * 30}\nsolar bake coach flood oven unheard")
    expect(page.locator("#scores tbody .score").nth(6)).to_be_in_viewport(ratio=1)
    page.click("#add")
    open_files(page, **{"long" * 20: BAD})
    expect(page.locator("#means .score").first).to_be_in_viewport(ratio=1)
    page.locator("#means .topic").first.click()
    assert page.locator("body").evaluate(FIND_UNREADABLE_TEXT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    open_panel(page)
    assert page.locator("dialog").evaluate(FIND_UNREADABLE_TEXT) == []
    page.go_back(wait_until="commit")
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator("#scores")).to_be_visible()


def test_table_columns_fit_at_any_width(page):
    page.get_by_role("checkbox", name="c_v2").check()
    open_files(page, good=GOOD, bad=BAD)
    wait_for_scores(page)
    for width in (600, 910, 1131):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#scores tbody th").first.bounding_box()["width"] > 300


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_page_has_no_axe_violations(page, server, scheme, width):
    def find_violations():
        result = Axe().run(page).response["violations"]
        return [(rule["id"], node["html"], node["failureSummary"]) for rule in result for node in rule["nodes"]]

    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    open_files(page, a="river lake vally coach unheard\ngame team coach goal\nlake", b=TEXT)
    wait_for_scores(page)
    page.select_option("#order", "best")
    page.click("#options summary")
    page.click("#guide summary")
    page.click("#fields summary")
    expect(page.locator("#field-values dd")).to_have_count(2)
    group_by(page, "party")
    assert find_violations() == []
    open_panel(page, 1)
    assert find_violations() == []


def test_panel_shows_percentile_themes_and_duplicate(page, index):
    topics = ["river lake water game team coach", "river lake water stream", "cake coach", "valley unheard"]
    score_text(page, "\n".join(topics))
    definitions = page.locator("#diagnosis dd")
    for row, measure in [(0, "c_r"), (2, "npmi")]:
        expected = index.diagnose_topics(list(map(str.split, topics)), measure=measure, warn=False).topics[row]
        open_panel(page, row, measure)
        expect(definitions.first).to_contain_text(f"Its {measure} is higher than that of {expected.percentile:g}% of")
        expect(definitions.first).to_contain_text(f"median is {format_decimal(expected.random_median)}.")
        close_panel(page)
    open_panel(page, 0)
    expect(page.locator("#diagnosis li")).to_have_text(["river, lake, water", "game, team, coach"])
    expect(page.locator("#diagnosis dt")).to_have_text(["Percentile", "Two themes", "Duplicate of"])
    expect(definitions.last).to_have_text("Topic 1 shares 3 words. river, lake, water, stream")
    page.click("#diagnosis button")
    expect(page.locator("#panel-title")).to_contain_text("Topic 1")
    page.click("#next")
    expect(page.locator("#diagnosis dt")).to_have_text(["Percentile", "Nearest topic"])
    page.click("#next")
    expect(definitions.last).to_have_text("No other topic shares a word with this one.")


def test_panel_highlights_passages_of_filtered_documents(page, index):
    score_text(page, "river lake water")
    set_filter(page, "year=2003")
    open_panel(page)
    passages = index.filter_documents("year=2003").find_passages("river lake water", top=3)
    expect(page.locator("#passages figcaption b")).to_have_text([passage.id for passage in passages])
    highlights = [passage.text[start:stop] for passage in passages for start, stop in passage.highlights]
    expect(page.locator("#passages mark")).to_have_text(highlights)


def test_corpus_text_ids_and_metadata_are_escaped(page):
    score_text(page, "zebra okapi")
    page.click("#fields summary")
    expect(page.locator("#field-values")).to_contain_text(MARKUP)
    page.select_option("[name=group_by]", "party")
    expect(page.locator("#groups .notes")).to_contain_text(MARKUP)
    page.check("[name=whole_groups]")
    expect(page.locator("#groups thead")).to_contain_text(MARKUP)
    set_filter(page, f"party={MARKUP}")
    expect(page.locator("#provenance")).to_contain_text(MARKUP)
    open_panel(page)
    expect(page.locator("#passages blockquote")).to_have_text(f"🦓🦓 Zebra {MARKUP} &amp; okapi.")
    expect(page.locator("#passages mark")).to_have_text(["Zebra", "okapi"])
    expect(page.locator("#passages figcaption")).to_have_text(f"{MARKUP} · party: {MARKUP} · 2 of 2 words")
    expect(page.locator("img")).to_have_count(0)


def test_filter_applies_to_scores_and_download_and_survives_undo_and_link(page, index, server):
    expected = index.filter_documents(["year>=2002", "party=Red"]).score(TOPICS, MEASURES, warn=False)
    cells = page.locator("#scores tbody .score")
    score_text(page, TEXT)
    page.click("#scores .suggestion")
    expect(page.locator("#undo")).to_have_text("Undo rivers → river")
    set_filter(page, "year>=2002\n\nparty=Red\n")
    page.click("#undo")
    expect(cells).to_have_text(format_cells(expected))
    document_count = expected.provenance.identity.document_count
    expect(page.locator("#provenance")).to_contain_text(f"{document_count} of 1,203 documents, where year>=2002 and")
    expect(page.locator("#notes")).to_contain_text(f"only {expected.provenance.identity.token_count:,} tokens")
    rows = csv.DictReader(io.StringIO(capture_download(page, lambda: page.click("#csv"))))
    assert {row["where"] for row in rows} == {"year>=2002 and party=Red"}
    page.click("#copy-link")
    link = page.input_value("#link-status input")
    set_filter(page, "")
    expect(cells).to_have_text(format_cells(index.score(TOPICS, MEASURES, warn=False)))
    with page.context.new_page() as other_page:
        other_page.goto(link)
        expect(other_page.locator("#scores tbody .score")).to_have_text(format_cells(expected))


def test_invalid_filter_is_reported_and_marks_scores_as_stale(page):
    score_text(page, TEXT)
    page.fill("[name=where]", "party=Rde")
    page.click("#score")
    expect(page.locator("#error")).to_contain_text("Did you mean 'Red'?")
    expect(page.locator("#stale")).to_be_visible()


def test_group_table_follows_settings_and_survives_reload(page, index):
    topics = [TOPICS[0], TOPICS[3]]
    score_text(page, "\n".join(map(" ".join, topics)))
    group_by(page, "party")
    expect_group_cells(page, index.score_by_group(topics, "party", "c_r", warn=False))
    page.select_option("#group-measure", "npmi")
    page.select_option("[name=group_by]", "year")
    page.fill("[name=bin_width]", "2")
    set_filter(page, "party=Red")
    expected = index.filter_documents("party=Red").score_by_group(topics, "year", "npmi", bin_width=2, warn=False)
    expect_group_cells(page, expected)
    page.reload()
    expect_group_cells(page, expected)
    rows = csv.DictReader(io.StringIO(capture_download(page, lambda: page.click("#groups-csv"))))
    assert [float(row["npmi"]) for row in rows] == expected["npmi"].ravel().tolist()
    page.select_option("[name=group_by]", "")
    expect(page.locator("#groups")).to_be_hidden()


def test_page_behind_proxy_withholds_documents_and_rejects_linked_filter(page, index):
    score_text(page, TEXT)
    set_filter(page, "party=Red")
    page.click("#copy-link")
    fragment = page.input_value("#link-status input").partition("#")[2]
    with run_server(index.path, "--allow-host", "proxy.example") as server, page.context.new_page() as other_page:
        other_page.goto(f"{server.url}#{fragment}")
        expect(other_page.locator("#error")).to_contain_text("does not publish the documents' metadata")
        expect(other_page.locator("[name=group_by] option")).to_have_text(["no groups"])
        set_filter(other_page, "")
        open_panel(other_page)
        expect(other_page.locator("#passages")).to_have_text("This server does not publish the documents' text.")
        expect(other_page.locator("#diagnosis")).to_contain_text("random topics")
