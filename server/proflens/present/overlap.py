"""What `overlap` prints. The words are llvm-profdata's, so that scripts can read either."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from profcore.instr.model import ValueKind
from profcore.instr.overlap import EDGES, Counted, CountsOverlap, Shares
from profcore.sample.overlap import SamplesOverlap, Tally
from proflens.present.plain import printable

_TITLES = {
    EDGES: "Edge",
    ValueKind.CALL_TARGET: "IndirectCall",
    ValueKind.OPERATION_SIZE: "MemOP",
    ValueKind.VTABLE: "VTable",
}
_WIDTHS = {
    "Base weight": 15,
    "Test weight": 15,
    "Similarity": 13,
    "Overlap": 10,
    "Base unique": 14,
    "Test unique": 14,
    "Base samples": 15,
    "Test samples": 15,
    "Function name": 0,
}


def overlap_lines(result: CountsOverlap | SamplesOverlap, base: str, test: str) -> Iterator[str]:
    if isinstance(result, CountsOverlap):
        sums = result.shares[EDGES].base_sum, result.shares[EDGES].test_sum
        noun, lines = "edge", _of_counts(result, _heading(base, test))
    else:
        sums = result.program.base, result.program.test
        noun, lines = "sample", _of_samples(result, _heading(base, test))
    empty = [name for name, total in zip((base, test), sums, strict=True) if not total]
    if empty:
        lines = (f"Sum of {noun} counts for profile {name} is 0." for name in empty)
    return map(printable, lines)


def _heading(base: str, test: str) -> str:
    return f"Profile overlap information for base_profile: {base} and test_profile: {test}"


def _of_counts(result: CountsOverlap, heading: str) -> Iterator[str]:
    for function in result.functions:
        yield "Function level:"
        yield f"  Function: {function.name} (Hash={function.hash})"
        yield f"  # of edge counters overlap: {function.counters}"
        yield from _shares(function.shares)
    yield from (heading, "Program level:", f"  # of functions overlap: {result.overlapping}")
    if result.mismatched:
        yield f"  # of functions mismatch: {result.mismatched}"
    if result.only_in_test:
        yield f"  # of functions only in test_profile: {result.only_in_test}"
    yield from _shares(result.shares, result.mismatched, result.only_in_test)


def _shares(
    all_shares: Mapping[Counted, Shares], mismatched: int = 0, only_in_test: int = 0
) -> Iterator[str]:
    for counted, shares in all_shares.items():
        if not (shares.base_sum or shares.test_sum):
            continue
        title = _TITLES[counted]
        yield f"  {title} profile overlap: {shares.overlap:.3%}"
        if mismatched:
            yield f"  Mismatched count percentage ({title}): {shares.mismatched:.3%}"
        if only_in_test:
            yield f"  Percentage of {title} profile only in test_profile: {shares.only_in_test:.3%}"
        yield f"  {title} profile base count sum: {shares.base_sum}"
        yield f"  {title} profile test count sum: {shares.test_sum}"


def _of_samples(result: SamplesOverlap, heading: str) -> Iterator[str]:
    whole = result.program
    yield from (heading, "Program level:")
    yield f"  Whole program profile similarity: {whole.similarity:.3%}"
    yield f"  Whole program sample overlap: {whole.overlap:.3%}"
    yield f"    percentage of samples unique in base profile: {whole.only_base / whole.base:.3%}"
    yield f"    percentage of samples unique in test profile: {whole.only_test / whole.test:.3%}"
    yield f"    total samples in base profile: {whole.base}"
    yield f"    total samples in test profile: {whole.test}"
    yield from _tally("Function", "functions", result.all_functions)
    yield from _tally("Hot-function", "hot functions", result.hot_functions)
    yield from _tally("Hot-block", "hot blocks", result.hot_blocks)
    if result.functions:
        yield from ("Function-level details:", _row(*_WIDTHS))
    for name, each in result.functions.items():
        weights = each.base / whole.base, each.test / whole.test
        unique = each.only_base / (each.base or 1), each.only_test / (each.test or 1)
        shares = (f"{share:.2%}" for share in (*weights, each.similarity, each.overlap, *unique))
        yield _row(*shares, str(each.base), str(each.test), name)


def _tally(title: str, things: str, tally: Tally) -> Iterator[str]:
    yield f"  {title} overlap: {tally.overlap:.3%}"
    yield f"    overlap {things}: {tally.both}"
    yield f"    {things} unique in base profile: {tally.only_base}"
    yield f"    {things} unique in test profile: {tally.only_test}"


def _row(*cells: str) -> str:
    padded = (cell.ljust(width - 1) for cell, width in zip(cells, _WIDTHS.values(), strict=True))
    return " ".join(padded)
