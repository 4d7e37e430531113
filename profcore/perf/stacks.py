"""The second pass over a recording: one event's samples, added up by stack."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from profcore.perf.events import Context, Event
from profcore.perf.mappings import GENERATED, GUEST, KERNEL, UNKNOWN, AddressSpace, Module
from profcore.perf.recording import CPU_MODE, MODE_KERNEL, MODE_USER, Recording
from profcore.perf.records import CALLCHAIN_DEFERRED, Records, reading

# enum perf_callchain_context: entries of a call chain that say whose addresses follow.
CONTEXT_USER, CONTEXT_USER_DEFERRED, FIRST_CONTEXT = 2**64 - 512, 2**64 - 640, 2**64 - 4095

_MAX_CACHED = 1 << 16  # Chains and addresses as recorded, which differ in each process.

Address = tuple[Module, int]  # A module, and an offset in its file.
Stack = tuple[int, ...]
_NOWHERE: Address = UNKNOWN, 0


class Unwinder(Protocol):
    """Finds callers from the call frame information of the recorded binaries."""

    def unwind(
        self, space: AddressSpace, register_mask: int, registers: Sequence[int], stack: bytes
    ) -> tuple[list[int], bool]:
        """The interrupted instruction and each call above it, and whether the stack is cut."""

    def link_register(
        self, space: AddressSpace, register_mask: int, registers: Sequence[int], address: int
    ) -> int | None:
        """The return address, if the code at `address` still has it in a register."""


@dataclass
class Stacks:
    """A stack holds indexes into `addresses`, innermost first. A caller's is inside its call."""

    addresses: list[Address] = field(default_factory=list)
    weights: dict[Stack, list[int]] = field(default_factory=dict)  # Samples and period.
    # The period of those samples of each stack in which its outer callers were not recorded.
    cut: Counter[Stack] = field(default_factory=Counter)


def read_stacks(recording: Recording, event: int, unwinder: Unwinder | None) -> Stacks:
    """Without an unwinder, the stacks of `--call-graph dwarf` have only their innermost frame."""
    with reading(recording.file):
        return _StackReader(recording, unwinder).read(recording.header.events[event])


class _StackReader:
    def __init__(self, recording: Recording, unwinder: Unwinder | None) -> None:
        self._recording = recording
        self._unwinder = unwinder
        self._stacks = Stacks()
        self._indexes: dict[Address, int] = {}
        self._in_space: dict[AddressSpace, dict[int, int]] = {}
        self._cached = 0
        # Samples that wait for their user frames, by the cookie that those will carry.
        self._deferred: dict[int, list[tuple[AddressSpace, int, int, int]]] = {}

    def read(self, wanted: Event) -> Stacks:
        recording, stacks = self._recording, self._stacks
        space_at = recording.processes.space_at
        seen: dict[object, tuple[list[int], Stack | None]] = {}
        samples = Records(recording.file, recording.header).samples(self._add_deferred)
        for event, misc, ip, pid, time, period, layout, body in samples:
            if event is not wanted:
                continue
            space, mode = space_at(pid, time), misc & CPU_MODE
            key = (space, mode, ip, body[layout.leading.size :]) if layout.context_repeats else None
            if (found := seen.get(key)) is None:
                context = layout.context(body)
                chain = layout.words(context.callchain)
                if chain[-2:-1] == (CONTEXT_USER_DEFERRED,):
                    self._deferred.setdefault(chain[-1], []).append((space, mode, ip, period))
                    continue
                user, is_cut = self._user_addresses(layout, space, mode, ip, chain, context)
                stack = self._stack_of(space, mode, ip, user)
                found = stacks.weights.setdefault(stack, [0, 0]), stack if is_cut else None
                if len(seen) > _MAX_CACHED:
                    seen.clear()
                if key:
                    seen[key] = found
            weights, cut = found
            weights[0] += 1
            weights[1] += period
            if cut:
                stacks.cut[cut] += period
        for cookie in list(self._deferred):
            self._release(cookie, [])
        return stacks

    def _user_addresses(
        self,
        event: Event,
        space: AddressSpace,
        mode: int,
        ip: int,
        chain: Sequence[int],
        context: Context,
    ) -> tuple[list[int], bool]:
        """Innermost first, and whether outer ones are missing."""
        registers, mask = event.words(context.registers), event.register_mask
        unwinder = self._unwinder
        if unwinder and event.copies_stack and (registers or mode == MODE_USER):
            return unwinder.unwind(space, mask, registers, context.stack)
        user = chain[chain.index(CONTEXT_USER) + 1 :] if CONTEXT_USER in chain else ()
        if event.has_branch_call_stack:
            branches = event.words(context.branches)
            # In the kernel, only the newest call's target shows which function was running.
            innermost = user[:1] or ((ip,) if mode == MODE_USER else branches[1:2])
            return [*innermost, *branches[::3]], False
        if unwinder and registers and user:
            # On AArch64 a leaf function makes no frame record, so the chain skips its caller.
            caller = unwinder.link_register(space, mask, registers, user[0])
            if caller and (caller,) != user[1:2]:
                user = user[0], caller, *user[1:]
        is_cut = (
            len(chain) > event.max_stack
            and sum(entry < FIRST_CONTEXT for entry in chain) >= event.max_stack
        )
        return _calls(user), is_cut

    def _stack_of(self, space: AddressSpace, mode: int, ip: int, user: list[int]) -> Stack:
        if mode == MODE_USER:
            user[:1] = [ip]  # A precise event knows it better than the interrupt's registers.
        if self._cached > _MAX_CACHED:
            self._in_space, self._cached = {}, 0
        known = self._in_space.setdefault(space, {})
        stack = [known[at] if at in known else self._look_up(space, at) for at in user]
        if (unknown := self._indexes.get(_NOWHERE)) in stack:
            # Past a function with no frame pointer, the kernel takes any words for addresses.
            stack[1:] = [index for index in stack[1:] if index != unknown]
        if mode != MODE_USER:
            outside = KERNEL if mode == MODE_KERNEL else GUEST if mode else UNKNOWN
            stack.insert(0, self._index_of((outside, 0)))
        return tuple(stack)

    def _look_up(self, space: AddressSpace, address: int) -> int:
        mapping = space.find(address)
        if mapping is None or mapping.module == GENERATED:
            index = self._index_of((GENERATED if mapping else UNKNOWN, 0))
        else:
            index = self._index_of((mapping.module, address - mapping.bias))
        self._in_space[space][address] = index
        self._cached += 1
        return index

    def _index_of(self, address: Address) -> int:
        if address not in self._indexes:
            self._indexes[address] = len(self._indexes)
            self._stacks.addresses.append(address)
        return self._indexes[address]

    def _add_deferred(self, kind: int, _: int, body: bytes) -> None:
        """Since Linux 6.19, the user frames may follow when the task leaves the kernel."""
        if kind == CALLCHAIN_DEFERRED and self._deferred:
            words = self._recording.header.events[0].words(body.ljust(16, b"\0"))
            entries = words[2 : 2 + words[1]]
            self._release(words[0], _calls([at for at in entries if at < FIRST_CONTEXT]))

    def _release(self, cookie: int, user: list[int]) -> None:
        for space, mode, ip, period in self._deferred.pop(cookie, ()):
            stack = self._stack_of(space, mode, ip, user.copy())
            weights = self._stacks.weights.setdefault(stack, [0, 0])
            weights[0] += 1
            weights[1] += period


def _calls(chain: Sequence[int]) -> list[int]:
    """All but the first are return addresses, which may belong to the line after the call."""
    return [*chain[:1], *[address - 1 for address in chain[1:]]]
