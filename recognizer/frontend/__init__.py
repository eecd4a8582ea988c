"""Front ends turn 16 kHz samples into the frames that templates are matched against."""
