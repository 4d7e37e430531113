"""Unwinding: against `perf script`, and at every instruction against an emulator's own calls."""

from collections import Counter

import pytest
import unicorn
from unicorn import arm64_const, x86_const

from profcore.binary import open_binary
from profcore.perf import events
from profcore.perf.stacks import CONTEXT_USER
from profcore.wire.files import InputFile
from tests.support.perf import (
    CLOCK,
    FRAME_POINTERS,
    Writer,
    build,
    our_stacks,
    perfs_stacks,
    record,
)

STACK_TOP = 0x7000_0000
X86_NAMES = "RAX RBX RCX RDX RSI RDI RBP RSP RIP EFLAGS CS SS R8 R9 R10 R11 R12 R13 R14 R15"
X86 = [getattr(x86_const, f"UC_X86_REG_{name}") for name in X86_NAMES.split()]
ARM = [getattr(arm64_const, f"UC_ARM64_REG_X{n}") for n in range(31)]
ARM += [arm64_const.UC_ARM64_REG_SP, arm64_const.UC_ARM64_REG_PC]
# The emulator's machine and mode, perf's mask, its registers, and the stack pointer among them.
MACHINES = {
    "x86_64": (unicorn.UC_ARCH_X86, unicorn.UC_MODE_64, 0xFF0FFF, X86, 7),
    "aarch64": (unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM, 2**33 - 1, ARM, 31),
}


@pytest.mark.parametrize("compiler", ["clang++-22", "g++"])
def test_stacks_are_those_of_perf_script(tmp_path, compiler):
    app = build(tmp_path, "stacks.cpp", compiler=compiler)
    path = record(tmp_path, *CLOCK, "--call-graph", "dwarf", "-m", "512", "./app", "1500")
    ours, theirs = our_stacks(path, app), perfs_stacks(path)
    assert ours.total() == theirs.total() > 200
    assert (ours & theirs).total() >= 0.99 * theirs.total()


def emulate(folder, machine, flags):
    """Build bare.c. Return it, and the registers, stack and true calls before each instruction.

    A call is the last byte of its instruction.
    """
    link = ("-nostdlib", "-static", "-fuse-ld=lld", f"--target={machine}-linux-gnu")
    app = build(folder, "bare.c", *link, *flags, compiler="clang-22")
    binary, (kind, mode, _, registers, sp) = open_binary(InputFile.at(app)), MACHINES[machine]
    entries = {symbol.name: symbol.address for symbol in binary.symbols}
    emulator = unicorn.Uc(kind, mode)
    emulator.mem_map(0x20_0000, 1 << 20)
    emulator.mem_map(STACK_TOP - (1 << 16), 1 << 16)
    emulator.mem_write(binary.section_address(".text"), binary.section(".text"))
    emulator.reg_write(registers[sp], STACK_TOP - 8 * (machine == "x86_64") - 16)
    steps, returns, following = [], [], 0

    def before(_, address, size, __):
        nonlocal following
        if returns and address == returns[-1]:
            returns.pop()
            if not returns:
                emulator.emu_stop()
        elif address in entries.values() and steps:
            returns.append(following)
        following = address + size
        values = [emulator.reg_read(register) for register in registers]
        stack = bytes(emulator.mem_read(values[sp], STACK_TOP - values[sp]))
        steps.append((values, stack, [address, *(each - 1 for each in reversed(returns))]))

    emulator.hook_add(unicorn.UC_HOOK_CODE, before)
    emulator.emu_start(entries["_start"], 0)
    assert max(len(calls) for _, _, calls in steps) == 7
    return binary, steps


def as_offsets(binary, calls):
    ((address, _, offset),) = binary.code_segments
    return tuple((str(binary.path), each - address + offset) for each in calls)


@pytest.mark.parametrize(
    ("machine", "flags"),
    [
        ("x86_64", ["-fasynchronous-unwind-tables"]),
        ("x86_64", ["-fno-asynchronous-unwind-tables"]),  # Leaves only .debug_frame.
        ("aarch64", ["-fasynchronous-unwind-tables"]),
        ("aarch64", ["-fasynchronous-unwind-tables", "-fomit-frame-pointer"]),
        ("aarch64", ["-fasynchronous-unwind-tables", "-mbranch-protection=pac-ret"]),
    ],
)
def test_the_stack_is_right_at_every_instruction(tmp_path, machine, flags):
    binary, steps = emulate(tmp_path, machine, flags)
    fields = events.CALLCHAIN | events.REGS_USER | events.STACK_USER
    writer = Writer(fields, machine=machine, registers=MACHINES[machine][2])
    writer.map_binary(binary.path)
    for values, stack, calls in steps:
        if "-mbranch-protection=pac-ret" in flags:  # The emulated processor does not sign.
            values[30] |= 0x2A << 48 if values[30] else 0
        writer.sample(calls[0], registers=values, stack=stack)
    found = our_stacks(writer.save(tmp_path / "perf.data"), binary.path)
    assert found == Counter(as_offsets(binary, calls) for _, _, calls in steps)


def test_the_link_register_gives_the_caller_of_an_aarch64_leaf(tmp_path):
    flags = FRAME_POINTERS[0], "-momit-leaf-frame-pointer", "-fasynchronous-unwind-tables"
    binary, steps = emulate(tmp_path, "aarch64", flags)
    writer = Writer(events.CALLCHAIN | events.REGS_USER, machine="aarch64", registers=1 << 30)
    writer.map_binary(binary.path)
    (leaf,) = (each for each in binary.symbols if each.name == "leaf")
    in_leaf = [step for step in steps if 0 <= step[2][0] - leaf.address < leaf.size]
    for values, stack, calls in in_leaf:
        chain, frame = [CONTEXT_USER, calls[0]], values[29]
        while frame:  # As the kernel walks the frame records.
            record = stack[frame - values[31] :]
            frame, link = (int.from_bytes(record[at : at + 8], "little") for at in (0, 8))
            chain += [link] * bool(link)
        assert calls[1] + 1 not in chain
        writer.sample(calls[0], chain=chain, registers=[values[30]])
    found = our_stacks(writer.save(tmp_path / "perf.data"), binary.path)
    assert found == Counter(as_offsets(binary, calls) for _, _, calls in in_leaf) != {}
