"""Units of measurement, as they are written against a number, in lower case, and as they are said."""


def _counted(name: str, *others: str) -> tuple[str, ...]:
    return f"{name}s", name, *others


UNITS = {
    **{
        prefix + symbol: _counted(f"{multiple}{name}")
        for symbol, name, prefixes in (
            ("l", "liter", {"": "", "m": "milli"}),
            ("g", "gram", {"": "", "m": "milli", "k": "kilo"}),
            ("m", "meter", {"": "", "m": "milli", "c": "centi", "k": "kilo"}),
            ("v", "volt", {"": "", "m": "milli"}),
            ("w", "watt", {"": "", "k": "kilo"}),
            ("wh", "watt hour", {"": "", "k": "kilo"}),
            ("a", "amp", {"": "", "m": "milli"}),
            ("ah", "amp hour", {"": "", "m": "milli"}),
            ("b", "byte", {"k": "kilo", "m": "mega", "g": "giga", "t": "tera"}),
        )
        for prefix, multiple in prefixes.items()
    },
    "kg": _counted("kilogram", "kilos", "kilo"),
    "k": ("kelvin", "thousand"),
    "hz": ("hertz",),
    "khz": ("kilohertz",),
    "mhz": ("megahertz",),
    "ghz": ("gigahertz",),
    "db": _counted("decibel"),
    "lm": _counted("lumen"),
    "oz": _counted("ounce"),
    "lb": _counted("pound"),
    "lbs": _counted("pound"),
    "ft": ("feet", "foot"),
    "in": ("inches", "inch"),
    "mph": ("miles an hour", "miles per hour"),
    "km/h": ("kilometers an hour", "kilometers per hour"),
    "h": _counted("hour"),
    "hr": _counted("hour"),
    "hrs": _counted("hour"),
    "min": _counted("minute"),
    "sec": _counted("second"),
    "ms": _counted("millisecond"),
    "°c": ("degrees celsius", "degrees", "degrees centigrade", "degrees c"),
    "°f": ("degrees fahrenheit", "degrees", "degrees f"),
}
