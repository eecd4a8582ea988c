"""Telling the talker from quieter talk in the room, by the level of the frames that sound like speech."""

from collections import deque

# Ratios of powers. The talker's speech comes within 11 dB of its peak every few syllables.
_OWN = 10**-1.1
# A new talker is 8 dB above the talk before, and began where the level first rose 3 dB above it.
_RISE, _ONSET = 10**0.8, 10**0.3
# In seconds.
_RISE_WITHIN, _LEAST_TALK, _MEMORY = 1.2, 0.3, 40.0
_HELD_FRAMES = 3  # for which a level must last, so that a click within speech sets none


class Loudness:
    def __init__(self) -> None:
        self._latest = deque([0.0], _HELD_FRAMES)
        self._levels: deque[tuple[float, float]] = deque()  # times and levels, of speech alone
        self.peak = 0.0
        self.last_loud = 0.0
        """When the loudest talker since `forget` was last heard."""

    def add(self, time: float, power: float) -> None:
        """`power` is 0 for a frame that is no speech."""
        self._latest.append(power)
        if level := min(self._latest):
            self._levels.append((time, level))
            self.peak = max(self.peak, level)
            if level >= _OWN * self.peak:
                self.last_loud = time
            if self._levels[0][0] < time - _MEMORY:
                self._levels.popleft()

    def forget(self, before: float, peak: float = 0.0) -> None:
        """Start anew from this time. Only speech near `peak`, or above it, then counts as the talker's."""
        self._levels = deque(entry for entry in self._levels if entry[0] > before)
        self.peak = max([peak, *(level for _, level in self._levels)])
        self.last_loud = max((time for time, level in self._levels if level >= _OWN * self.peak), default=0.0)

    def rise(self, now: float, frame_seconds: float) -> float | None:
        """When someone began who is far louder than the talk before, if that has just happened."""
        if self.last_loud < now - _RISE_WITHIN / 2:
            return None
        earlier = [level for time, level in self._levels if time < now - _RISE_WITHIN]
        if len(earlier) * frame_seconds < _LEAST_TALK or self.peak < _RISE * (talk := max(earlier)):
            return None
        return next((time for time, level in self._levels if level > _ONSET * talk), None)
