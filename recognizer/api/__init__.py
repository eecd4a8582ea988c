"""The Python API: a model and a graph, joined."""
