// The test set: running it, what an edit changed, and the threshold.

import { $, ask, badge, element, events, reporting, send, slotLines, soft } from "./common.js";
import { draft } from "./editor.js";

const TONES = { right: "good", wrong: "bad", refused: "doubt" };

let rows = [];
let run = null, earlier = null; // each has what it was run with, and the outcomes by their rows' keys

function verdict(row, outcome) {
  if (!outcome) return null;
  if (outcome.failed) return "wrong";
  if (outcome.score === null || outcome.score < $("threshold").valueAsNumber) return row.is_outside ? "right" : "refused";
  return outcome.is_right ? "right" : "wrong";
}

function judged(row) {
  const outcome = run?.outcomes.get(row.key), now = verdict(row, outcome), before = verdict(row, earlier?.outcomes.get(row.key));
  const change = now && before && (now === "right") !== (before === "right") && (now === "right" ? "mended" : "broken");
  return { row, outcome, now, change };
}

function showRow({ row, outcome, now, change }) {
  const expected = row.is_outside ? ["should be refused"] : [row.intent, ...slotLines(row.slots)];
  const score = row.is_recorded && outcome?.score !== null && outcome && `score ${outcome.score.toFixed(2)}`;
  const facts = [row.is_recorded ? "recorded" : "typed", ...expected, row.rules.length && `under ${row.rules.join(", ")}`, score];
  const onclick = reporting("tests-message", async () => {
    if (confirm(`Remove the test “${row.sentence}”?`)) await ask("remove", row), await list();
  });
  return element("li", {}, badge(now ?? "not run", TONES[now] ?? "soft"),
    element("div", { className: "grow" }, element("p", { dir: "auto" }, row.sentence || "(no words)"),
      element("p", {}, soft(facts.filter(Boolean).join(" · "))),
      now !== "right" && outcome ? outcome.notes.map((note) => element("p", { className: TONES[now] }, note)) : []),
    change && badge(change, change === "mended" ? "good" : "bad"),
    element("button", { className: "plain soft", onclick, ariaLabel: `Remove ${row.sentence}` }, "Remove"));
}

function show() {
  const all = rows.map(judged), count = (test) => all.filter(test).length;
  const rank = ({ change, now }) => (change ? 0 : now && now !== "right" ? 1 : 2);
  $("rows").replaceChildren(...all.toSorted((a, b) => rank(a) - rank(b)).map(showRow));
  for (const name in TONES) $(`count-${name}`).textContent = count(({ now }) => now === name);
  const [mended, broken] = ["mended", "broken"].map((name) => count(({ change }) => change === name));
  $("changes").textContent = earlier ? `The last edit mended ${mended} and broke ${broken}.` : "";
  $("threshold-value").value = $("threshold").valueAsNumber.toFixed(2);
  $("tally").hidden = !run;
}

async function list() {
  const listed = await ask("tests");
  rows = listed.rows;
  if (!run) $("threshold").value = listed.threshold;
  $("test-count").textContent = rows.length || "";
  $("command").textContent = listed.command;
  $("suite").hidden = !($("no-tests").hidden = rows.length > 0);
  show();
  return listed;
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done;) {
    const complete = (rest + piece.value).split("\n");
    rest = complete.pop();
    yield* complete;
  }
}

async function runAll() {
  const { text } = draft(), { setup } = await list(), outcomes = new Map();
  const keys = new Map(rows.map((row) => [row.line, row.key]));
  Object.assign($("progress"), { max: rows.length, value: 0 });
  for await (const line of lines(await send("run", { text }))) {
    const outcome = JSON.parse(line);
    if (outcome.error) throw new Error(outcome.error);
    outcomes.set(keys.get(outcome.line), outcome);
    $("progress").value += 1;
  }
  if (run && run.state !== setup + text) earlier = run;
  run = { state: setup + text, outcomes };
  show();
}

export function startTests() {
  const refresh = reporting("tests-message", list);
  $("run").onclick = reporting("tests-message", async () => {
    $("run").disabled = true;
    await runAll().finally(() => Object.assign($("run"), { disabled: false }).focus());
  });
  $("threshold").oninput = show;
  for (const name of ["kept", "opened"]) events.addEventListener(name, refresh);
  refresh();
}
