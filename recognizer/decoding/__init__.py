"""A model and a graph, joined: audio in, results out."""
