"""Training speakers that no network or template sees, so that rejection is calibrated on new voices."""

CALIBRATION_SPEAKERS = frozenset(
    {"1737", "32", "669", "4507", "8224", "672"}  # LibriSpeech
    | {"fash", "mcsc", "mblw", "ftal", "fkdo", "mjbh"}  # AN4
)
