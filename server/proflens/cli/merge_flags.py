"""The flags of `proflens merge`. Each lands in the field of the options that has its key."""

from profcore.kinds.options import FAILURE_MODES
from profcore.merging.inputs import WeightedInput
from profcore.wire.cutoffs import SCALE
from profcore.wire.patterns import compile_pattern
from proflens.cli import shared_flags
from proflens.cli.llvm_flags import Command, Flag, number, number_between, one_of


def _pattern(text: str) -> str:
    compile_pattern(text)
    return text


def _address(text: str) -> str:
    if not text.strip():
        raise ValueError("needs an address, such as tcp://scheduler:8786")
    return text


_INPUTS = (
    Flag(
        "weighted-input WEIGHT,INPUT",
        "an input that counts WEIGHT times; may repeat",
        WeightedInput.parse,
        repeats=True,
    ),
    Flag(
        "input-files|f FILE",
        "a list with one [WEIGHT,]INPUT on each line; - is standard input",
        repeats=True,
    ),
    Flag("dump-input-file-list", "print each input file with its weight, and stop"),
    Flag(
        "failure-mode MODE",
        "fail if `any` input is bad (default), only if `all` are, or just `warn`",
        one_of(*FAILURE_MODES),
    ),
    Flag("instr", "insist on counts or heap data", key="kind", picks="instr"),
    Flag("sample", "insist on samples", key="kind", picks="sample"),
    shared_flags.PROFILED_BINARY,
    Flag("debug-info FILE", "the same as --binary-file", key="binaries", repeats=True),
    Flag(
        "debug-file-directory FOLDER",
        "another folder to search for binaries; may repeat",
        key="search_roots",
        repeats=True,
    ),
    Flag(
        "correlate KIND",
        "has no effect: the binary tells whether it is `debug-info` or `binary`",
        one_of("debug-info", "binary", ""),
    ),
    shared_flags.CORRELATION_WARNINGS,
    Flag("num-threads|j N", "the most processes to use (default: every core)", number, "threads"),
    Flag("scheduler ADDRESS", "merge on a Dask cluster that can read the inputs", _address),
)
_OUTPUT = (
    shared_flags.OUTPUT,
    Flag("text", "write text; heap data is written as YAML", key="format", picks="text"),
    Flag("binary", "write an indexed file, or plain binary samples", key="format", picks="binary"),
    Flag(
        "extbinary",
        "write an indexed file, or extensible binary samples (default)",
        key="format",
        picks="extbinary",
    ),
    Flag("for-llvm N", "write what LLVM N reads, from 12 to 23", number_between(12, 23)),
    Flag("write-prev-version", "write indexed version 11"),
    Flag("function REGEX", "keep only the functions that match (not heap data)", _pattern),
    Flag("no-function REGEX", "drop the functions that match (not heap data)", _pattern),
)
_COUNTS = (
    Flag("sparse", "leave out functions that never ran"),
    Flag("keep-vtable-symbols", "keep the names of vtables"),
    Flag(
        "temporal-profile-trace-reservoir-size N",
        "the most traces to keep (default: 100)",
        number,
        "max_traces",
    ),
    Flag(
        "temporal-profile-max-trace-length N",
        "the most functions in a trace (default: 10000)",
        number,
        "max_trace_length",
    ),
)
_HEAP = (
    Flag("memprof-version N", "from 0 to 4 (default: 3)", number_between(0, 4)),
    Flag("memprof-full-schema", "keep every statistic, not only those that the compiler uses"),
    *shared_flags.HEAP_THRESHOLDS,
)
_SAMPLES = (
    Flag("event NAME", "the event to take from perf recordings (default: the first of each)"),
    Flag("use-md5", "store hashes in place of names (extbinary)"),
    Flag("compress-all-sections", "compress with zlib (extbinary)", key="compress"),
    Flag("split-layout", "keep functions with and without inlinees apart (extbinary)"),
    Flag("gen-partial-profile", "mark the profile as partial (extbinary)", key="partial"),
    Flag("extbinary-write-vtable-type-prof", "keep vtable counts", key="write_vtables"),
    Flag("prof-sym-list FILE", "add the binary's symbols, one on each line"),
    Flag("drop-profile-symbol-list", "drop the inputs' symbol lists", key="drop_symbols"),
    Flag("remapping-file|r FILE", "rename functions, by lines of `OLD NEW`"),
    Flag("match-to BINARY", "rewrite an old profile for this build; may repeat", repeats=True),
    Flag("remap FILE", "for --match-to: LLVM's rules for renamed C++ names"),
    Flag("profile-revision REV", "for --match-to: the git revision that was profiled"),
    Flag(
        "convert-sample-profile-layout LAYOUT",
        "`nest` calling contexts as inlinees, or make everything `flat`",
        one_of("nest", "flat"),
        "layout",
    ),
    Flag(
        "generate-merged-base-profiles",
        "when nesting, also add each context to its function",
        key="merged_base_profiles",
    ),
    Flag("sample-merge-cold-context", "fold cold contexts together", key="merge_cold_contexts"),
    Flag("sample-trim-cold-context", "drop cold contexts", key="trim_cold_contexts"),
    Flag(
        "sample-frame-depth-for-cold-context N",
        "the frames that a folded context keeps (default: 1)",
        number_between(1, 2**32 - 1),
        "cold_context_depth",
    ),
    Flag("profile-summary-cold-count N", "contexts under N samples are cold", number, "cold_count"),
    Flag(
        "profile-summary-cutoff-cold N",
        "or those past N millionths of all samples (default: 999999)",
        number_between(1, SCALE - 1),
        "cold_cutoff",
    ),
    shared_flags.PROFILE_ISFS,
)

MERGE = Command(
    name="merge",
    operands="INPUT... -o OUTPUT",
    about="Add profiles up, or convert one, as llvm-profdata merge does.\n"
    "An input is a file or a folder, and a file's bytes tell its kind.",
    sections={
        "inputs": _INPUTS,
        "output": _OUTPUT,
        "counts": _COUNTS,
        "heap data": _HEAP,
        "samples": _SAMPLES,
    },
    lacking={
        **shared_flags.LACKING,
        "gcc": "GCC's format can only be read, in llvm-profdata too",
        "compbinary": "LLVM 17 dropped the compact format. Use --extbinary --use-md5",
        "debuginfod": "nothing is fetched from the network. Use --debug-file-directory",
        "output-size-limit": "functions are not dropped to fit a size. --use-md5 and "
        "--compress-all-sections make a sample profile smaller",
        "supplement-instr-with-sample suppl-min-size-threshold zero-counter-threshold "
        "instr-prof-cold-threshold": "counts are never adjusted to fit a sample profile",
        "memprof-random-hotness memprof-random-hotness-seed": (
            "it replaces measured heap data with random values, to test the compiler"
        ),
    },
    examples="  proflens merge runs/ -o app.profdata\n"
    "  proflens merge --weighted-input=3,typical.profraw rare.profraw -o app.profdata\n"
    "  proflens merge memprof.profraw.* -o app.memprofdata\n"
    "  proflens merge perf.data -o app.afdo\n"
    "  proflens merge old.afdo --match-to build/app -o new.afdo\n"
    "  proflens merge --text app.afdo",
)
