import { $, announce, events } from "./common.js";
import { startEditor } from "./editor.js";
import { startRules } from "./rules.js";
import { startTests } from "./tests.js";
import { startTry } from "./try.js";
import { startWords } from "./words.js";

const tabs = [...document.querySelectorAll('[role="tab"]')];

function open(chosen) {
  for (const tab of tabs) {
    Object.assign(tab, { ariaSelected: String(tab === chosen), tabIndex: tab === chosen ? 0 : -1 });
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  announce("opened");
}

for (const [at, tab] of tabs.entries()) {
  tab.onclick = () => open(tab);
  tab.onkeydown = ({ key }) => {
    const next = tabs.at((at + { ArrowLeft: -1, ArrowRight: 1 }[key]) % tabs.length);
    if (key === "ArrowLeft" || key === "ArrowRight") open(next), next.focus();
  };
}
events.addEventListener("open", ({ detail }) => open($(`tab-${detail}`)));
$("rule").onchange = () => announce("changed");
open(tabs[0]);

try {
  await startEditor();
  [startTry, startRules, startWords, startTests].forEach((start) => start());
} catch (error) {
  Object.assign($("file-message"), { textContent: error.message, hidden: false });
}
