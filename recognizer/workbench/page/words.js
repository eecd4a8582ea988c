// How a word is expected to sound, and mending that by phones or by voice.

import { $, ask, badge, element, reporting, tell } from "./common.js";
import { check, draft } from "./editor.js";
import { record } from "./microphone.js";

let word;

async function show(typed) {
  const found = await ask("pronounce", { ...draft(), word: typed });
  word = found.word;
  const marks = [found.guessed && badge("guessed", "doubt"), found.takes > 0 && badge(`${found.takes} by voice`, "good")];
  $("pronunciations").replaceChildren(element("div", { className: "card" },
    element("div", { className: "row" }, element("h2", { className: "verdict" }, word), marks),
    element("ul", {}, found.phones.map((phones) => element("li", {}, element("code", {}, phones)))),
    found.error && element("p", { className: "bad" }, found.error)));
  $("phones").value = found.phones[0] ?? "";
  $("mending").hidden = false;
}

async function mended(message) {
  await show(word);
  tell("words-message", message, "good");
  check();
}

export function startWords() {
  $("looking").onsubmit = reporting("words-message", () => show($("word").value));
  $("adding").onsubmit = reporting("words-message", async () => {
    const { file } = await ask("lexicon", { ...draft(), word, phones: $("phones").value });
    await mended(`Added to ${file}. Other commands need --lexicon ${file}.`);
  });
  $("record").onclick = reporting("words-message", async () => {
    const take = await record({ word }, $("record"), () => tell("words-message", `Say “${word}” …`));
    const { file, warnings } = await ask("enrol", { word }, { file: take });
    await mended([`Saved in ${file}. Other commands need --model ${file}.`, ...warnings].join(" "));
  });
}
