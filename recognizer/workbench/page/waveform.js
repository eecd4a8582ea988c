// A recording with its words on it. A click on a word plays it.

import { element } from "./common.js";

const PIXELS_A_SECOND = 130, HEIGHT = 144;
let context, playing;

export const tone = (chance) => (chance >= 0.9 ? "good" : chance >= 0.5 ? "doubt" : "bad");

function play(buffer, button, start = 0, end = buffer.duration) {
  context ??= new AudioContext();
  playing?.stop();
  playing = new AudioBufferSourceNode(context, { buffer });
  playing.connect(context.destination);
  playing.onended = () => button.classList.remove("playing");
  playing.start(0, start, end - start);
  button.classList.add("playing");
}

function draw(samples) {
  const canvas = element("canvas", { width: 1400, height: HEIGHT }), pen = canvas.getContext("2d");
  const step = samples.length / canvas.width, peak = (part) => part.reduce((most, each) => Math.max(most, Math.abs(each)), 1e-4);
  const scale = HEIGHT / peak(samples);
  pen.fillStyle = "#8892a0";
  for (let x = 0; x < canvas.width; x += 2) {
    const height = Math.max(scale * peak(samples.subarray(x * step, (x + 2) * step)), 1);
    pen.fillRect(x, (HEIGHT - height) / 2, 2, height);
  }
  return canvas;
}

/** Returns the picture, and a button that plays it all. */
export async function waveform(file, words) {
  const buffer = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(await file.arrayBuffer());
  const share = (seconds) => `${(100 * seconds) / buffer.duration}%`;
  const buttons = words.map(({ word, start, end, confidence }) => {
    const label = `${word}: confidence ${confidence.toFixed(2)}. Play it.`;
    const button = element("button", { className: tone(confidence), title: label, ariaLabel: label },
      element("bdi", {}, word), element("small", {}, Math.round(100 * confidence)));
    Object.assign(button.style, { left: share(start), width: share(end - start) });
    button.onclick = () => play(buffer, button, start, end);
    return button;
  });
  const wave = element("div", { className: "wave" }, draw(buffer.getChannelData(0)), buttons);
  wave.style.minWidth = `${Math.round(PIXELS_A_SECOND * buffer.duration)}px`;
  const whole = element("button", { onclick: () => play(buffer, whole) }, "Play");
  return [element("div", { className: "wave-scroll" }, wave), whole];
}
