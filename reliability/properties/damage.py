"""The ways in which bytes and numbers go wrong."""

EDGES = sorted(
    {
        0,
        *(
            s * (2**n + d)
            for n in (0, 7, 8, 16, 31, 32, 63, 64)
            for d in (-1, 0, 1)
            for s in (1, -1)
        ),
    }
)


def number(chance, low, high, near=0):
    """Pick a number in range. It is often at the edge of an integer type, or close to `near`."""
    value = chance.choice(
        [chance.choice(EDGES), near + chance.randint(-2, 2), chance.randint(0, 2 * near + 8)]
    )
    return min(max(value, low), high)


def overwritten(chance, data, places):
    """Change a bit, a byte or a word in each place, and keep the length."""
    data = bytearray(data)
    for _ in range(places if data else 0):
        at = chance.randrange(len(data))
        patch = chance.choice(
            [
                bytes([data[at] ^ 1 << chance.randrange(8)]),
                chance.randbytes(chance.randint(1, 4)),
                (chance.choice(EDGES) % 2**32).to_bytes(4, chance.choice(["little", "big"])),
            ]
        )[: len(data) - at]
        data[at : at + len(patch)] = patch
    return bytes(data)


def damaged(chance, data, tokens):
    """Overwrite, cut or splice the data, or put some of the format's own `tokens` into it."""
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        start = chance.randint(0, len(data))
        end = min(start + chance.choice([0, 1, 1, 4, 32]), len(data))
        match chance.randrange(6):
            case 0 | 1:
                data = overwritten(chance, data, chance.randint(1, 3))
            case 2:
                data = data[:start] if chance.random() < 0.3 else data[:start] + data[end:]
            case 3:
                data = data[:end] + data[chance.randint(0, start) :]
            case _:
                times = 100_000 if chance.random() < 0.01 else chance.choice([1, 1, 1, 2, 70])
                data = data[:start] + chance.choice(tokens) * times + data[end:]
    return data
