// The grammar's text: its findings, saving it, and keeping it while it is unsaved.

import { $, announce, ask, element, latest, soft } from "./common.js";
import * as cm from "./vendor/codemirror.js";

const POLL_MS = 1500;
const rules = cm.simpleMode({
  start: [
    { regex: /#\s*(?:JSGF|ABNF).*/i, token: "meta", sol: true },
    { regex: /\/\/.*/, token: "comment" },
    { regex: /\/\*/, token: "comment", next: "comment" },
    { regex: /\{(?:\\.|[^}])*\}?|"(?:\\.|[^"])*"/, token: "string" },
    { regex: /(?:public|private|grammar|import|root|language|mode|tag-format)\b(?=\s+[<$]|.*;\s*$)/, token: "keyword", sol: true },
    { regex: /<[^<>\s]+>|\$[^\s=|;()[\]{}<]+/, token: "typeName" },
    { regex: /\/[\d.]+\//, token: "number" },
    { regex: /[=|*+;()[\]]/, token: "operator" },
    { regex: /[^\s=|*+;()[\]{}<"/$]+/, token: null },
  ],
  comment: [{ regex: /.*?\*\//, token: "comment", next: "start" }, { regex: /.+/, token: "comment" }],
});
const MODES = { gram: rules, abnf: rules, xml: cm.xml, yaml: cm.yaml };

let file, view;

export const draft = () => ({ text: view.state.doc.toString(), rules: $("rule").value ? [$("rule").value] : [] });
const isEdited = () => draft().text !== file.text;
const storageKey = () => `workbench ${file.path}`;

function warn(text) {
  Object.assign($("file-message"), { textContent: text, hidden: !text });
}

function showState() {
  $("state").textContent = isEdited() ? "Unsaved changes" : file.version ? "Saved" : "New file, not saved yet";
  document.title = `${isEdited() ? "• " : ""}${file.name} – workbench`;
}

function remember() {
  showState();
  try {
    if (isEdited()) localStorage.setItem(storageKey(), JSON.stringify({ text: draft().text, version: file.version }));
    else localStorage.removeItem(storageKey());
  } catch {
    warn("This browser cannot keep the unsaved text, so save before you reload.");
  }
}

function showFinding({ severity, message, path, line }) {
  const place = [path, line && `line ${line}`].filter(Boolean).join(", ");
  const onclick = () => {
    if (!path && line) view.dispatch({ selection: { anchor: lineAt(line).from }, scrollIntoView: true });
    view.focus();
  };
  const kind = element("b", { className: severity === "error" ? "bad" : "doubt" }, severity);
  return element("li", {}, element("button", { className: "plain", onclick }, kind, message, place && soft(` (${place})`)));
}

const lineAt = (number) => view.state.doc.line(Math.min(number, view.state.doc.lines));

const check = latest(async () => {
  const { text } = draft();
  const checked = await ask("check", { text }).catch((error) => ({ findings: [{ severity: "error", message: error.message }] }));
  if (text !== draft().text) return;
  const { findings } = checked;
  const marks = findings.filter((each) => each.line && !each.path).map(({ line, severity, message }) => {
    const { from, to } = lineAt(line);
    return { from, to, severity, message };
  });
  view.dispatch(cm.setDiagnostics(view.state, marks));
  $("finding-count").textContent = findings.length || "";
  const nothing = element("li", { className: "soft" }, "None. The grammar has no errors, guessed words or double meanings.");
  $("findings").replaceChildren(...(findings.length ? findings.map(showFinding) : [nothing]));
  if (checked.rules) {
    const chosen = $("rule").value;
    $("rule").replaceChildren($("rule").options[0], ...checked.rules.map((name) => new Option(`<${name}>`, name)));
    $("rule").value = checked.rules.includes(chosen) ? chosen : "";
  }
  announce("changed");
});

async function load() {
  const wasEdited = isEdited();
  file = await ask("file");
  view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: file.text } });
  $("conflict").hidden = true;
  warn(wasEdited ? "This is the file from disk. Undo in the editor brings your text back." : "");
  remember();
}

// Saving and watching take turns, so that our own save never looks like someone else's.
let turn = Promise.resolve();
const inTurn = (work) => (turn = turn.then(work));

const save = () => inTurn(async () => {
  const { text } = draft();
  try {
    Object.assign(file, await ask("save", { text, version: file.version }), { text });
    warn("");
    remember();
  } catch (error) {
    if (error.code === "changed") $("conflict").hidden = false;
    warn(error.message);
  }
});

const watch = () => inTurn(async () => {
  try {
    const { version } = await ask("version");
    if (!version) file.version = ""; // it is gone, so saving overwrites nothing
    if (version !== file.version && !isEdited()) await load();
    else $("conflict").hidden = version === file.version;
    showState();
  } catch {
    // The banner says that the workbench has stopped.
  }
  setTimeout(watch, POLL_MS);
});

function download() {
  const href = URL.createObjectURL(new Blob([draft().text]));
  element("a", { href, download: file.name }).click();
}

export async function startEditor() {
  file = await ask("file");
  const kept = JSON.parse(localStorage.getItem(storageKey()));
  if (kept && kept.text !== file.text) file.version = kept.version;
  $("name").textContent = file.name;
  $("name").title = file.path;
  const mode = file.text.startsWith("<?xml") ? cm.xml : MODES[file.notation];
  view = new cm.EditorView({
    doc: kept?.text ?? file.text,
    parent: $("editor"),
    extensions: [
      cm.lintGutter(),
      cm.lineNumbers(),
      cm.history(),
      cm.highlightActiveLine(),
      cm.bracketMatching(),
      cm.syntaxHighlighting(cm.classHighlighter),
      mode ? cm.StreamLanguage.define(mode) : [],
      cm.keymap.of([...cm.defaultKeymap, ...cm.historyKeymap, ...cm.searchKeymap]),
      cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({ "aria-label": "Grammar text" }),
      cm.EditorView.updateListener.of((update) => update.docChanged && (remember(), check())),
    ],
  });
  $("save").onclick = save;
  $("reload").onclick = () => inTurn(() => load().catch((error) => warn(error.message)));
  for (const button of document.querySelectorAll(".download")) button.onclick = download;
  addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && event.key === "s") event.preventDefault(), save();
  });
  check();
  watch();
}

export { check };
