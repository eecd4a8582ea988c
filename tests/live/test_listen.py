import io
import json
import subprocess
import sys
import types

import numpy as np
import pytest
import soundfile
import soxr

from recognizer import InputError
from recognizer.live import Stream
from recognizer.live.sources import open_microphone, read_pipe
from recognizer.support.files import bundled

GRAMMAR = bundled("grammars", "coffee.gram")


def test_a_result_comes_while_the_pipe_is_still_open(coffee, say, pcm):
    command = [
        sys.executable,
        "-m",
        "recognizer",
        "listen",
        "--grammar",
        GRAMMAR,
        "--format",
        "json",
        "--partial",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcm(say(1.0, "coffee", 1.0)))
        process.stdin.flush()
        lines = [json.loads(process.stdout.readline())]
        while lines[-1]["status"] == "partial":
            lines.append(json.loads(process.stdout.readline()))
        rest = process.communicate(pcm(say("latte")), timeout=120)[0]
    assert len(lines) > 1 and lines[-1]["slots"]["drink"] == "cappuccino" and lines[-1]["start"] > 1
    assert json.loads(rest.splitlines()[-1])["text"] == "a large latte" and process.returncode == 0


def test_text_output_at_another_rate(run_cli, say, pcm):
    data = pcm(soxr.resample(say("weather", 2.5, "latte"), 16000, 48000))
    done = run_cli("listen", "--grammar", GRAMMAR, "--rate", 48000, "-", input=data, text=False)
    assert done.stdout.decode().splitlines() == ["(no match)", "a large latte"]


def test_decode_segments_a_file(run_cli, say, tmp_path):
    soundfile.write(path := tmp_path / "two.flac", say("latte", 2.0, "latte"), 16000)
    done = run_cli("decode", "--grammar", GRAMMAR, "--segment", "--format", "json", path)
    first, second = map(json.loads, done.stdout.splitlines())
    assert first["text"] == second["text"] == "a large latte"
    assert second["start"] - first["start"] == pytest.approx(len(say("latte", 2.0)) / 16000, abs=0.1)


def test_a_file_name_points_to_decode(run_cli):
    done = run_cli("listen", "--grammar", GRAMMAR, "order.wav")
    assert done.returncode == 2 and "--segment" in done.stderr


def piped(data):
    return read_pipe(io.BufferedReader(io.BytesIO(data)))


def encoded(samples, format, subtype):
    soundfile.write(file := io.BytesIO(), samples, 44100, subtype, format=format)
    return file.getvalue()


@pytest.mark.parametrize("stated_size", [0, 0x7FFFF000])
def test_a_wav_header_gives_the_format_whatever_length_it_states(stated_size):
    samples = np.arange(2000, dtype=np.int16).reshape(-1, 2)
    data = bytearray(encoded(samples, "WAV", "PCM_16"))
    data[4:8] = data[40:44] = stated_size.to_bytes(4, "little")
    source = piped(data)
    assert (source.sample_rate, source.channels, b"".join(source.chunks)) == (44100, 2, samples.tobytes())


@pytest.mark.parametrize(
    ("format", "subtype", "cause"),
    [("FLAC", "PCM_16", "--segment"), ("WAV", "FLOAT", "16-bit"), ("WAV", "PCM_24", "16-bit")],
)
def test_other_files_are_not_taken_for_samples(format, subtype, cause):
    with pytest.raises(InputError, match=cause):
        piped(encoded(np.zeros(100), format, subtype))


def sound_card(blocks):
    """Stands in for the sounddevice package: one 48 kHz microphone, which overflows on its first block."""

    class RawInputStream:
        def __init__(self, samplerate, blocksize, device, channels, dtype, callback):
            assert (samplerate, channels, dtype) == (48000, 1, "int16")
            self.callback = callback

        def start(self):
            for number, block in enumerate(blocks):
                self.callback(block, len(block) // 2, None, types.SimpleNamespace(input_overflow=number == 0))

        def close(self):
            pass

    def query_devices(device, kind):
        if device not in (None, 0):
            raise ValueError(f"No input device matching {device!r}")
        return {"default_samplerate": 48000.0}

    return types.SimpleNamespace(
        RawInputStream=RawInputStream, query_devices=query_devices, PortAudioError=OSError
    )


def test_a_microphone_is_read_at_its_own_rate(coffee, say, pcm, monkeypatch):
    data = pcm(soxr.resample(say("latte", 1.5), 16000, 48000))
    monkeypatch.setitem(sys.modules, "sounddevice", sound_card([data[:9600], data[9600:]]))
    warnings = []
    source = open_microphone("0", None, 1, warnings.append)
    assert next(Stream(coffee, source.sample_rate).turns(source.chunks)).result.text == "a large latte"
    assert len(warnings) == 1
    with pytest.raises(InputError, match="no microphone.*'headset'"):
        open_microphone("headset", None, 1, warnings.append)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(InputError, match=r"\.\[microphone\]"):
        open_microphone(None, None, 1, print)


def test_an_extensible_wav_header_on_a_pipe():
    samples = np.arange(600, dtype="<i2").reshape(-1, 3)
    soundfile.write(file := io.BytesIO(), samples, 48000, format="WAVEX")
    source = read_pipe(io.BufferedReader(io.BytesIO(file.getvalue())))
    assert (b"".join(source.chunks), source.sample_rate, source.channels) == (samples.tobytes(), 48000, 3)
