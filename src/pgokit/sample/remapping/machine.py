"""Compiles the grammar into the tables that the parsing kernel runs."""

import functools
import itertools
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from pgokit.core.columns import I32
from pgokit.sample.remapping._forest import Op
from pgokit.sample.remapping.grammar import GRAMMAR

# An operation and two operands. An operand that is a string is a rule, not yet numbered.
_Instruction = tuple[Op, int | str, int]

_ALL_VALUES = -1


@dataclass(frozen=True)
class Machine:
    """A predictive parser.

    Attributes:
        choices: A trie with a row per state and a column per byte. An entry is an address in `code`, or
            `~state` to look at one more byte. Rule number `n` starts in state `n`.
        code: A row per instruction.
        rules: Each rule's number.
    """

    choices: I32
    code: I32
    rules: dict[str, int]


@functools.cache
def itanium_machine() -> Machine:
    return _Compiler(GRAMMAR).machine()


class _Compiler:
    def __init__(self, grammar: str) -> None:
        self._code: list[_Instruction] = [(Op.FAIL, 0, 0)]
        self._flags: dict[Hashable, int] = {}
        self._tags: dict[Hashable, int] = {}
        self._addresses: dict[str, dict[bytes, int]] = {}
        for rule, body in re.findall(r"^(\w+)\n((?: .*\n)+)", grammar + _loops(grammar), re.MULTILINE):
            self._addresses[rule] = dict(self._alternatives(rule, body))

    def machine(self) -> Machine:
        rules = {rule: number for number, rule in enumerate(self._addresses)}
        code = [(op, rules[a] if isinstance(a, str) else a, b) for op, a, b in self._code]
        return Machine(_trie(list(self._addresses.values())), np.array(code, np.int32), rules)

    def _alternatives(self, rule: str, body: str) -> Iterator[tuple[bytes, int]]:
        """Emits a rule's code, and yields each spelling of each head with its address."""
        for line in body.splitlines():
            heads, _, steps = line.partition(":")
            for consumed, seen in itertools.chain.from_iterable(map(_spellings, heads.split())):
                yield seen.encode(), len(self._code)
                if consumed:
                    self._code.append((Op.SKIP, len(consumed), 0))
                for step in steps.split():
                    self._code += self._instructions(step, default_tag=(rule, consumed))
                self._code.append((Op.RETURN, 0, 0))

    def _instructions(self, step: str, default_tag: Hashable) -> list[_Instruction]:
        sigil, word = step[0], step[1:]
        if sigil == "'":
            op = Op.ACCEPT if step.endswith("?") else Op.EXPECT
            return [(op, ord(byte), 0) for byte in word.rstrip("'?")]
        if sigil == "<":
            return [(Op[word[:-1].upper()], 0, 0)]
        if sigil == "=":
            tag, _, count = word.partition("/")
            return [(Op.NODE, _number(self._tags, tag or default_tag), int(count or _ALL_VALUES))]
        if sigil in "+-":
            return [(Op.SET if sigil == "+" else Op.CLEAR, 1 << _number(self._flags, word), 0)]
        if sigil in ">^":
            return [(Op.JUMP, word, 0) if sigil == ">" else (Op.CALL, word, True)]
        condition, conditional, rule = step.partition("?>")
        if not conditional:
            return [(Op.CALL, step.replace("*", "_until_"), False)]
        if sigil == "@":
            return [(Op.JUMP_IF_TAG, rule, _number(self._tags, condition[1:]))]
        return [(Op.JUMP_IF_FLAG, rule, 1 << _number(self._flags, condition))]


def _number(numbers: dict[Hashable, int], key: Hashable) -> int:
    return numbers.setdefault(key, len(numbers))


def _loops(grammar: str) -> str:
    """A rule for each `rule*E` in the grammar."""
    return "".join(
        f"{rule}_until_{end}\n {end}:\n *: {rule} >{rule}_until_{end}\n"
        for rule, end in dict.fromkeys(re.findall(r"(\w+)\*(\w)", grammar))
    )


def _spellings(head: str) -> Iterator[tuple[str, str]]:
    """Each text that fits a head: the part that is consumed, and the whole."""
    places = re.findall(r"\[(.*?)\]|([^)*])", head.replace("$", "\0"))
    for letters in itertools.product(*(_expand_digits(options) or byte for options, byte in places)):
        consumed, _, ahead = "".join(letters).partition("(")
        yield consumed, consumed + ahead


def _expand_digits(options: str) -> str:
    return re.sub(r"(\d)-(\d)", lambda span: "0123456789"[int(span[1]) : int(span[2]) + 1], options)


def _trie(rules: list[dict[bytes, int]]) -> I32:
    states = [[addresses.get(b"", 0)] * 256 for addresses in rules]
    for start, addresses in enumerate(rules):
        # Shortest first, so that a longer head falls back on the shorter one that it extends.
        for head in sorted(filter(None, addresses), key=len):
            state = states[start]
            for byte in head[:-1]:
                if state[byte] >= 0:
                    states.append([state[byte]] * 256)
                    state[byte] = ~(len(states) - 1)
                state = states[~state[byte]]
            state[head[-1]] = addresses[head]
    return np.array(states, np.int32)
