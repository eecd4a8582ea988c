import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from recognizer.frontend.dense import pack_dense, product, unpack_dense
from recognizer.frontend.registry import named_front_end


@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 6, 7, 11, 60, 61, 133])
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


def test_product_is_the_same_on_a_cpu_without_wide_registers(tmp_path):
    program = (
        "import numpy as np; from recognizer.frontend.dense import *\n"
        "draw = np.random.default_rng(0).normal\n"
        "layer = unpack_dense('', pack_dense('', draw(size=(48, 38)), draw(size=48)))\n"
        "print(product(draw(size=(133, 38)).astype('f'), *layer, 0.0).tolist())"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    here, there = (
        subprocess.check_output([sys.executable, "-c", program], env=env) for env in (None, generic)
    )
    assert here == there


def test_product_refuses_rows_of_the_wrong_width():
    layer = pack_dense("layer", np.ones((16, 8)), np.zeros(16))
    with pytest.raises(ValueError, match="do not fit"):
        product(np.ones((2, 7), np.float32), *unpack_dense("layer", layer), 0.0)


def test_each_frame_comes_within_300_ms_of_its_centre(speech):
    stream, given = named_front_end("compact").stream(), 0
    for end in range(40, 16_000, 40):
        given += len(stream.push(speech[end - 40 : end]))
        assert end / 16_000 < (given + 0.5) * 0.02 + 0.3
    assert given > 30


def test_a_long_stream_holds_no_more_memory():
    stream = named_front_end("compact").stream()
    chunk = np.random.default_rng(0).normal(0, 0.001, 1600).astype(np.float32)
    stream.push(chunk)
    tracemalloc.start()
    for _ in range(600):
        stream.push(chunk)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 50_000
