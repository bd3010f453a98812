"""A model in NumPy that runs a pattern one wave at a time, with all points of a wave in step."""

from collections import defaultdict

import numpy as np


class Invalid(Exception):
    """The fragment has a race, or an index out of range."""


class Wave:
    """Its expressions are `int32`s with an element for each point, and only `active` points act."""

    def __init__(self, variables, rows, columns):
        self.names = variables | {"r": rows, "c": columns}
        self.active = np.ones(len(rows), bool)
        self.reads, self.writes = defaultdict(list), defaultdict(list)

    def spread(self, value):
        return np.full(len(self.active), value, np.int32)

    def where(self, condition, run):
        before, self.active = self.active, self.active & condition
        result = run(self)
        self.active = before
        return result

    def load(self, name, indices):
        loaded = self.spread(0)
        loaded[self.active] = self.names[name].flat[self._places(name, indices, self.reads)]
        return loaded

    def store(self, name, indices, value):
        array = self.names[name]
        array.flat[self._places(name, indices, self.writes)] = value[self.active].astype(
            array.dtype
        )

    def _places(self, name, indices, accesses):
        array = self.names[name]
        shape = array.shape if len(indices) == array.ndim else (array.size,)
        try:
            places = np.ravel_multi_index([index[self.active] for index in indices], shape)
        except ValueError:
            raise Invalid from None
        accesses[name].append((places, np.flatnonzero(self.active)))
        return places

    def refuse_races(self):
        for name, writes in self.writes.items():
            writers = {}
            for places, points in writes:
                writers.update(zip(places.tolist(), points.tolist(), strict=True))
            for places, points in writes + self.reads[name]:
                pairs = zip(places.tolist(), points.tolist(), strict=True)
                if any(writers.get(place, point) != point for place, point in pairs):
                    raise Invalid


def run(pattern, rows, columns, body, variables):
    """Changes the arrays among `variables` as the fragment must."""
    r, c = (axis.ravel().astype(np.int32) for axis in np.meshgrid(rows, columns))
    numbers = r + c if pattern == "Antidiagonal" else r
    order = np.argsort(numbers, kind="stable")
    for points in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        body(wave := Wave(variables, r[points], c[points]))
        wave.refuse_races()
