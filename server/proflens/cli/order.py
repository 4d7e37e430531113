"""`proflens order`."""

from __future__ import annotations

from collections.abc import Iterator

from profcore.binary.demangle import without_file
from profcore.kinds.analyses import FunctionOrder, order
from proflens.cli import shared_flags
from proflens.cli.llvm_flags import Command, Flag, number
from proflens.cli.output import refuse_to_replace, write_lines
from proflens.present.plain import printable

_FLAGS = (
    shared_flags.OUTPUT,
    Flag("num-test-traces N", "keep the last N traces aside, to measure the order with", number),
)
ORDER = Command(
    name="order",
    operands="PROFILE",
    about="Order functions so that start-up touches few pages, as llvm-profdata order does.\n"
    "Build with -fprofile-generate -mllvm -pgo-temporal-instrumentation to record the traces.",
    sections={"flags": _FLAGS},
    lacking=shared_flags.LACKING,
    examples="  proflens order app.profdata -o app.order\n"
    "  clang++ -ffunction-sections -fuse-ld=lld -Wl,--symbol-ordering-file=app.order app.cpp",
)


def run(argv: list[str]) -> int:
    given, operands = ORDER.parse(argv)
    if len(operands) != 1:
        ORDER.refuse(f"give one profile, not {len(operands)}")
    output = given.get("output", "-")
    refuse_to_replace(ORDER, operands, output)
    result = order(operands[0], test_traces=given.get("num_test_traces", 0))
    write_lines(output, map(printable, _lines(result)))
    return 0


def _lines(result: FunctionOrder) -> Iterator[str]:
    yield f"# Ordered {len(result.names)} functions"
    if result.page_fault_area is not None:
        yield f"# Total area under the page fault curve: {result.page_fault_area:e}"
    yield '# For Mach-O, a symbol may need a leading "_" before -order_file finds it.'
    for name in result.names:
        if (symbol := without_file(name)) != name:
            yield f"# {name.removesuffix(symbol)[:-1]}"
        yield symbol
