"""Moving arcs between arrays and pynini through OpenFst's binary formats, many times faster than a loop."""

import struct
from typing import Literal

import numpy as np
import pynini
import pywrapfst

from recognizer.compiler.job import FST_ARC, Transducer, fst_arcs

_MAGIC = 2125659606
_EXPANDED_AND_MUTABLE = 3
_SORTED = {None: 0, "ilabel": 1 << 28, "olabel": 1 << 30}  # bits of OpenFst's properties
_VECTOR_HEADER = struct.Struct("<ii6si8siiQqqq")
_CONST_HEADER = struct.Struct("<ii5si8siiQqqq")
_CONST_STATE = np.dtype([("final", "f4"), ("first", "u4"), ("count", "u4"), ("epsilons", "u4", 2)])
_STORED_ARC = np.dtype([("ilabel", "i4"), ("olabel", "i4"), ("cost", "f4"), ("target", "i4")])


def to_fst(transducer: Transducer, sort_by: Literal["ilabel", "olabel"] | None = None) -> pynini.Fst:
    arcs, final_costs = transducer
    keys = arcs["source"].astype(np.int64) << 32 | arcs[sort_by] if sort_by else arcs["source"]
    arcs = arcs[np.argsort(keys, kind="stable")]
    counts = np.bincount(arcs["source"], minlength=len(final_costs))
    # Each state is its final cost and a 64-bit count, followed by four numbers for each arc.
    body = np.zeros(3 * len(counts) + 4 * len(arcs), np.int32)
    state_places = 3 * np.arange(len(counts)) + 4 * (np.cumsum(counts) - counts)
    body[state_places] = final_costs.astype(np.float32).view(np.int32)
    body[state_places + 1] = counts
    arc_places = 3 * (arcs["source"].astype(np.int64) + 1) + 4 * np.arange(len(arcs))
    for offset, name in enumerate(_STORED_ARC.names or ()):
        body[arc_places + offset] = arcs[name].view(np.int32)
    header = _VECTOR_HEADER.pack(
        _MAGIC,
        6,
        b"vector",
        8,
        b"standard",
        2,
        0,
        _EXPANDED_AND_MUTABLE | _SORTED[sort_by],
        0,
        len(counts),
        len(arcs),
    )
    return pynini.Fst.read_from_string(header + body.tobytes())


def from_fst(fst: pynini.Fst) -> Transducer:
    if fst.start() == pynini.NO_STATE_ID:
        return Transducer(np.empty(0, FST_ARC), np.full(1, np.inf, np.float32))
    stored = pywrapfst.convert(fst, "const").write_to_string()
    start, state_count, arc_count = _CONST_HEADER.unpack_from(stored)[-3:]
    states = np.frombuffer(stored, _CONST_STATE, state_count, _CONST_HEADER.size)
    arcs = np.frombuffer(stored, _STORED_ARC, arc_count, _CONST_HEADER.size + states.nbytes)
    numbers = np.arange(state_count, dtype=np.int32)
    numbers[[0, start]] = start, 0
    sources = np.repeat(numbers, states["count"])
    return Transducer(
        fst_arcs(sources, numbers[arcs["target"]], arcs["ilabel"], arcs["olabel"], arcs["cost"]),
        states["final"][numbers],
    )


def optimized_in_place(fst: pynini.Fst, *, determinize: bool = True) -> pynini.Fst:
    """Determinize and minimize with labels and costs encoded: that always ends, and moves neither."""
    mapper = pynini.EncodeMapper(fst.arc_type(), encode_labels=True, encode_weights=True)
    fst.encode(mapper)
    if determinize:
        fst = pynini.determinize(fst)
    return fst.minimize().decode(mapper)
