// Runs in the browser's audio thread, and hands over 16-bit samples a tenth of a second at a time.

registerProcessor("capture", class extends AudioWorkletProcessor {
  block = [];

  process([[samples = []]]) {
    for (const sample of samples) this.block.push(Math.max(-32768, Math.min(32767, Math.round(sample * 32768))));
    if (this.block.length >= sampleRate / 10) this.port.postMessage(Int16Array.from(this.block.splice(0)));
    return true;
  }
});
