"""The ways in which people read out a number written with digits."""

import re

Reading = tuple[str, float]  # words, and a cost in nats

NUMBER = (
    r"\d{1,2}:\d\d(?!\d)|\d/\d(?![\d/])|\d+(?:st|nd|rd|th|'?s)(?![a-z])"
    r"|(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*"
)

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_LONGEST_QUANTITY = 15
_LESS_USUAL = 0.7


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
        heads = _integer(whole)[:1] + ([("", _LESS_USUAL)] if whole == "0" else [])
        readings = [(f"{head} point {tail}", cost) for head, cost in heads for tail in tails]
        if len(decimals) == 1 and len(decimals[0]) == 2 and int(decimals[0]):
            readings.append((f"{heads[0][0]} {_pair(int(decimals[0]))}", _LESS_USUAL))
        return readings
    digits = number.rstrip("'stndrh")
    if digits == number:
        return _integer(number)
    if number.endswith("s"):
        return [(f"{words}'s", cost) for words, cost in _integer(digits)]
    if len(digits) > _LONGEST_QUANTITY:
        return _integer(digits)
    return _with_and_without_and(_quantity(int(digits), "ordinal"))


def _integer(written: str) -> list[Reading]:
    digits = written.replace(",", "")
    one_by_one = [_digits(digits, zero) for zero in ("zero", "oh")]
    if digits.startswith("0") or len(digits) > _LONGEST_QUANTITY:
        return [(words, 0.0) for words in one_by_one]
    value = int(digits)
    readings = _with_and_without_and(_quantity(value))
    if 100 <= value < 200 or value in (1000, 1_000_000):
        readings.append((readings[-1][0].replace("one", "a", 1), _LESS_USUAL))
    if value >= 100 and digits == written:
        if value < 10_000 and value % 1000:  # as years and house numbers are read
            readings.append((f"{_quantity(value // 100)} {_pair(value % 100) or 'hundred'}", 0.0))
        readings += [(words, _LESS_USUAL) for words in one_by_one if (words, 0.0) not in readings]
    return readings


def _fraction(numerator: int, denominator: int) -> list[Reading]:
    readings = [(f"{_DIGITS[numerator]} {_DIGITS[denominator]}", _LESS_USUAL)]
    if 0 < numerator < denominator:
        part = {2: "half", 4: "quarter"}.get(denominator) or _quantity(denominator, "ordinal")
        counts = ["one", "a"] if numerator == 1 else [_DIGITS[numerator]]
        readings += [(f"{count} {part}{'s' * (numerator > 1)}", 0.0) for count in counts]
    return readings


def _with_and_without_and(words: str) -> list[Reading]:
    return [(words.replace(" and ", " "), 0.0), (words, 0.0)]


def _pair(value: int) -> str:
    return "" if not value else f"oh {_DIGITS[value]}" if value < 10 else _quantity(value)


def _digits(digits: str, zero: str) -> str:
    return " ".join(_DIGITS[int(digit)] if digit != "0" else zero for digit in digits)


def _quantity(value: int, form: str = "cardinal") -> str:
    from num2words import num2words

    return re.sub(r"[-, ]+", " ", num2words(value, to=form))
