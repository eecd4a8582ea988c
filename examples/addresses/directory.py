"""Which streets each city has, in four bytes for each street."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.support.archive import pack_text, read_archive, unpack_text, write_archive
from recognizer.support.files import PathLike

FORMAT_VERSION = 1
STREET_TYPES = ("Street", "Avenue", "Road", "Drive", "Lane", "Court", "Way", "Place", "Circle", "Boulevard")


class Place(NamedTuple):
    city: str
    state: str

    def __str__(self) -> str:
        return f"{self.city}, {self.state}"


class Address(NamedTuple):
    number: str
    street: str
    place: Place

    def __str__(self) -> str:
        return f"{self.number} {self.street}, {self.place}"


@dataclass(frozen=True)
class Directory:
    """Place ``p`` has the streets ``codes[starts[p]:starts[p + 1]]``. A code numbers a name and a type."""

    places: list[Place]
    names: list[str]
    starts: np.ndarray
    codes: np.ndarray

    def street(self, code: int) -> str:
        name, kind = divmod(code, len(STREET_TYPES))
        return f"{self.names[name]} {STREET_TYPES[kind]}"

    def streets(self, place: Place) -> list[str]:
        return [self.street(code) for code in self._codes(place).tolist()]

    def size(self, place: Place) -> int:
        return len(self._codes(place))

    def _codes(self, place: Place) -> np.ndarray:
        number = self._numbers[place]
        return self.codes[self.starts[number] : self.starts[number + 1]]

    @cached_property
    def _numbers(self) -> dict[Place, int]:
        return {place: number for number, place in enumerate(self.places)}

    def save(self, path: PathLike) -> None:
        arrays = {"names": pack_text("\n".join(self.names)), "starts": self.starts, "codes": self.codes}
        write_archive(path, "directory", FORMAT_VERSION, {"places": self.places}, arrays)


def load_directory(path: PathLike) -> Directory:
    header, arrays = read_archive(path, "directory", FORMAT_VERSION)
    places = [Place(*place) for place in header["places"]]
    return Directory(places, unpack_text(arrays["names"]).split("\n"), arrays["starts"], arrays["codes"])
