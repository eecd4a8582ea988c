// The active rule as a diagram, and sentences drawn from it.

import { $, announce, ask, element, events, latest, reporting } from "./common.js";
import { draft } from "./editor.js";
import { trySentence } from "./try.js";

const show = latest(reporting("rules-message", async () => {
  if ($("rules").hidden) return;
  const { svg, rule } = await ask("diagram", draft());
  const picture = element("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: `The rule ${rule}` });
  $("diagram").replaceChildren(element("h2", {}, `<${rule}>`), picture);
  const { sentences } = await ask("sample", draft());
  $("samples").replaceChildren(...sentences.map((sentence) => {
    const onclick = () => (announce("open", "try"), trySentence(sentence));
    return element("li", {}, element("button", { className: "plain", onclick, title: "Try it" }, sentence || "(nothing)"));
  }));
}));

export function startRules() {
  $("draw").onclick = show;
  for (const name of ["changed", "opened"]) events.addEventListener(name, show);
}
