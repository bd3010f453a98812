"""Changes a text token by token, knowing no grammar.

Random bytes seldom get past a parser. So most changes here put like in the place of like: a name
for a name, or for a *phrase*, which is all that stands between two delimiters of one level, another
that stood between the same two. What is left wrong is then for the type checker to find.
"""

import re
from collections import Counter, defaultdict
from functools import cached_property, lru_cache

_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)')
      | (?P<number>\d[\d.]*(?:[eE][-+]?\d+)?)
      | (?P<value>%[\w#]+)
      | (?P<name>[@^]?\w+(?:\.\w\w+)*)
      | (?P<delimiter>[][(){},;\n]|[:=](?![-+*/%&|^<>=!:.])|->)
      | (?P<operator>[-+*/%&|^<>=!:.$]+)
      | (?P<other>\S)""",
    re.VERBOSE,
)
_CLOSER = {"(": ")", "[": "]", "{": "}"}
_EXTREMES = {
    "number": [
        *(
            "0",
            "1",
            "-1",
            "2",
            "3",
            "0.0",
            "1.5",
            "1e39",
            "1e999",
            "1e-999",
            "0x",
            "08",
            "9" * 4400,
        ),
        *(str(2**bits - less) for bits in (7, 8, 16, 31, 32, 63, 64) for less in (0, 1)),
    ],
    "string": ['""', "''", '"\\"', '"\\0"', '"\\xff"', '"é"', '"%"', '"{"', '"{0}"', '"\\ud800"'],
    "variable": ["_", "größe", "main", "x²", "٣", "ﬁ"],
}
_STRAYS = [*"\0\r\t\f\\\"'`#@?\x85\u2028\ufeff\u0301😀", "/*", "{-", "\\\n"]


class Mutator:
    def __init__(self, *groups):
        """Each group of seeds is drawn on equally, however many it has."""
        self._groups = groups

    def seed(self, random):
        return random.choice(random.choice(self._groups))

    def mutate(self, text, random):
        changes = {self._replace: 10, self._splice: 8, _repeat: 2, _drop: 2, _move: 2, _spoil: 1}
        for _ in range(random.choice([1, 1, 1, 1, 1, 2, 3])):
            [change] = random.choices(list(changes), list(changes.values()))
            text = change(text, random) if _TOKEN.search(text) else self.seed(random)
        return text

    @cached_property
    def _keywords(self):
        """With the built-in functions: the longer names that several seeds have."""
        seeds = {seed for group in self._groups for seed in group}
        counts = Counter(name for seed in seeds for name in set(re.findall(r"\w\w\w+", seed)))
        return {"if", "in", "or", "to", "do", *(name for name, n in counts.items() if n > 2)}

    def _role(self, token):
        is_word = token.lastgroup == "name" and token[0].partition(".")[0] not in self._keywords
        return "variable" if is_word or token.lastgroup == "value" else token.lastgroup

    def _variables(self, text):
        return [token[0] for token in _TOKEN.finditer(text) if self._role(token) == "variable"]

    def _replace(self, text, random):
        """A token, with another of its role, which for a keyword had like neighbours."""
        tokens = list(_TOKEN.finditer(text))
        places = [place for place, token in enumerate(tokens) if token.lastgroup != "delimiter"]
        place = random.choice(places or [0])
        role, setting = self._role(tokens[place]), _setting(tokens, place)
        if role in _EXTREMES and random.random() < (0.1 if role == "variable" else 0.7):
            choices = _EXTREMES[role]
        elif role == "variable":
            choices = [*self._variables(text), "1", "2.5"]
        else:
            others = list(_TOKEN.finditer("\n".join(self.seed(random) for _ in range(6))))
            choices = [
                token[0]
                for place, token in enumerate(others)
                if self._role(token) == role and _setting(others, place) == setting
            ]
        choices = [choice for choice in choices if choice != tokens[place][0]]
        return _put(text, tokens[place].span(), random.choice(choices or [""]))

    def _splice(self, text, random):
        """A phrase of any seed, with this text's variables for those that it lacks."""
        context, span = _any_phrase(text, random)
        own = self._variables(text)
        names = defaultdict(lambda: random.choice(own or ["x"]), {name: name for name in own})
        for _ in range(10):
            donor = text if random.random() < 0.3 else self.seed(random)
            if spans := [each for each in _phrases(donor).get(context, ()) if each != span]:
                phrase = donor[slice(*random.choice(spans))]
                new = _TOKEN.sub(
                    lambda t: names[t[0]] if self._role(t) == "variable" else t[0], phrase
                )
                return _put(text, span, new)
        return _move(text, random)


def _setting(tokens, place):
    around = tokens[place - 1], tokens[(place + 1) % len(tokens)]
    return [token[0] if token.lastgroup == "delimiter" else token.lastgroup for token in around]


def _move(text, random):
    """Puts one of the text's phrases in the place of another, which may be inside or around it."""
    (_, span), (_, other) = _any_phrase(text, random), _any_phrase(text, random)
    return _put(text, span, text[slice(*other)])


def _repeat(text, random):
    """A line goes to another place as well, or a phrase comes twice."""
    if len(lines := text.split("\n")) > 2 and random.random() < 0.6:
        place = random.randrange(1, len(lines))
        indent = re.match(" *", lines[place])[0]
        lines.insert(place, indent + random.choice(lines).lstrip())
        return "\n".join(lines)
    (before, after, *_), (start, end) = _any_phrase(text, random)
    separator = next((each for each in (after, before) if each in (",", ";")), ",")
    return _put(text, (end, end), separator + text[start:end])


def _drop(text, random):
    """A token, or a phrase with the separator after it."""
    if random.random() < 0.3:
        return _put(text, random.choice(list(_TOKEN.finditer(text))).span(), "")
    (_, after, *_), (start, end) = _any_phrase(text, random)
    return _put(text, (start, text.find(after, end) + 1 if after in (",", ";") else end), "")


def _spoil(text, random):
    """Cuts the text short, or puts in what no token has."""
    place = random.randrange(len(text))
    return _put(text, (place, random.choice([place, len(text)])), random.choice(["", *_STRAYS]))


def _put(text, span, new):
    return text[: span[0]] + new + text[span[1] :]


def _any_phrase(text, random):
    phrases = [(context, span) for context, spans in _phrases(text).items() for span in spans]
    return random.choice(phrases or [(("", ""), (0, len(text)))])


@lru_cache(4096)
def _phrases(text):
    """Their spans, by the delimiters around them, and by whether they start as declarations do.

    A statement is one too, with its `=` or `:`.
    """
    found = defaultdict(list)

    def end(starts, after, offset):
        for before, start in dict.fromkeys(starts):
            if inside := text[start:offset].strip():
                first = text.index(inside, start)
                found[before, after, bool(re.match(r"[][\w]+ \w", inside))].append(
                    (first, first + len(inside))
                )

    levels = [[("\n", 0)] * 2]  # In each bracket: where the statement starts, and its last part.
    for token in _TOKEN.finditer(text + "\n"):
        mark, here = token[0], (token[0], token.end())
        if mark in _CLOSER:
            levels.append([here] * 2)
        elif mark in _CLOSER.values() and len(levels) > 1:
            end(levels.pop(), mark, token.start())
        elif mark in (",", ";", "\n"):
            end(levels[-1], mark, token.start())
            levels[-1] = [here] * 2
        elif token.lastgroup == "delimiter":
            end(levels[-1][1:], mark, token.start())
            levels[-1][1] = here
    return found
