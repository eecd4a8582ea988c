"""The ways in which speakers of English read out a number written with digits."""

from functools import lru_cache

from recognizer.language import ENGLISH
from recognizer.lexicon.number_words import LESS_USUAL, LONGEST_QUANTITY, Reading, number_words

NUMBER = (
    r"\d{1,2}:\d\d(?!\d)|\d/\d(?![\d/])|\d+(?:st|nd|rd|th|'?s)(?![a-z])"
    r"|(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*"
)


def number_readings(number: str) -> list[Reading]:
    """For a string that matches `NUMBER`: 21, 1,000, 3.14, 007, 2nd, 1990s, 7:30 or 1/2."""
    if ":" in number:
        hour, minute = map(int, number.split(":"))
        endings = [_pair(minute)] if minute else ["o'clock", "", "hundred" if hour > 12 else ""]
        return [(f"{_quantity(hour)} {ending}", 0.0) for ending in endings]
    if "/" in number:
        return _fraction(*map(int, number.split("/")))
    if "." in number:
        whole, *decimals = number.split(".")
        tails = [" point ".join(_digits(part, zero) for part in decimals) for zero in ("zero", "oh")]
        heads = _integer(whole)[:1] + ([("", LESS_USUAL)] if whole == "0" else [])
        readings = [(f"{head} point {tail}", cost) for head, cost in heads for tail in tails]
        if len(decimals) == 1 and len(decimals[0]) == 2 and int(decimals[0]):
            readings.append((f"{heads[0][0]} {_pair(int(decimals[0]))}", LESS_USUAL))
        return readings
    digits = number.rstrip("'stndrh")
    if digits == number:
        return _integer(number)
    if number.endswith("s"):
        return [(f"{words}'s", cost) for words, cost in _integer(digits)]
    if len(digits) > LONGEST_QUANTITY:
        return _integer(digits)
    return _with_and_without_and(_ordinal(int(digits)))


def _integer(written: str) -> list[Reading]:
    digits = written.replace(",", "")
    one_by_one = [_digits(digits, zero) for zero in ("zero", "oh")]
    if digits.startswith("0") or len(digits) > LONGEST_QUANTITY:
        return [(words, 0.0) for words in one_by_one]
    value = int(digits)
    readings = _with_and_without_and(_quantity(value))
    if 100 <= value < 200 or value in (1000, 1_000_000):
        readings.append((readings[-1][0].replace("one", "a", 1), LESS_USUAL))
    if value >= 100 and digits == written:
        if value < 10_000 and value % 1000:  # as years and house numbers are read
            readings.append((f"{_quantity(value // 100)} {_pair(value % 100) or 'hundred'}", 0.0))
        readings += [(words, LESS_USUAL) for words in one_by_one if (words, 0.0) not in readings]
    return readings


def _fraction(numerator: int, denominator: int) -> list[Reading]:
    readings = [(f"{_quantity(numerator)} {_quantity(denominator)}", LESS_USUAL)]
    if 0 < numerator < denominator:
        part = {2: "half", 4: "quarter"}.get(denominator) or _ordinal(denominator)
        counts = ["one", "a"] if numerator == 1 else [_quantity(numerator)]
        readings += [(f"{count} {part}{'s' * (numerator > 1)}", 0.0) for count in counts]
    return readings


def _with_and_without_and(words: str) -> list[Reading]:
    return [(words.replace(" and ", " "), 0.0), (words, 0.0)]


def _pair(value: int) -> str:
    return "" if not value else f"oh {_quantity(value)}" if value < 10 else _quantity(value)


def _digits(digits: str, zero: str) -> str:
    return " ".join(_quantity(int(digit)) if digit != "0" else zero for digit in digits)


@lru_cache(maxsize=4096)
def _quantity(value: int, kind: str = "numbering") -> str:
    """With the British "and", which `_with_and_without_and` makes optional."""
    return number_words(value, ENGLISH, f"spellout-{kind}-verbose")[0].replace("-", " ")


def _ordinal(value: int) -> str:
    return _quantity(value, "ordinal")
