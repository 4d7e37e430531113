"""The flags of `proflens show`. As in llvm-profdata, those of another kind do nothing."""

from profcore.wire.cutoffs import SCALE
from proflens.cli import shared_flags
from proflens.cli.llvm_flags import Command, Flag, number, number_between, one_of


def _shares(text: str) -> tuple[int, ...]:
    return tuple(map(number_between(0, SCALE - 1), text.split(",")))


_GENERAL = (
    shared_flags.OUTPUT,
    Flag("instr", "show counts", key="kind", picks="instr"),
    Flag("memory", "show heap data, which may share a file with counts", key="kind", picks="heap"),
    Flag("sample", "show samples", key="kind", picks="sample"),
    shared_flags.PROFILED_BINARY,
    shared_flags.CORRELATION_WARNINGS,
    Flag("function NAME", "functions whose names hold NAME; for samples, the one that is NAME"),
    Flag("topn N", "list the N hottest functions", number),
    Flag("detailed-summary", "how many counts make up each share of the total"),
    Flag(
        "show-format FORMAT",
        "`text`, or `json` for samples; heap data is always `yaml`",
        one_of("text", "json", "yaml"),
    ),
)
_COUNTS = (
    Flag("all-functions", "list every function"),
    Flag("counts", "with each function, its counters"),
    Flag("ic-targets", "with each function, the targets of its indirect calls"),
    Flag("memop-sizes", "with each function, the sizes of its memory operations"),
    Flag("show-vtables", "with each function, the vtables of its virtual calls"),
    Flag("value-cutoff N", "leave out functions whose largest count is under N", number),
    Flag("list-below-cutoff", "list only the functions that --value-cutoff leaves out"),
    Flag("covered", "list only the names of the functions that ran"),
    Flag("showcs", "show the context-sensitive records"),
    Flag("text", "print the functions in the text format"),
    Flag("detailed-summary-cutoffs N,...", "the shares to summarize, in millionths", _shares),
    Flag("binary-ids", "list the build ids"),
    Flag("temporal-profile-traces", "list the orders in which functions were first called"),
    Flag("profile-version", "print the version of the format"),
)
_SAMPLES = (
    Flag("hot-func-list", "list the hot functions"),
    Flag("show-prof-sym-list", "list the binary's symbols"),
    Flag("show-sec-info-only", "list only the sections of an extbinary file"),
    Flag("json", "the same as --show-format=json"),
    shared_flags.PROFILE_ISFS,
)

SHOW = Command(
    name="show",
    operands="PROFILE",
    about="Print a profile as llvm-profdata show does. The file's bytes tell its kind.",
    sections={
        "any profile": _GENERAL,
        "counts": _COUNTS,
        "heap data": shared_flags.HEAP_THRESHOLDS,
        "samples": _SAMPLES,
    },
    lacking={
        **shared_flags.LACKING,
        "debug-info": "a binary's counters are shown only with a run: give its raw profile, "
        "and the binary as --binary-file",
    },
    examples="  proflens show --all-functions --counts app.profdata\n"
    "  proflens show memprof.profraw.4242\n"
    "  proflens show --hot-func-list app.afdo",
)
