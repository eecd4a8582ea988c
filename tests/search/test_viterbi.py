"""The fast search against the reference decoder, and its N-best list against brute force."""

import math
from functools import partial

import numpy as np
import pytest

from recognizer.graph.network import Network, make_arcs
from recognizer.model import Settings, Template, Templates
from recognizer.search import viterbi
from recognizer.search.reference import reference_decode
from recognizer.search.scoring import BACKGROUND, Scorer
from recognizer.search.trace import trace_path
from recognizer.search.viterbi import Search, SearchSpace

DIMENSION = 3


def random_case(seed, frame_count=14, radius=np.inf):
    generator = np.random.default_rng(seed)

    def frames(count):
        return generator.normal(size=(count, DIMENSION)).astype(np.float32)

    speech = [
        [Template(frames(generator.integers(1, 8)), radius, generator.random()) for _ in range(count)]
        for count in generator.integers(1, 4, 5)
    ]
    pools = [[Template(frames(3), np.inf)], [Template(frames(2), np.inf)]]
    templates = Templates.build(pools + speech, frames(9), stay_penalty=0.3, skip_penalty=0.5)
    states = 6
    ends = generator.integers(0, states, (2, 14))
    sounded = make_arcs(*ends, generator.integers(1, 8, 14), 0, generator.random(14))
    lower = generator.integers(0, states - 1, 8)  # empty arcs only lead down a fixed order, so form no cycle
    order = generator.permutation(states)
    empty = make_arcs(
        order[lower],
        order[generator.integers(lower + 1, states)],
        0,
        generator.integers(0, 4, 8),
        generator.random(8),
    )
    finals = np.where(generator.random(states) < 0.5, generator.random(states), np.inf).astype(np.float32)
    network = Network(np.concatenate([sounded, empty]), finals, ["", "a", "b", "c"])
    return network, Scorer(templates, network.arcs["unit"]), frames(frame_count)


def searched(network, scorer, frames, settings, chunk=1000):
    search = Search(SearchSpace.of(network), scorer.layout(settings.band), settings)
    costs = scorer.costs(frames)
    for start in range(0, len(costs), chunk):
        search.advance(costs[start : start + chunk])
    return search


def fast_and_exact(seed, settings, **case):
    network, scorer, frames = random_case(seed, **case)
    lattice = searched(network, scorer, frames, settings).lattice()
    best = lattice and lattice.nbest(1)[0]
    exact = reference_decode(network, scorer.layout(), scorer.costs(frames), settings)
    return (best.cost, best.words) if best else (math.inf, ()), exact


@pytest.mark.parametrize("drop_cost", [math.inf, 0.5])
def test_without_beams_or_band_the_search_is_exact(drop_cost):
    settings = Settings(language_weight=1.7, word_penalty=0.4, drop_cost=drop_cost)
    decoded = 0
    for seed in range(40):
        (cost, words), (exact_cost, exact_words) = fast_and_exact(seed, settings, frame_count=10)
        assert cost == pytest.approx(exact_cost, abs=1e-3), seed
        assert words == exact_words, seed
        decoded += math.isfinite(cost)
    assert decoded > 25


def test_a_ceiling_loses_no_path_that_word_bonuses_bring_below_it():
    settings = Settings(word_penalty=-50)
    for seed in range(20):
        network, scorer, frames = random_case(seed)
        cost, _ = reference_decode(network, scorer.layout(), scorer.costs(frames), settings)
        if math.isfinite(cost):
            search = Search(SearchSpace.of(network), scorer.layout(), settings)
            search.advance_below(cost + 0.01, partial(np.array_split, scorer.costs(frames), 3))
            assert search.complete_path().cost == pytest.approx(cost, abs=1e-2), seed


def test_a_ceiling_saves_work_and_loses_no_path_below_it(monkeypatch):
    monkeypatch.setattr(viterbi, "_FRAMES_WITH_ONE_BEAM", 2)
    pruned = 0
    for seed in range(40):
        network, scorer, frames = random_case(seed)
        cost, words = reference_decode(network, scorer.layout(), scorer.costs(frames), Settings())
        if math.isfinite(cost):
            search = Search(SearchSpace.of(network), scorer.layout(), Settings())
            search.advance_below(cost + 0.01, partial(np.array_split, scorer.costs(frames), 3))
            best = search.lattice().nbest(1)[0]
            assert (best.cost, best.words) == (pytest.approx(cost, abs=1e-3), words), seed
            pruned += search.cells_updated < searched(network, scorer, frames, Settings()).cells_updated
    assert pruned > 15


def test_the_band_is_never_left_and_is_mostly_exact():
    equal = narrowed = 0
    for seed in range(60):
        (cost, _), (exact_cost, _) = fast_and_exact(seed, Settings(), radius=1)
        assert cost >= exact_cost - 1e-3, seed
        equal += cost == pytest.approx(exact_cost, abs=1e-3)
        narrowed += exact_cost > fast_and_exact(seed, Settings())[0][0] + 1e-3
    assert equal >= 48
    assert narrowed >= 10


def all_paths(lattice):
    costs, best = lattice.link_costs(), [{} for _ in lattice.node_frames]
    best[0][()] = 0.0
    for source, target, word, cost in zip(
        lattice.sources, lattice.targets, lattice.words, costs, strict=True
    ):
        for words, so_far in best[source].items():
            longer = (*words, lattice.symbols[word]) if word else words
            best[target][longer] = min(best[target].get(longer, math.inf), so_far + cost)
    return best[-1]


def test_nbest_equals_a_listing_of_every_word_string():
    long_lists = 0
    for seed in range(40):
        lattice = searched(*random_case(seed, frame_count=6), Settings(word_penalty=0.2)).lattice()
        if lattice:
            listing, paths = all_paths(lattice), lattice.nbest(8)
            assert [path.cost for path in paths] == pytest.approx(sorted(listing.values())[:8])
            assert [path.cost for path in paths] == pytest.approx([listing[path.words] for path in paths])
            assert len({path.words for path in paths}) == len(paths)
            long_lists += len(paths) == 8
    assert long_lists >= 10


def test_chunks_and_garbage_collection_change_nothing(monkeypatch):
    settings = Settings(beam=12.0)
    for seed in range(15):
        case = random_case(seed, frame_count=300)
        whole = searched(*case, settings).lattice()
        with monkeypatch.context() as patch:
            patch.setattr(viterbi, "_FIRST_LATTICE_SIZE", 2)
            chunked = searched(*case, settings, chunk=7).lattice()
        assert bool(whole) == bool(chunked)
        if whole:
            assert [p.cost for p in chunked.nbest(5)] == pytest.approx([p.cost for p in whole.nbest(5)])


def test_the_count_beam_survives_ties():
    _, scorer, frames = random_case(0)
    twins = make_arcs(0, np.arange(1, 51), 3)
    network = Network(twins, np.append(np.inf, np.zeros(50)).astype(np.float32), [""])
    search = searched(network, Scorer(scorer.templates, twins["unit"]), frames, Settings(max_active=7))
    assert search.live_arcs == 7
    assert search.lattice() is not None


def test_costs_equal_distances_worked_out_directly():
    _, scorer, frames = random_case(1)
    templates = scorer.templates
    scorer = Scorer(templates, np.arange(templates.unit_count))

    def direct(rows):
        return np.linalg.norm(frames[:, None] - rows, axis=2) ** 2

    costs, expected = scorer.costs(frames), direct(templates.frames) + templates.biases
    assert costs[:, 3 : len(templates.frames) - 2] == pytest.approx(expected[:, 5:], abs=1e-3)
    assert costs[:, 1] == pytest.approx(expected[:, :3].min(axis=1), abs=1e-3)
    anything = np.minimum(direct(templates.background).min(axis=1), costs[:, 1])
    assert costs[:, BACKGROUND] == pytest.approx(anything, abs=1e-3)


def test_the_trace_accounts_for_the_acoustic_cost():
    checked = 0
    for seed in range(20):
        network, scorer, frames = random_case(seed)
        templates = Templates(**vars(scorer.templates) | {"stay_penalty": 0.0, "skip_penalty": 0.0})
        lattice = searched(
            network, Scorer(templates, network.arcs["unit"]), frames, Settings(drop_cost=1.0)
        ).lattice()
        if lattice:
            path = lattice.nbest(1)[0]
            ends = lattice.node_frames[lattice.targets[path.links]]
            trace = trace_path(frames, templates, lattice.units[path.links], ends, drop_cost=1.0)
            assert trace.costs.sum() == pytest.approx(path.acoustic_cost, abs=1e-2)
            checked += 1
    assert checked > 10


def test_openfst_finds_the_same_best_path_in_a_written_lattice():
    import pywrapfst

    lattice = searched(*random_case(3), Settings()).lattice()
    symbols = pywrapfst.SymbolTable()
    for symbol in ("<eps>", "a", "b", "c"):
        symbols.add_symbol(symbol)
    compiler = pywrapfst.Compiler(isymbols=symbols, acceptor=True)
    compiler.write(lattice.to_openfst())
    fst = compiler.compile()
    distance = float(pywrapfst.shortestdistance(fst, reverse=True)[fst.start()])
    assert distance == pytest.approx(lattice.nbest(1)[0].cost, abs=1e-2)
