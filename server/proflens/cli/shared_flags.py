"""The flags that `merge` and `show` have in common."""

import math

from proflens.cli.llvm_flags import Flag, number


def _threshold(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise ValueError(f"`{text}` is not a number of 0 or more")


OUTPUT = Flag("output|o FILE", "where to write (default: -, standard output)")
PROFILED_BINARY = Flag(
    "profiled-binary|binary-file FILE",
    "a program, library or debug file that the profile needs; may repeat. Needed only if its "
    "build id does not find it beside the profile or under the current folder",
    key="binaries",
    repeats=True,
)
PROFILE_ISFS = Flag("profile-isfs", "discriminators are flow-sensitive", key="flow_sensitive")
HEAP_THRESHOLDS = (
    Flag(
        "memprof-ave-lifetime-cold-threshold SECONDS",
        "for the summary: the shortest average lifetime that can be cold (default: 200)",
        _threshold,
    ),
    Flag(
        "memprof-lifetime-access-density-cold-threshold N",
        "cold is under N accesses per byte per second (default: 0.05)",
        _threshold,
    ),
    Flag(
        "memprof-min-ave-lifetime-access-density-hot-threshold N",
        "hot is over N accesses per byte per second (default: 1000)",
        _threshold,
    ),
    Flag("memprof-use-hot-hints", "count hot contexts"),
)
CORRELATION_WARNINGS = Flag(
    "max-debug-info-correlation-warnings N",
    "has no effect: correlation gives no warnings for single functions",
    number,
)
# These apply to every LLVM tool, or change how llvm-profdata reads any profile.
LACKING = {
    "print-options print-all-options": "it prints LLVM's internal settings",
    "profile-summary-contextless profile-summary-cutoff-hot profile-summary-hot-count": (
        "summaries and hot thresholds always follow LLVM's defaults"
    ),
    "profile-symbol-list-cutoff": "symbol lists are always read whole",
    "fs-discriminator-pass": "discriminators always keep all their bits",
}
