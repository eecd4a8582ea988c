"""Graph and frames in, hypotheses out."""
