"""The match score of a path that comes with no lattice."""

import numpy as np

from recognizer.lattice import Lattice
from recognizer.search.confidence import Calibration, judge
from recognizer.search.evidence import gather_evidence
from recognizer.search.trace import Trace


def chain_match_score(
    units: np.ndarray,
    words: np.ndarray,
    ends: np.ndarray,
    trace: Trace,
    pools: tuple[np.ndarray, np.ndarray],
    calibration: Calibration,
) -> float:
    """Each link has a unit, a word and an end frame, as int32. `pools` are as for `gather_evidence`."""
    links, costs = np.arange(len(units), dtype=np.int32), np.zeros(len(units))
    chain = Lattice(links, links + 1, words, units, costs, costs, np.append(np.int32(0), ends), [])
    evidence = gather_evidence(chain, links, trace, pools, np.ones(np.count_nonzero(words), bool), 1.0)
    return judge(evidence, calibration).match_score
