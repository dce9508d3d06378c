"""Gives a clean trace the flaws of hardware: lost and doubled records, interrupts, skid and bad stacks."""

import random
from dataclasses import dataclass

KERNEL = 0xFFFFFFFF81A00000
LIBRARY = 0x7F0000001000


@dataclass
class Sample:
    """Leaf frame and newest branch first."""

    stack: list[int]
    branches: list[tuple[int, int]]
    count: int | None = None

    def __str__(self):
        count = "" if self.count is None else f"{self.count}\n"
        branches = "".join(f" {source:#x}/{target:#x}/P/-/-/0 " for source, target in self.branches)
        if not self.stack:
            return f"{count} {self.branches[0][1]:16x}{branches}\n"
        return count + "".join(f"\t{frame:16x}\n" for frame in self.stack) + f"{branches}\n"


def parse(path):
    """The mmap lines and the samples of a trace that branchtrace wrote."""
    header, samples, stack = "", [], []
    for line in path.read_text().splitlines():
        if "PERF_RECORD" in line:
            header += line + "\n"
        elif "/" in line:
            fields = (word.split("/") for word in line.split() if "/" in word)
            samples.append(
                Sample(stack, [(int(source, 16), int(target, 16)) for source, target, *_ in fields])
            )
            stack = []
        elif line.strip():
            stack.append(int(line, 16))
    return header, samples


def lose_a_branch(sample, dice):
    del sample.branches[dice.randrange(1, len(sample.branches))]


def double_a_branch(sample, dice):
    at = dice.choice([0, dice.randrange(len(sample.branches))])
    sample.branches.insert(at, sample.branches[at])


def interrupt(sample, dice):
    at = dice.randrange(len(sample.branches))
    resumed = sample.branches[at][1]
    sample.branches[at:at] = [(KERNEL + 0x90, resumed), (KERNEL + 0x20, KERNEL + 0x80), (resumed, KERNEL)]


def return_from_interrupt(sample, dice):
    """With a user-space filter, hardware records only the way back."""
    at = dice.randrange(len(sample.branches))
    sample.branches.insert(at, (KERNEL + 0x90, sample.branches[at][1]))


def leave_without_return(sample, dice):
    at = dice.randrange(len(sample.branches))
    sample.branches.insert(at, (sample.branches[at][1], LIBRARY))


def split_an_instruction(sample, dice):
    at = dice.randrange(len(sample.branches))
    source, target = sample.branches[at]
    sample.branches[at] = dice.choice([(source + 1, target), (source, target + 1)])


def blank_a_branch(sample, dice):
    sample.branches[dice.randrange(len(sample.branches))] = (0, 0)


def shorten(sample, dice):
    del sample.branches[dice.randrange(2, 5) :]


def aggregate(sample, dice):
    sample.count = dice.randrange(1, 1000)


def skid(sample, dice):
    del sample.branches[: dice.randrange(1, 4)]


def move_the_leaf(sample, dice):
    sample.stack[0] = dice.choice(dice.choice(sample.branches))


def lose_a_frame(sample, dice):
    if len(sample.stack) > 1:
        del sample.stack[dice.randrange(1, len(sample.stack))]


def invalid_return_address(sample, dice):
    sample.stack.insert(dice.randint(1, len(sample.stack)), dice.choice(sample.branches)[0])


def library_frames(sample, dice):
    at = dice.randint(1, len(sample.stack))
    sample.stack[at:at] = [LIBRARY + 0x10, LIBRARY + 0x500][: dice.randint(1, 2)]


def kernel_leaf(sample, _dice):
    sample.stack[:0] = [KERNEL + 0x40, KERNEL + 0x400]


BRANCH_FLAWS = (
    *(lose_a_branch, double_a_branch, interrupt, return_from_interrupt, leave_without_return),
    *(split_an_instruction, blank_a_branch, shorten, aggregate, skid),
)
STACK_FLAWS = (move_the_leaf, lose_a_frame, invalid_return_address, library_frames, kernel_leaf)


def damage(trace, output, flaws, seed=0):
    """Writes the trace with one of the flaws in every other sample."""
    header, samples = parse(trace)
    dice = random.Random(seed)
    for sample in samples[1::2]:
        dice.choice(flaws)(sample, dice)
    output.write_text(header + "".join(map(str, samples)))
    return output
