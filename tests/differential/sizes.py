"""How large generated programs are."""


def draw_size(random):
    """Most are small. They try more cases in a given time, and need little reducing."""
    return random.choices([1, 2, 3], [12, 3, 1])[0]
