"""LibriSpeech dev under the training text's trigram, beside PocketSphinx: python -m benchmarks.dictation"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common import print_table, timed
from recipes.places import CORPORA
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording, read_corpus
from recognizer.evaluation import score
from recognizer.ngram import perplexity, train_ngram

Outcome = tuple[list[str], float, float]  # texts, CPU seconds to set up, CPU seconds to decode


def ours(model: str, lm: Path, recordings: list[Recording]) -> Outcome:
    from recognizer import Recognizer

    recognizer, setup = timed(lambda: Recognizer(lm=lm, model=model))
    recognizer.decode(recordings[0].audio)  # loads the kernels
    texts, seconds = timed(lambda: [recognizer.decode(recording.audio).text for recording in recordings])
    return texts, setup, seconds


def pocketsphinx(lm: Path, recordings: list[Recording]) -> Outcome:
    from benchmarks.peers.pocketsphinx import PocketSphinx

    decoder, setup = timed(lambda: PocketSphinx(lm=lm))
    texts, seconds = timed(lambda: [decoder.decode(recording.audio) for recording in recordings])
    return texts, setup, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--systems", nargs="+", default=["compact", "accurate", "pocketsphinx"])
    parser.add_argument("--every", type=int, default=1, help="decode only every Nth recording")
    options = parser.parse_args()
    training = read_corpus(options.corpora / "librispeech" / "train.jsonl")
    recordings = read_corpus(options.corpora / "librispeech" / "dev.jsonl")[:: options.every]
    references = [recording.text or "" for recording in recordings]
    duration = sum(len(read_audio(recording.audio)) for recording in recordings) / SAMPLE_RATE

    model = train_ngram([(recording.text or "").lower() for recording in training], 3)
    fit = perplexity(model, references)
    print(f"{len(recordings)} recordings, {duration:.0f} s, {fit.words:,} words; n-grams: {model.counts}")
    print(f"perplexity {fit.perplexity:.0f}, out of vocabulary {fit.unknown_rate:.2%}\n")

    def row(system: str, lm: Path) -> list[object]:
        texts, setup, seconds = (
            pocketsphinx(lm, recordings) if system == "pocketsphinx" else ours(system, lm, recordings)
        )
        wer = score(list(zip(references, texts, strict=True))).wer
        return [system, f"{wer:.1%}", texts.count(""), f"{duration / seconds:.1f}", f"{setup:.1f}"]

    with tempfile.TemporaryDirectory() as folder:
        model.write(lm := Path(folder, "trigram.lm"))
        header = ["system", "WER", "rejected or empty", "times faster than real time", "set-up, CPU s"]
        print_table(header, (row(system, lm) for system in options.systems))


if __name__ == "__main__":
    main()
