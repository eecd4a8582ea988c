"""Offline recognizer for speech that follows a grammar."""
