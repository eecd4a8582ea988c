"""Whether Whisper's decoder transcribes as well from our unpadded 8-bit states as from its own padded ones.

The decoder, and the padded encoder, are those of `transformers`, from the [train] extra.
"""

import argparse
from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging
from transformers.modeling_outputs import BaseModelOutput

from benchmarks.common import print_table
from benchmarks.conditions import across_a_room
from benchmarks.systems import corpus
from recipes.networks.padding import FULL_FRAMES
from recipes.networks.store import read_front_end
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.evaluation import score
from recognizer.frontend.mel import MelAnalyser
from recognizer.frontend.registry import named_front_end
from recognizer.frontend.whisper.encoder import LEAD, Padding, load_encoder, log_mel
from recognizer.frontend.whisper.front_end import FRAME, SILENCE_AFTER, SILENCE_BEFORE
from recognizer.frontend.whisper.weights import whisper_named_in
from recognizer.support.archive import Arrays, section

States = Callable[[np.ndarray], torch.Tensor]


class Transcriber:
    def __init__(self, arrays: Arrays) -> None:
        whisper = whisper_named_in(arrays)
        self._model = WhisperForConditionalGeneration.from_pretrained(whisper.repository).eval()
        self._processor = WhisperProcessor.from_pretrained(whisper.repository)
        self._encoder, self._analyser = load_encoder(whisper), MelAnalyser(arrays["filter_bank"])
        self._padding = Padding(**section(arrays, "padding"))
        talk = [read_audio(each.audio)[:SAMPLE_RATE] for each in corpus("voices/train")[:8]]
        self._silence = torch.stack(list(map(self.padded, talk))).mean(0)

    def padded(self, samples: np.ndarray) -> torch.Tensor:
        mel = self._processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        return self._model.model.encoder(mel).last_hidden_state[0]

    def unpadded(self, samples: np.ndarray) -> torch.Tensor:
        power = self._analyser.power(np.pad(samples, (SILENCE_BEFORE * FRAME, SILENCE_AFTER * FRAME)), LEAD)
        [states] = self._encoder.states(log_mel(power), [self._encoder.layers], self._padding)
        norm = self._model.model.encoder.layer_norm
        return torch.from_numpy(states) * norm.weight + norm.bias

    def with_silence(self, samples: np.ndarray) -> torch.Tensor:
        """Followed by the mean states of padding, up to 30 s."""
        states = self.unpadded(samples)
        return torch.cat([states, self._silence[len(states) : FULL_FRAMES]])

    def error_rate(self, states: States, speech: Sequence[tuple[np.ndarray, str]], language: str) -> str:
        pairs, normalize = [], self._processor.tokenizer.basic_normalize
        for samples, text in speech:
            encoded = BaseModelOutput(last_hidden_state=states(samples)[None])
            tokens = self._model.generate(encoder_outputs=encoded, language=language, max_new_tokens=60)
            heard = self._processor.decode(tokens[0], skip_special_tokens=True)
            pairs.append((normalize(text), normalize(heard)))
        words = score(pairs).words
        return f"{100 * words.rate:.1f}% ({words.errors} of {words.length})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--front-end", help="a file of the recipe's; by default the bundled one")
    parser.add_argument("--count", type=int, default=60, help="recordings of each set")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    logging.set_verbosity_error()
    front_end = read_front_end(options.front_end) if options.front_end else named_front_end("whisper")
    transcriber = Transcriber(front_end.arrays)

    def speech(name: str, prefix: str = "") -> list[tuple[np.ndarray, str]]:
        found = [
            (read_audio(each.audio), each.text or "") for each in corpus(name) if each.id.startswith(prefix)
        ]
        short = [each for each in found if each[1] and len(each[0]) < 12 * SAMPLE_RATE]
        return short[:: -(-len(short) // options.count)]

    read = speech("librispeech/dev")
    sets = {
        "LibriSpeech dev": (read, "en"),
        "the same across a room": ([(across_a_room(samples, text), text) for samples, text in read], "en"),
        "Speech Commands": (speech("commands/dev"), "en"),
        "German": (speech("languages/dev", "de"), "de"),
    }
    ways = transcriber.padded, transcriber.unpadded, transcriber.with_silence
    print_table(
        ["WER", "padded to 30 s", "our states", "ours, then stored states of silence"],
        ([name, *(transcriber.error_rate(way, *each) for way in ways)] for name, each in sets.items()),
    )


if __name__ == "__main__":
    main()
