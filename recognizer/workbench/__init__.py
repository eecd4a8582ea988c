"""The page in which a grammar is edited, tried and tested."""
