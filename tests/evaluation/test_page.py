import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from recognizer.audio import read_audio
from recognizer.evaluation import evaluate
from recognizer.evaluation.page import render_page

MARKUP = "<img src=x onerror=alert(1)></article><script>alert(2)</script>"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-sync --disable-component-update --allow-file-access-from-files
--virtual-time-budget=20000 --dump-dom"""

# The report allows no script, so a page around it looks inside.
INSPECTOR = """<iframe src="report.html"></iframe><pre></pre><script>
onload = async () => {
  const page = frames[0].document, players = [...page.querySelectorAll("audio")];
  const loaded = p => p.readyState || new Promise(done => p.onloadedmetadata = p.onerror = done);
  await Promise.all(players.map(loaded));
  document.querySelector("pre").textContent = JSON.stringify({
    durations: Object.fromEntries(players.map(p => [p.previousElementSibling.textContent, p.duration])),
    foreign: page.querySelectorAll("script, img, link, [href], [src]:not([src^='data:'])").length,
    curves: page.querySelectorAll("polyline").length,
    alternatives: page.querySelectorAll("details li").length,
    text: page.body.innerText,
  });
};
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_report_in_a_browser(an4, speech, noises, tmp_path):
    marked = replace(speech[0], id=MARKUP, text=MARKUP, speaker=MARKUP)
    lost = replace(speech[1], audio=tmp_path / MARKUP)
    report = evaluate(an4, [marked, lost, *speech[2:8], *noises[:3]], normalize=False)
    (tmp_path / "report.html").write_text(render_page(MARKUP, {"model": MARKUP}, [(report, None)]))
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    flags = FLAGS.split() + ["--host-resolver-rules=MAP * ~NOTFOUND"] + ["--no-sandbox"] * (os.geteuid() == 0)
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={tmp_path}/profile",
        (tmp_path / "inspector.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
    assert (seen["foreign"], seen["curves"]) == (0, 2)  # false accepts, and wrong matches
    assert seen["durations"][MARKUP] == pytest.approx(len(read_audio(marked.audio)) / 16000, abs=0.01)
    assert seen["alternatives"] > len(seen["durations"])
    for text in (
        f"Evaluation of {MARKUP}",
        f"{100 * report.wer:.2f}%",
        "Commonest confusions",
        "No such file",
    ):
        assert text in seen["text"]
