"""From a corpus (`train.train`), or from a few recordings of a word (`enrolment`), to a model."""
