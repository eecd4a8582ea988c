import tracemalloc

import numpy as np
import pytest

from recognizer.frontend import bundled_front_end
from recognizer.frontend.compact import Leveller, pack_dense, unpack_dense
from recognizer.frontend.compact_kernels import product


@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 6, 7, 11])
def test_product_equals_numpy(count):
    random = np.random.default_rng(count)
    weight = random.integers(-127, 128, (48, 38)).astype(float)
    weight[:, 0] = 127  # so that rounding to 8 bits loses nothing
    weight *= random.uniform(0.001, 0.01, (48, 1))
    bias, rows = random.normal(size=48), random.normal(size=(count, 38)).astype(np.float32)
    layer = unpack_dense("layer", pack_dense("layer", weight, bias))
    np.testing.assert_allclose(product(rows, *layer, 0.0), np.maximum(rows @ weight.T + bias, 0), atol=2e-3)
    exact = random.integers(-8191, 8192, rows.shape).astype(np.float32) / 4096
    exact[:, 0] = 8191 / 4096  # so that rounding the rows loses nothing either
    np.testing.assert_allclose(product(exact, *layer, 0.0), np.maximum(exact @ weight.T + bias, 0), atol=1e-5)


def test_product_refuses_rows_of_the_wrong_width():
    layer = pack_dense("layer", np.ones((16, 8)), np.zeros(16))
    with pytest.raises(ValueError, match="do not fit"):
        product(np.ones((2, 7), np.float32), *unpack_dense("layer", layer), 0.0)


def test_each_frame_comes_within_300_ms_of_its_centre(speech):
    stream, given = bundled_front_end("compact").stream(), 0
    for end in range(40, 16_000, 40):
        given += len(stream.push(speech[end - 40 : end]))
        assert end / 16_000 < (given + 0.5) * 0.02 + 0.3
    assert given > 30


def test_a_long_stream_holds_no_more_memory():
    stream = bundled_front_end("compact").stream()
    chunk = np.random.default_rng(0).normal(0, 0.001, 1600).astype(np.float32)
    stream.push(chunk)
    tracemalloc.start()
    for _ in range(600):
        stream.push(chunk)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 50_000


def test_the_exported_network_equals_pytorch_on_packed_clips(speech):
    torch = pytest.importorskip("torch")
    from recipes.networks.network import DIMENSION, Network, pack_clips

    torch.manual_seed(0)
    network = Network()
    front_end, clips = network.export(), [speech[:9920], speech[9000:9500], speech[5000:30_000]]
    features, steps, frames = pack_clips([Leveller(48)(front_end.analyser.power(clip)) for clip in clips])
    with torch.no_grad():
        expected = torch.nn.functional.normalize(network.head(network(features, steps)).view(-1, DIMENSION))
    result = np.concatenate([front_end.frames(clip) for clip in clips])
    np.testing.assert_allclose(result, expected[frames], atol=0.01)  # 8-bit weights
