"""The automata that the stages hand on: the word acceptor G, the compiled network, and the lattice."""
