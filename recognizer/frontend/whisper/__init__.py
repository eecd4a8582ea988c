"""The front end of the accurate model: Whisper's encoder, and a learned projection of its states."""
