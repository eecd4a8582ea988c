"""C∘P∘L∘G: from a grammar or an n-gram to a graph. pynini is imported only where a graph is built."""
