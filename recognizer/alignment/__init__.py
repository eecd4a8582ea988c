"""Finding where things are said: forced alignment, ordered steps and spotting."""
