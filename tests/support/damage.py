"""Real files, damaged on purpose."""

import random

EXTREMES = (b"\x00", b"\xff", b"\x80", b"\xff" * 4, b"\xff" * 8, b"\x00" * 8, b"\xff\xff\xff\x7f")


def damaged(data, count=200, seed=0):
    """Yield `count` truncations and mutations of `data`, the same ones each time."""
    rng = random.Random(seed)
    for _ in range(count):
        if rng.random() < 0.25:
            yield data[: rng.randrange(len(data))]
            continue
        mutant = bytearray(data)
        for _ in range(rng.choice((1, 1, 2, 8))):
            patch = rng.choice((*EXTREMES, rng.randbytes(1), rng.randbytes(1), rng.randbytes(2)))
            # Headers steer everything else, so they get a larger share.
            at = rng.randrange(min(len(data), rng.choice((256, len(data), len(data)))))
            mutant[at : at + len(patch)] = patch
        yield bytes(mutant[: len(data)])
