"""Profiles for the tests of reports, and what they hold, worked out one line at a time."""

from collections import Counter

from hypothesis import strategies

import pgokit
from support.builds import made_once
from support.commands import ROOT, pgokit_cli

WORDS, SERVER = ROOT / "examples/cpu/words", ROOT / "examples/heap/server"
# Names that are markup, formulas, numbers or escapes to some reader.
AWKWARD_NAMES = (
    "vector<T>::at",
    "</script><script>document.title='ran'</script>",
    "<!--<script>",
    "<img/src=x/onerror=document.title='ran'>",
    '=HYPERLINK("x")',
    "$data&amp;",
    "größe",
    "__proto__",
)


def example(program, recording):
    def make(folder):
        pgokit_cli("gen", program.with_name(recording), "--binary", program, "-o", folder / "profile")

    return made_once(("example", program.read_bytes()), make) / "profile"


def words_profile():
    return example(WORDS, "run.perfscript.gz")


def server_profile():
    return example(SERVER, "memprof.profraw")


def written(folder, text, name="profile.txt"):
    (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return folder / name


def flat_text(counts):
    return "".join(f"{name}:{count}:0\n 1: {count}\n" for name, count in counts.items())


def heap_profile(*contexts):
    """From (frames, bytes, is_cold), where frames are (name, offset), leaf first."""
    records = []
    for frames, size, is_cold in contexts:
        counters = {"alloc_count": 2, "total_size": size, "total_lifetime": 1_000_000 if is_cold else 10}
        context = pgokit.HeapContext([pgokit.HeapFrame(*frame) for frame in frames], counters)
        records.append(pgokit.HeapRecord(frames[0][0] if frames else "none", contexts=[context]))
    return pgokit.HeapProfile(records)


_FRAMES = strategies.tuples(strategies.sampled_from("abcde"), strategies.integers(0, 3))
# From stacks of (name, offset), outermost first, to counts.
STACKS = strategies.dictionaries(
    strategies.lists(_FRAMES, min_size=1, max_size=5).map(tuple),
    strategies.integers(1, 1000),
    min_size=1,
    max_size=12,
)


def as_text(stacks, *, contexts):
    """A text profile in which each stack is a calling context, or else a chain of inlined copies."""
    lines = []
    for (*callers, (leaf, offset)), count in stacks.items():
        if contexts:
            lines += [
                f"[{''.join(f'{name}:{site} @ ' for name, site in callers)}{leaf}]:{count}:0",
                f" {offset}: {count}",
            ]
            continue
        names = [name for name, _ in callers] + [leaf]
        lines.append(f"{names[0]}:{count}:0")
        lines += (
            f"{' ' * depth}{site}: {names[depth]}:{count}" for depth, (_, site) in enumerate(callers, 1)
        )
        lines.append(f"{' ' * len(names)}{offset}: {count}")
    return "\n".join(lines) + "\n"


def own_and_inclusive(stacks, key):
    own, inclusive = Counter(), Counter()
    for frames, count in stacks.items():
        own[key(frames[-1])] += count
        inclusive.update(dict.fromkeys(map(key, frames), count))
    return {each: (own[each], inclusive[each]) for each in inclusive}
