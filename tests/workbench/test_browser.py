"""The page's jobs, in Chromium with a recording for its microphone."""

import json
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from recognizer import load_model
from recognizer.support.files import bundled

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=document.title='ran'>"
GRAMMAR = """#JSGF V1.0;
grammar drinks;
public <order> = a (small | large) {size} <drink> {drink};
<drink> = mocha | latte;
""".replace("\n", "\r\n")


@pytest.fixture(scope="module")
def browser(say, tmp_path_factory):
    speech = tmp_path_factory.mktemp("microphone") / "speech.wav"
    soundfile.write(speech, say(1.0, "latte", 3.0), 16000)
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={speech}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextmanager
def workbench(grammar):
    command = [
        sys.executable,
        "-m",
        "recognizer",
        "workbench",
        grammar,
        *["--model", "compact", "--no-browser", "--port", "0"],
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    (grammar := tmp_path_factory.mktemp("project") / "drinks.gram").write_bytes(GRAMMAR.encode())
    with workbench(grammar) as (_, address):
        yield grammar, address


@contextmanager
def opened(browser, address, permissions=("microphone",)):
    """No script may fail on it, and nothing may be asked of another site."""
    with browser.new_context(permissions=permissions) as context:
        page, faults, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        expect(page.locator("#findings li").first).to_be_visible()
        yield page
        assert not faults and all(url.startswith((address, "data:", "blob:")) for url in requests)


@pytest.fixture
def grammar(running):
    running[0].write_bytes(GRAMMAR.encode())
    running[0].with_suffix(".tests.jsonl").unlink(missing_ok=True)
    return running[0]


@pytest.fixture
def page(browser, running, grammar):
    with opened(browser, running[1]) as page:
        yield page


def replace_last_line(page, text):
    page.get_by_label("Grammar text").click()
    for key in ("Control+End", "ArrowUp", "Shift+End"):
        page.keyboard.press(key)
    page.keyboard.insert_text(text)


def keep(page, is_outside=False):
    expect(page.locator("#keep-message")).to_be_hidden()
    page.locator("#kept-outside").set_checked(is_outside)
    page.locator("#keep").click()
    expect(page.locator("#keep-message")).to_contain_text("Kept")


def type_sentence(page, sentence):
    page.get_by_label("Sentence", exact=True).fill(sentence)
    expect(page.locator("#kept-text")).to_have_value(sentence)


def test_editing_shows_findings_survives_a_reload_and_saves_the_files_own_line_ends(page, grammar):
    replace_last_line(page, "<drink> = mocha | <tea>;")
    expect(page.locator("#findings")).to_contain_text(re.compile("error.*<tea>.*line 4"))
    expect(page.locator(".cm-lint-marker-error")).to_have_count(1)
    expect(page.locator(".tok-typeName").first).to_have_text("<order>")
    page.reload()
    expect(page.locator("#state")).to_have_text("Unsaved changes")
    assert grammar.read_bytes() == GRAMMAR.encode()
    page.keyboard.press("Control+s")
    expect(page.locator("#state")).to_have_text("Saved")
    assert grammar.read_bytes() == GRAMMAR.replace("latte", "<tea>").encode()


def test_a_change_on_disk_is_never_overwritten(page, grammar):
    replace_last_line(page, "<drink> = mine;")
    grammar.write_text(theirs := GRAMMAR.replace("latte", "theirs"), newline="")
    for _ in range(2):
        expect(page.locator("#state")).to_have_text("Unsaved changes")
        page.locator("#save").click()
        expect(page.locator("#file-message")).to_contain_text("nothing was saved")
        assert grammar.read_bytes() == theirs.encode()
        page.reload()
    page.locator("#reload").click()
    expect(page.locator("#editor")).to_contain_text("theirs")
    page.get_by_label("Grammar text").press("Control+z")
    expect(page.locator("#editor")).to_contain_text("mine")


def test_typing_samples_and_the_diagram(page):
    type_sentence(page, "a large mocha")
    expect(page.locator("#result")).to_contain_text(re.compile("order.*size.*large.*drink.*mocha"))
    type_sentence(page, "a large tea")
    expect(page.locator("#result")).to_contain_text(
        'after "a large" the grammar allows latte, mocha, not "tea"'
    )
    page.locator("#tab-try").press("ArrowRight")
    expect(page.locator("#diagram img")).not_to_have_js_property("naturalWidth", 0)
    page.locator("#samples button").first.click()
    expect(page.locator("#result .badge")).to_have_text("match")


def test_speaking_keeping_and_running(page, grammar, run_cli):
    page.locator("#speak").click()
    expect(page.locator(".verdict")).to_have_text("a large latte")
    expect(page.locator(".wave bdi")).to_have_text(["a", "large", "latte"])
    page.locator(".wave button").last.click()
    expect(page.locator(".wave button:last-child:is(.playing, :focus)")).to_have_count(1)
    keep(page)
    page.locator("#recording").set_input_files(bundled("data", "samples", "weather.flac"))
    expect(page.locator("#result")).to_contain_text("outside_grammar")
    page.locator("#kept-text").fill(MARKUP)
    keep(page, is_outside=True)
    type_sentence(page, "a small tea")
    keep(page)

    def counts_after(action):
        action()
        expect(page.locator("#run")).to_be_enabled()
        expect(page.locator("#tally")).to_be_visible()
        return [int(text) for text in page.locator(".tiles b").all_inner_texts()]

    page.locator("#tab-tests").click()
    assert counts_after(page.locator("#run").click) == [2, 0, 1]
    assert counts_after(lambda: page.locator("#threshold").fill("1")) == [1, 0, 2]
    page.locator("#threshold").fill("0.7")
    expect(page.locator("#rows")).to_contain_text(MARKUP)
    tests = grammar.with_suffix(".tests.jsonl")
    typed = run_cli("grammar", "test", grammar, tests)
    assert (typed.returncode, typed.stderr) == (1, "2 passed, 1 failed\n")
    report = json.loads(
        run_cli("evaluate", tests, "--grammar", grammar, "--model", "compact", "--format", "json").stdout
    )
    assert (report["recordings"], report["right_matches"], report["false_accepts"]) == (2, 1, 0)

    replace_last_line(page, "<drink> = mocha | tea;")
    page.locator("#run").click()
    expect(page.locator("#changes")).to_have_text("The last edit mended 1 and broke 1.")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Remove a small tea").click()
    expect(page.locator("#test-count")).to_have_text("2")
    assert "ran" not in page.title() and "tea" not in tests.read_text()


def test_mending_a_word(page, grammar):
    replace_last_line(page, "<drink> = zorblat;")
    expect(page.locator("#findings")).to_contain_text(re.compile("zorblat.*guessed|guessed.*zorblat"))
    page.locator("#tab-words").click()
    page.get_by_label("Word", exact=True).fill("zorblat")
    page.keyboard.press("Enter")
    expect(page.locator("#pronunciations .badge")).to_have_text("guessed")
    for phones, message in (("l qq t", "qq"), ("l aa t ey", "Added to drinks.dict")):
        page.get_by_label("Phones").fill(phones)
        page.keyboard.press("Enter")
        expect(page.locator("#words-message")).to_contain_text(message)
    assert grammar.with_suffix(".dict").read_text() == "zorblat l aa t ey\n"
    expect(page.locator("#findings")).to_contain_text("None.")
    page.locator("#record").click()
    expect(page.locator("#pronunciations .badge")).to_have_text("1 by voice")
    assert [word.text for word in load_model(grammar.with_suffix(".model")).enrolled] == ["zorblat"]


def test_without_the_secret_nothing_is_served(running):
    root = running[1].rsplit("/", 2)[0]
    for path in ("/", "/api/file", "/wrong/api/file", "/openapi.json"):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(root + path)


def test_a_new_file_and_what_can_go_wrong(browser, tmp_path):
    with workbench(tmp_path / "new.gram") as (server, address), opened(browser, address, ()) as page:
        expect(page.locator("#state")).to_contain_text("not saved yet")
        type_sentence(page, "open the door")
        expect(page.locator("#result .badge")).to_have_text("match")
        page.locator("#speak").click()
        expect(page.locator("#try-message")).to_contain_text("may not use the microphone")
        page.locator("#recording").set_input_files(
            {"name": "a.wav", "mimeType": "audio/wav", "buffer": b"text"}
        )
        expect(page.locator("#try-message")).to_contain_text("This recording cannot be used: not audio")
        server.terminate()
        assert server.wait(60) == 0
        expect(page.locator("#offline")).to_be_visible()
    assert not list(tmp_path.iterdir())
