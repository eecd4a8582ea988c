// One turn of speech from the microphone. The service's socket says when it has ended.

import { ask } from "./common.js";

const MARGIN = 0.5; // seconds kept around the speech
const REFUSALS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in this site's settings, or open a recording.",
  NotFoundError: "No microphone was found. Connect one, or open a recording.",
};

function wav(samples, rate) {
  const sizes = (...numbers) => Uint32Array.from(numbers);
  const format = [sizes(16), Uint16Array.of(1, 1), sizes(rate, 2 * rate), Uint16Array.of(2, 16)];
  return new Blob(["RIFF", sizes(36 + samples.byteLength), "WAVEfmt ", ...format, "data", sizes(samples.byteLength), samples]);
}

function turn(socket, node, button, show) {
  return new Promise((resolve, reject) => {
    const config = { sample_rate: node.context.sampleRate, pause: 0.5, patience: 1.0, no_input: 10 };
    const waiting = [JSON.stringify({ config })];
    const send = (message) => (socket.readyState ? socket.send(message) : waiting.push(message));
    socket.onopen = () => waiting.forEach(send);
    socket.onclose = () => reject(new Error("The workbench has stopped, so this could not be heard."));
    socket.onmessage = ({ data }) => {
      const reply = JSON.parse(data);
      if (reply.status) resolve(reply);
      else if (reply.error) reject(new Error(reply.error));
      else show(reply.partial ? `${reply.partial} …` : "Listening …");
    };
    node.port.addEventListener("message", ({ data }) => send(data));
    button.onclick = () => send('{"eof": 1}');
  });
}

/** Gives a WAV file. Meanwhile `button` stops the recording, and `show` gets the words so far. */
export async function record(draft, button, show) {
  const { onclick, textContent } = button, context = new AudioContext(), blocks = [];
  let stream, socket;
  try {
    button.onclick = null;
    show("Getting ready …");
    await ask("listen", draft);
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
      throw new Error(REFUSALS[error.name] ?? `The microphone could not be opened: ${error.message}`);
    });
    await context.audioWorklet.addModule("capture.js");
    const node = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 });
    node.port.onmessage = ({ data }) => blocks.push(data);
    context.createMediaStreamSource(stream).connect(node);
    socket = new WebSocket(new URL("api/socket", location.href).href.replace(/^http/, "ws"));
    button.textContent = "Stop";
    button.classList.add("live");
    const { start, end, reason } = await turn(socket, node, button, show);
    if (reason === "no_input") throw new Error("Nothing was heard. Check which microphone the browser uses.");
    const samples = new Int16Array(await new Blob(blocks).arrayBuffer()), rate = context.sampleRate;
    return wav(samples.subarray(Math.max(start - MARGIN, 0) * rate, (end + MARGIN) * rate), rate);
  } finally {
    socket?.close();
    stream?.getTracks().forEach((track) => track.stop());
    context.close();
    Object.assign(button, { onclick, textContent }).classList.remove("live");
  }
}
