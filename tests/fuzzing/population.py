"""Chooses what to mutate next."""

from collections import deque


class Population:
    """Breeds mostly from inputs that were valid, since lowering fails one step away from those."""

    def __init__(self, mutator, encoding):
        self._mutator, self._encoding = mutator, encoding
        self._valid = deque(maxlen=2000)

    def mutant(self, random, parent=None):
        if parent is not None:
            text = self._mutator.mutate(parent.decode(self._encoding, "replace"), random)
        elif self._valid and random.random() < 0.75:
            return self.mutant(random, random.choice(self._valid))
        else:
            text = self._mutator.seed(random)
            text = self._mutator.mutate(text, random) if random.random() < 0.4 else text
        return text.encode(self._encoding, "replace")

    def note(self, mutant, outcome):
        if outcome in ("accepted", "lowered"):
            self._valid.append(mutant)
