"""The ways in which people read out a number written with digits."""

import re

Reading = tuple[str, float]  # words, and a cost in nats

NUMBER = (
    r"\d{1,2}:\d\d(?!\d)|\d/\d(?![\d/])|\d+(?:st|nd|rd|th|'?s)(?![a-z])"
    r"|(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*"
)

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()  # noqa: SIM905
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_POWERS = {100: "hundred", 1000: "thousand", 10**6: "million", 10**9: "billion", 10**12: "trillion"}
_IRREGULAR_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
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
    return _with_and_without_and(_ordinal(int(digits)))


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
        part = {2: "half", 4: "quarter"}.get(denominator) or _ordinal(denominator)
        counts = ["one", "a"] if numerator == 1 else [_DIGITS[numerator]]
        readings += [(f"{count} {part}{'s' * (numerator > 1)}", 0.0) for count in counts]
    return readings


def _with_and_without_and(words: str) -> list[Reading]:
    return [(words.replace(" and ", " "), 0.0), (words, 0.0)]


def _pair(value: int) -> str:
    return "" if not value else f"oh {_DIGITS[value]}" if value < 10 else _quantity(value)


def _digits(digits: str, zero: str) -> str:
    return " ".join(_DIGITS[int(digit)] if digit != "0" else zero for digit in digits)


def _quantity(value: int) -> str:
    """With the British "and", which `_with_and_without_and` makes optional."""
    if value < 20:
        return (*_DIGITS, *_TEENS)[value]
    if value < 100:
        return _TENS[value // 10 - 2] + (f" {_DIGITS[value % 10]}" if value % 10 else "")
    size = max(size for size in _POWERS if size <= value)
    count, rest = divmod(value, size)
    return f"{_quantity(count)} {_POWERS[size]}" + (
        f"{' and' * (rest < 100)} {_quantity(rest)}" if rest else ""
    )


def _ordinal(value: int) -> str:
    *words, last = _quantity(value).split()
    return " ".join([*words, _IRREGULAR_ORDINALS.get(last) or re.sub("y$", "ie", last) + "th"])
