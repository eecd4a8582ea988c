"""Teaching a model words by voice."""

from recognizer.training.enrolment.words import (
    Enrolment,
    Take,
    enroll,
    manifest_takes,
    remove_words,
    stored_takes,
)

__all__ = ["Enrolment", "Take", "enroll", "manifest_takes", "remove_words", "stored_takes"]
