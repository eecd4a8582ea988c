import http.server
import os
import struct
import threading
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
import soxr

from recognizer.audio import prepare_samples, read_audio, reader, stream_audio
from recognizer.support.errors import InputError


def clip(rate=16000, seconds=2.0):
    """A rising tone with a tremolo: no two stretches look alike, so a shift in time shows."""
    time = np.arange(round(rate * seconds)) / rate
    return 0.3 * np.sin(2 * np.pi * (200 + 400 * time / seconds) * time) * (1.2 + np.sin(9 * time))


def snr_db(samples, clean):
    length = min(len(samples), len(clean))
    return 10 * np.log10(np.sum(clean**2) / (np.sum((samples[:length] - clean[:length]) ** 2) + 1e-20))


def encode(path, codec, samples, rate, layout="mono"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        count = av.AudioLayout(layout).nb_channels
        stream.codec_context.bit_rate = 64000 * count  # PyAV 14 shares 128 kbit/s among all channels
        channels = np.tile(samples.astype(np.float32), (count, 1))
        frame = av.AudioFrame.from_ndarray(channels.T.reshape(1, -1).copy(), format="flt", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def saved(path, samples=None, rate=16000, **options):
    soundfile.write(path, clip(rate) if samples is None else samples, rate, **options)
    return path


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")]
    + [(kind, "PCM_16") for kind in ("WAVEX", "RF64", "W64", "FLAC", "NIST", "AIFF", "AU", "CAF")]
    + [("FLAC", "PCM_24"), ("NIST", "ULAW"), ("OGG", "VORBIS"), ("MP3", "MPEG_LAYER_III")],
)
def test_one_clip_in_every_format(tmp_path, container, subtype, rate):
    samples = read_audio(saved(tmp_path / "clip", rate=rate, format=container, subtype=subtype))
    assert samples.dtype == np.float32
    assert abs(len(samples) - 32000) <= (400 if subtype == "VORBIS" else 1)
    assert snr_db(samples, clip()) > 20


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.m4a", "aac", "mono"),
        ("a.m4a", "aac", "7.1"),
        ("a.opus", "libopus", "stereo"),
        ("a.webm", "libopus", "mono"),
    ],
)
def test_what_phones_and_browsers_record(tmp_path, name, codec, layout):
    samples = read_audio(encode(tmp_path / name, codec, clip(48000), 48000, layout))
    assert abs(len(samples) - 32000) < 400
    assert snr_db(samples, clip()) > 15


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -1), (1, 0, -1, 1)])
def test_silent_and_inverted_channels(tmp_path, gains):
    channels = np.outer(clip(), gains)
    path = saved(tmp_path / "a.wav", channels)
    streamed = np.concatenate(list(stream_audio(path)))
    for samples in (read_audio(path), streamed, prepare_samples(channels), prepare_samples(channels.T)):
        assert snr_db(samples, clip()) > 60


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ULAW"])
def test_big_endian_wav(tmp_path, subtype):
    path = saved(tmp_path / "a.wav", np.outer(clip(8000), (1, 1)), 8000, subtype=subtype, endian="BIG")
    assert snr_db(read_audio(path), clip()) > 30


def test_two_speakers_on_two_channels_are_both_kept():
    left, right = np.r_[clip(), np.zeros(32000)], np.r_[np.zeros(32000), clip()]
    assert snr_db(prepare_samples([left, right]), (left + right) / 2) > 60


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
@pytest.mark.parametrize("through_pipe", [False, True])
def test_piped_wav_is_read_to_its_end(tmp_path, size, through_pipe):
    content = bytearray(saved(tmp_path / "a.wav").read_bytes())
    struct.pack_into("<I", content, 4, min(size + 36, 0xFFFFFFFF))
    struct.pack_into("<I", content, 40, size)
    path = tmp_path / "piped"
    if through_pipe:
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=(content,), daemon=True).start()
    else:
        path.write_bytes(content)
    np.testing.assert_array_equal(read_audio(path), read_audio(tmp_path / "a.wav"))


@pytest.mark.parametrize("container", ["WAV", "RF64", "FLAC", "OGG", "NIST", "AIFF"])
def test_truncated_file_is_refused(tmp_path, container):
    path = saved(tmp_path / "cut", clip(seconds=8), format=container)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="cut: .*(truncated|damaged)"):
        read_audio(path)


def test_damaged_flac_is_refused(tmp_path):
    content = bytearray(saved(tmp_path / "a.flac").read_bytes())
    content[len(content) // 2] ^= 0x10
    (tmp_path / "a.flac").write_bytes(content)
    with pytest.raises(InputError, match="damaged|truncated"):
        read_audio(tmp_path / "a.flac")


def test_joined_mp3_files_with_two_rates(tmp_path):
    parts = [encode(tmp_path / f"{rate}.mp3", "libmp3lame", clip(rate), rate) for rate in (44100, 32000)]
    (tmp_path / "both.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert len(read_audio(tmp_path / "both.mp3")) == pytest.approx(64000, abs=3000)


@pytest.mark.parametrize("length", [0, 1, 320, 16000])
@pytest.mark.parametrize("channels", [1, 2])
def test_silence_and_very_short_audio(tmp_path, length, channels):
    samples = read_audio(saved(tmp_path / "a.wav", np.zeros((length, channels))))
    np.testing.assert_array_equal(samples, np.zeros(length, np.float32), strict=True)


def test_bad_files_are_named_with_the_cause(tmp_path):
    saved(tmp_path / "nan.wav", np.r_[clip(), np.nan], 44100, subtype="FLOAT")
    saved(tmp_path / "huge.wav", clip() * 1e30, subtype="FLOAT")
    saved(tmp_path / "slow.wav", clip(), 10)
    (tmp_path / "text.wav").write_text("this is not audio\n" * 50)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "folder.wav").mkdir()
    (tmp_path / "a.raw").write_bytes(bytes(4000))
    causes = {
        "nan.wav": "NaN",
        "huge.wav": "full scale",
        "slow.wav": "10 Hz",
        "text.wav": "not audio",
        "empty.wav": "empty",
        "folder.wav": "folder",
        "a.raw": "rate",
        "missing.wav": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_audio(tmp_path / name)


def test_only_the_named_local_file_is_opened(tmp_path):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    other = saved(tmp_path / "other.wav")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.wav"
        playlist, script = tmp_path / "list.m3u8", tmp_path / "list.wav"
        playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{url}\n#EXT-X-ENDLIST\n")
        script.write_text("ffconcat version 1.0\nfile other.wav\n")
        for name in (url, playlist, script, f"concat:{other}|{other}"):
            with pytest.raises(InputError):
                read_audio(name)
        server.shutdown()
    assert requests == []


@pytest.mark.parametrize("name", ["pipe:0.wav", "a b%03d?#.wav", "停.wav", "really-wav.mp3"])
def test_odd_file_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert len(read_audio(saved(name, format="WAV"))) == 32000


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s16le", 8000),
        ("a.flac", "flac", 16000),
        ("a.opus", "libopus", 48000),
        ("a.mp3", "libmp3lame", 44100),
        ("a.m4a", "aac", 48000),
    ],
)
def test_segment_equals_a_slice_of_the_whole(tmp_path, name, codec, rate):
    path = encode(tmp_path / name, codec, clip(rate, 6), rate)
    whole = read_audio(path)
    for start, end in [(0, 1), (0.5, 2.25), (3.5, 4.75), (4, None), (5, 6.3)]:
        expected = whole[round(start * 16000) : end and round(end * 16000)]
        segment = read_audio(path, start, end)
        assert abs(len(segment) - len(expected)) <= 1
        assert snr_db(segment, expected) > 25
    for start, end in [(7, None), (5, 9), (3, 2), (-1, 2)]:
        with pytest.raises(InputError, match="segment"):
            read_audio(path, start, end)


def test_length_limit_binds_whole_reads_only(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_SECONDS", 1)
    path = saved(tmp_path / "a.wav")
    with pytest.raises(InputError, match="longer than the limit"):
        read_audio(path)
    assert len(read_audio(path, 1.0, 1.5)) == 8000
    assert sum(map(len, stream_audio(path))) == 32000


def test_stream_equals_the_whole_in_flat_memory(tmp_path):
    path = saved(tmp_path / "a.wav", clip(22050, 100), 22050)
    whole, position = read_audio(path), 0
    tracemalloc.start()
    for block in stream_audio(path):
        assert np.abs(block - whole[position : position + len(block)]).max(initial=0) < 1e-6
        position += len(block)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert position == len(whole)
    assert peak < whole.nbytes / 10


def test_arrays():
    for array in (clip(), list(clip()), (clip() * 2**15).astype(np.int16), (clip() * 2**31).astype(np.int32)):
        assert snr_db(prepare_samples(array), clip()) > 60
    assert snr_db(prepare_samples((clip() * 128 + 128.5).astype(np.uint8)), clip()) > 30
    assert snr_db(prepare_samples(clip(44100), 44100), clip()) > 40
    assert prepare_samples(np.zeros((0, 2)), 8000).shape == (0,)
    for bad in ([0.0, np.nan], [np.inf], b"ab", np.zeros((2, 2, 2)), [1, 2], np.zeros((100, 100))):
        with pytest.raises(InputError):
            prepare_samples(bad)
    with pytest.raises(InputError, match="0 Hz"):
        prepare_samples(clip(), 0)


def test_other_projects_files_agree_with_libsndfile(shared):
    paths = sorted((shared / "formats/audio").glob("*/*"))
    assert len(paths) >= 20
    for path in paths:
        if "early-eof" in path.name:
            with pytest.raises(InputError, match="truncated"):
                read_audio(path)
            continue
        channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
        samples = read_audio(path)
        assert abs(len(samples) - len(channels) * 16000 / rate) <= 1, path
        if channels.shape[1] <= 2 and len(channels):
            assert snr_db(samples, soxr.resample(channels.mean(axis=1), rate, 16000)) > 60, path


def test_a_tag_in_latin_1_does_not_matter(tmp_path):
    plain = saved(tmp_path / "plain.wav", subtype="PCM_16").read_bytes()
    tag = b"INFOINAM" + struct.pack("<I", 6) + "Caf\xe9s\0".encode("latin-1")
    body = plain[8:36] + b"LIST" + struct.pack("<I", len(tag)) + tag + plain[36:]
    (tmp_path / "tagged.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    np.testing.assert_array_equal(read_audio(tmp_path / "tagged.wav"), read_audio(tmp_path / "plain.wav"))
