"""The command line: options in, results out. Commands import what they need when they run."""
