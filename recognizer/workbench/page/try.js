// A typed sentence or a recording, what the grammar makes of it, and keeping it as a test.

import { $, announce, ask, badge, element, events, latest, reporting, slotLines, soft, tell } from "./common.js";
import { draft } from "./editor.js";
import { record } from "./microphone.js";
import { tone, waveform } from "./waveform.js";

const REASONS = {
  no_input: "Nobody spoke.",
  incomplete: "The start of a sentence fits, and then the speaker stopped.",
  unsure: "It may be in the grammar, but it is too close to call.",
  outside_grammar: "It does not sound like a sentence of the grammar.",
};

let recording = null; // as the server heard it; null while a sentence is typed
let isNew = false; // whether the form for keeping it is still to be filled

const field = (name, ...value) => [element("dt", {}, name), element("dd", {}, ...value)];

function meaning({ intent, slots, value }, confidences = {}, doubtful = []) {
  const rows = Object.entries(slots).flatMap(([name, text]) => {
    const chance = confidences[name];
    const mark = chance !== undefined && element("span", { className: tone(chance) }, ` ${chance.toFixed(2)}`);
    return field(name, element("b", {}, text), mark, doubtful.includes(name) && soft(" doubtful: ask for it again"));
  });
  return [...field("intent", intent ?? "none"), ...rows, ...(value === null ? [] : field("value", element("code", {}, JSON.stringify(value))))];
}

const verdict = (isMatch, text, ...more) => element("div", { className: "row" },
  badge(isMatch ? "match" : "no match", isMatch ? "good" : "bad"), element("p", { className: "verdict grow", dir: "auto" }, text), more);

function offer(text, { intent, slots }) {
  $("keeping").hidden = false;
  if (!isNew) return;
  isNew = false;
  $("kept-text").value = text;
  label({ intent, slots });
  tell("keep-message", "");
}

function label({ intent, slots }) {
  $("kept-intent").value = intent ?? "";
  $("kept-slots").value = slotLines(slots).join("\n");
  $("kept-outside").checked = $("kept-intent").disabled = $("kept-slots").disabled = false;
}

async function showTyped() {
  const sentence = $("sentence").value.trim();
  if (!sentence) return $("result").replaceChildren(nothingYet), ($("keeping").hidden = true);
  const parse = await ask("parse", { ...draft(), sentence }), isMatch = parse.status === "match";
  const details = isMatch ? element("dl", { className: "fields" }, meaning(parse)) : element("p", {}, `It leaves the grammar: ${parse.why}.`);
  $("result").replaceChildren(element("div", { className: "card" }, verdict(isMatch, parse.text || sentence), details));
  isNew ||= $("kept-text").value !== sentence;
  offer(sentence, parse);
}

async function showRecording() {
  const sent = recording, result = await ask("decode", draft(), { file: sent }).catch((error) => {
    if (isNew && recording === sent) recording = null;
    throw error;
  });
  if (recording !== sent) return;
  recording = new Blob([Uint8Array.from(atob(result.audio), (letter) => letter.charCodeAt(0))]);
  const isMatch = result.status === "match", best = result.nbest[0];
  const [wave, play] = await waveform(recording, result.words);
  const rows = [
    ...(isMatch ? [] : field("reason", element("code", {}, result.reason))),
    ...(result.heard ? field("heard", element("b", {}, result.heard)) : []),
    ...(best && !isMatch ? field("closest", best.text) : []),
    ...field("score", result.match_score.toFixed(2), soft(` against a threshold of ${result.threshold}`)),
    ...(best ? meaning(best, result.slot_confidences, result.doubtful) : []),
  ];
  const listed = result.nbest.map((each) => element("li", {}, element("bdi", {}, each.text), soft(` ${each.confidence.toFixed(2)} ${slotLines(each.slots).join(", ")}`)));
  $("result").replaceChildren(element("div", { className: "card" },
    verdict(isMatch, isMatch ? result.text : REASONS[result.reason], play), wave, element("dl", { className: "fields" }, rows),
    listed.length > 0 && element("details", {}, element("summary", {}, `The ${listed.length} best`), element("ol", {}, listed))));
  offer(result.text || result.heard || best?.text || "", isMatch ? result : { slots: {} });
}

const nothingYet = $("result").firstElementChild;
const show = latest(reporting("try-message", async () => {
  try {
    await (recording ? showRecording() : showTyped());
  } catch (error) {
    if (!recording) $("result").replaceChildren();
    throw error;
  }
}));

export function trySentence(sentence) {
  Object.assign($("sentence"), { value: sentence }).focus();
  recording = null;
  isNew = true;
  show();
}

function tryRecording(file) {
  [recording, isNew, $("sentence").value, $("keeping").hidden] = [file, true, "", true];
  announce("open", "try");
  show();
}

function typedSlots() {
  return Object.fromEntries($("kept-slots").value.split("\n").filter((line) => line.trim()).map((line) => {
    const [, name, value] = line.match(/^\s*([^=]+?)\s*=\s*(.*?)\s*$/) ?? [];
    if (!name) throw new Error(`Write each slot as name = value, not as “${line}”.`);
    return [name, value];
  }));
}

export function startTry() {
  $("sentence").oninput = () => trySentence($("sentence").value);
  $("typing").onsubmit = (event) => (event.preventDefault(), show());
  $("speak").onclick = reporting("try-message", async () =>
    tryRecording(await record(draft(), $("speak"), (text) => tell("try-message", text))));
  $("choose").onclick = () => $("recording").click();
  $("recording").onchange = ({ target }) => (target.files[0] && tryRecording(target.files[0]), (target.value = ""));
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation(); // the editor would insert the file
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop") tryRecording(event.dataTransfer.files[0]);
    }, true);
  }
  $("kept-text").oninput = latest(async () => {
    const parse = await ask("parse", { ...draft(), sentence: $("kept-text").value }).catch(() => null);
    if (parse?.status === "match") label(parse);
  });
  $("kept-outside").onchange = ({ target }) => ($("kept-intent").disabled = $("kept-slots").disabled = target.checked);
  $("keeping").onsubmit = reporting("keep-message", async () => {
    const labels = { sentence: $("kept-text").value, intent: $("kept-intent").value.trim() || null, slots: typedSlots() };
    await ask("keep", { ...labels, rules: draft().rules, is_outside: $("kept-outside").checked }, { file: recording, asForm: true });
    tell("keep-message", "Kept. It is under Tests.", "good");
    announce("kept");
  });
  let timer; // a recording is heard again only when the typing pauses
  events.addEventListener("changed", () => (clearTimeout(timer), (timer = setTimeout(show, recording ? 600 : 0))));
}
