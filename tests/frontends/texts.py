"""Long programs, from short patterns."""


def series(item, count, separator=" "):
    """`item` for each `n` from 1 to `count`, where `m` is the one before."""
    return separator.join(item.format(n=n, m=n - 1) for n in range(1, count + 1))
