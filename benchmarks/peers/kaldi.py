"""Kaldi's monophone system, driven through its binaries (conda-forge's package has no recipe scripts).

The schedule is the usual one for monophones: 40 rounds, growing to 1,000 Gaussians.
"""

import math
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from recognizer.support.files import read_text

_ROUNDS, _GROWING_ROUNDS, _GAUSSIANS = 40, 30, 1000
_REALIGNED = {*range(1, 11), 12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38}
_PAUSE_COST = math.log(2)

# Means are taken per speaker, as in Kaldi's recipes. The other systems are not told who speaks.
_FEATURES = """compute-mfcc-feats --use-energy=false --dither={dither} scp:audio.scp ark:mfcc.ark
compute-cmvn-stats --spk2utt=ark:spk2utt ark:mfcc.ark ark:cmvn.ark
apply-cmvn --utt2spk=ark:utt2spk ark:cmvn.ark ark:mfcc.ark ark:- | add-deltas ark:- ark:features.ark"""

Lexicon = list[tuple[str, tuple[str, ...]]]


class Kaldi:
    """A model in `folder`. `speakers` is by file. The binaries come from `binaries` or the PATH."""

    def __init__(self, folder: Path, speakers: Mapping[Path, str], binaries: Path | None = None) -> None:
        self._folder, self._speakers = folder, speakers
        self._path = os.pathsep.join([*([str(binaries.absolute())] if binaries else []), os.environ["PATH"]])
        if not shutil.which("gmm-decode-faster", path=self._path):
            raise SystemExit("Kaldi's binaries are not on the PATH; give their folder with --kaldi")
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def trained(self) -> bool:
        return (self._folder / "final.mdl").exists()

    def train(self, transcripts: Mapping[Path, str], dictionary: Path) -> None:
        """`transcripts` gives the words of each WAV file."""
        entries = re.findall(r"^(\S+?)(?:\(\d+\))?[ \t]+(.+)$", read_text(dictionary), re.MULTILINE)
        self._write_language([(word, tuple(sound.split())) for word, sound in entries])
        numbers = {word: number for number, word in enumerate(self._words())}
        self._list_audio(list(transcripts))
        self._write(
            "text.ark",
            [
                f"{index:06} {' '.join(str(numbers[word]) for word in text.split())}"
                for index, text in enumerate(transcripts.values())
            ],
        )
        self._run(_FEATURES.format(dither=0))
        self._run("""gmm-init-mono --train-feats=ark:features.ark topology 39 model tree
            compile-train-graphs tree model L.fst ark:text.ark ark:graphs.ark
            align-equal-compiled ark:graphs.ark ark:features.ark ark:alignments.ark""")
        first = int(self._run("gmm-info model").split()[-1])
        for round in range(_ROUNDS):
            if round in _REALIGNED:
                self._run(
                    "gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40 "
                    "model ark:graphs.ark ark:features.ark ark:alignments.ark"
                )
            gaussians = first + (_GAUSSIANS - first) * min(round, _GROWING_ROUNDS) // _GROWING_ROUNDS
            self._run(f"""gmm-acc-stats-ali model ark:features.ark ark:alignments.ark statistics
                gmm-est --mix-up={gaussians} --power=0.25 model statistics model""")
        (self._folder / "model").rename(self._folder / "final.mdl")

    def compile(self, lm: Path) -> None:
        shutil.copy(lm, self._folder / "lm.arpa")
        self._run("""arpa2fst '--disambig-symbol=#0' --read-symbol-table=words.txt lm.arpa G.fst
            compile-graph --self-loop-scale=0.1 --read-disambig-syms=markers.txt \
                tree final.mdl L_marked.fst G.fst HCLG.fst""")

    def decode(self, files: Sequence[Path], beam: float = 7, dither: float = 0) -> list[str]:
        """WAV files to texts. Kaldi's own default dithers, which only costs time here."""
        self._list_audio(files)
        self._run(_FEATURES.format(dither=dither))
        output = self._run(f"gmm-decode-faster --beam={beam} final.mdl HCLG.fst ark:features.ark ark,t:-")
        words, texts = self._words(), [""] * len(files)
        for index, *numbers in map(str.split, output.splitlines()):
            texts[int(index)] = " ".join(words[int(number)] for number in numbers)
        return texts

    def _write_language(self, lexicon: Lexicon) -> None:
        phones = ["<eps>", "SIL", *sorted({phone for _, sound in lexicon for phone in sound} - {"SIL"})]
        words = ["<eps>", *sorted({word for word, _ in lexicon}), "#0", "<s>", "</s>"]
        marked, markers = _marked(lexicon)
        self._write("words.txt", [f"{word} {number}" for number, word in enumerate(words)])
        self._write("phones.txt", [f"{phone} {number}" for number, phone in enumerate(phones + markers)])
        self._write("markers.txt", [str(len(phones) + number) for number in range(len(markers))])
        self._write("topology", _topology(len(phones)))
        self._write("L.txt", _lexicon_arcs(lexicon, "<eps>"))
        self._write("L_marked.txt", [*_lexicon_arcs(marked, markers[-1]), "1 1 #0 #0"])
        for name in ("L", "L_marked"):
            self._run(
                f"fstcompile --isymbols=phones.txt --osymbols=words.txt {name}.txt"
                f" | fstarcsort --sort_type=olabel > {name}.fst"
            )

    def _words(self) -> list[str]:
        return read_text(self._folder / "words.txt").split()[::2]

    def _list_audio(self, files: Sequence[Path]) -> None:
        self._write("audio.scp", [f"{index:06} {file.absolute()}" for index, file in enumerate(files)])
        spoken: dict[str, list[str]] = {}
        for index, file in enumerate(files):
            spoken.setdefault(self._speakers[file], []).append(f"{index:06}")
        self._write("spk2utt", [" ".join([speaker, *keys]) for speaker, keys in spoken.items()])
        self._write("utt2spk", [f"{key} {speaker}" for speaker, keys in spoken.items() for key in keys])

    def _write(self, name: str, lines: Sequence[str]) -> None:
        (self._folder / name).write_text("\n".join(lines) + "\n")

    def _run(self, script: str) -> str:
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self._folder,
            env=os.environ | {"PATH": self._path},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"Kaldi failed:\n{done.stderr[-2000:]}")
        return done.stdout


def _marked(lexicon: Lexicon) -> tuple[Lexicon, list[str]]:
    """End each pronunciation with a marker that tells homophones apart. The last marker is for pauses."""
    seen: Counter[tuple[str, ...]] = Counter()
    marked = []
    for word, sound in lexicon:
        seen[sound] += 1
        marked.append((word, (*sound, f"#{seen[sound]}")))
    return marked, [f"#{number}" for number in range(max(seen.values()) + 2)]


def _lexicon_arcs(lexicon: Lexicon, pause_marker: str) -> list[str]:
    """Words leave state 1 and return to it, through a pause (states 2 and 3) half of the time."""
    lines = [f"0 {target} <eps> <eps> {_PAUSE_COST}" for target in (1, 2)]
    lines += ["2 3 SIL <eps>", f"3 1 {pause_marker} <eps>", "1"]
    free = 4
    for word, sound in lexicon:
        state, label = 1, word
        for phone in sound[:-1]:
            lines.append(f"{state} {free} {phone} {label}")
            state, label, free = free, "<eps>", free + 1
        lines += [f"{state} {target} {sound[-1]} {label} {_PAUSE_COST}" for target in (1, 2)]
    return lines


def _topology(phone_count: int) -> list[str]:
    """Three states from left to right for speech; five for silence, with the middle ones in any order."""
    speech = [{state: 0.75, state + 1: 0.25} for state in range(3)]
    silence = [dict.fromkeys(range(4), 0.25), *[dict.fromkeys(range(1, 5), 0.25)] * 3, {4: 0.75, 5: 0.25}]
    lines = ["<Topology>"]
    for phones, states in ((range(2, phone_count), speech), ([1], silence)):
        lines.append(f"<TopologyEntry> <ForPhones> {' '.join(map(str, phones))} </ForPhones>")
        for state, moves in enumerate(states):
            arcs = " ".join(f"<Transition> {target} {chance}" for target, chance in moves.items())
            lines.append(f"<State> {state} <PdfClass> {state} {arcs} </State>")
        lines.append(f"<State> {len(states)} </State> </TopologyEntry>")
    return [*lines, "</Topology>"]
