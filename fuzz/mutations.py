"""Seeded ways to damage a file."""

import re

_EDGES = [
    0,
    1,
    2,
    3,
    8,
    16,
    64,
    1000,
    *(2**bits + step for bits in (7, 8, 15, 16, 28, 31, 32, 40, 63, 64) for step in (-2, -1, 0)),
]
_WORDS = (
    *b"[ ] @ : . ! # - / , { } ' \" & * | 0x -1 1e999 -> ( ) < > ~ _Z S_ I E N".split(),
    *(
        b" ",
        b"\t",
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"\xe2\x82",
        b" @ ",
        b"!Flat",
        b"!Attributes: ",
        b"!CFGChecksum: ",
        b"vtables ",
    ),
)
_NUMBER = re.compile(rb"(?<=0x)[0-9a-f]+|\b[0-9a-f]{6,}\b|\d+")


def mutate(data, regions, random):
    """With regions, which are (start, stop) pairs, only they change and the length stays."""
    damaged = bytearray(data)
    for _ in range(random.choice((1, 1, 1, 2, 2, 3, 6))):
        if not damaged:
            break
        if regions:
            start, stop = random.choice(regions)
            piece = damaged[start:stop]
            random.choice(_IN_PLACE)(piece, random)
            damaged[start:stop] = piece[: stop - start]
        elif b"\0" in data:
            random.choice(_IN_PLACE * 3 + _RESIZING)(damaged, random)
        else:
            random.choice(_TEXTUAL * 2 + _RESIZING)(damaged, random)
    return bytes(damaged)


def _place(data, random):
    """Headers come first and tables of contents often last, and a byte of either decides more than others."""
    near = random.randrange(min(len(data), 320))
    return random.choice((near, len(data) - 1 - near, *[random.randrange(len(data))] * 3))


def _flip_bit(data, random):
    data[_place(data, random)] ^= 1 << random.randrange(8)


def _any_byte(data, random):
    data[_place(data, random)] = random.randrange(random.choice((16, 256)))


def _word(data, random):
    size = random.choice((1, 2, 4, 4, 8, 8))
    at = _place(data, random)
    at -= at % size * (random.random() < 0.8)
    near = int.from_bytes(data[at : at + size], "little") + random.randint(-17, 17)
    value = random.choice(
        (near, near, random.choice(_EDGES), random.choice(_EDGES), len(data), len(data) - at)
    )
    data[at : at + size] = (value % 256**size).to_bytes(size, "little")


def _long_leb128(data, random):
    number = b"\xff" * random.choice((1, 2, 3, 4, 8, 9, 11)) + bytes([random.choice((0, 1, 0x0F, 0x7F))])
    at = _place(data, random)
    data[at : at + random.choice((1, len(number)))] = number


def _copy_over(data, random):
    source, at = _place(data, random), _place(data, random)
    piece = data[source - source % 4 :][: random.choice((4, 8, 16, 64))]
    data[at - at % 4 : at - at % 4 + len(piece)] = piece


def _cut(data, random):
    del data[_place(data, random) :]


def _delete(data, random):
    at = _place(data, random)
    del data[at : at + random.choice((1, 2, 8, 64))]


def _repeat(data, random):
    at = _place(data, random)
    data[at:at] = data[at : at + random.choice((1, 2, 8, 32))] * random.choice((1, 2, 50, 1500))


def _number(data, random):
    if found := _NUMBER.search(data, random.randrange(len(data))):
        others = _NUMBER.findall(data)
        value = random.choice(_EDGES)
        data[slice(*found.span())] = random.choice(
            (b"%d" % value, b"%x" % value, b"9" * 5000, *random.choices(others, k=3))
        )


def _insert_word(data, random):
    at = random.randrange(len(data))
    data[at : at + random.randrange(2)] = random.choice(_WORDS)


def _lines(data, random):
    lines = data.split(b"\n")
    at = random.randrange(len(lines))
    line, other = lines[at], random.choice(lines)
    lines[at : at + 1] = random.choice(
        ([], [other], [line, other], [line, line], [b" " + line], [line[1:]], [line + other])
    )
    data[:] = b"\n".join(lines)


_IN_PLACE = [_flip_bit, _any_byte, _word, _word, _long_leb128, _copy_over]
_RESIZING = [_cut, _delete, _repeat]
_TEXTUAL = [_number, _number, _insert_word, _lines, _flip_bit]
