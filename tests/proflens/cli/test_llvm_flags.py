import re
from dataclasses import fields

import pytest

from profcore import HeapOptions, InstrOptions, SampleOptions
from profcore.kinds.options import MergeOptions
from proflens.cli.merge_flags import MERGE
from proflens.cli.show_flags import SHOW
from proflens.present.show import heap, instr, sample
from tests.support.merging import call, profdata, write_counts


def flags_of(command):
    return [flag for flags in command.sections.values() for flag in flags]


@pytest.mark.parametrize(
    "words", ["-o x", "--o x", "-o=x", "--output x", "-output x", "--output=x", "-o y -output=x"]
)
def test_spellings_of_a_value(words):
    assert MERGE.parse([*words.split(), "in"]) == ({"output": "x"}, ["in"])


@pytest.mark.parametrize(
    ("words", "truth"),
    [
        ("-sparse", True),
        ("--sparse=true", True),
        ("-sparse=1", True),
        ("--sparse=false", False),
        ("-sparse=FALSE", False),
        ("--sparse --sparse=0", False),
    ],
)
def test_spellings_of_a_switch(words, truth):
    assert MERGE.parse([*words.split(), "true"]) == ({"sparse": truth}, ["true"])


@pytest.mark.parametrize("words", ["-j 16", "-j16", "-j=0x10", "--num-threads=020", "-j 0b10000"])
def test_spellings_of_a_number(words):
    assert MERGE.parse(words.split()) == ({"threads": 16}, [])


def test_a_value_or_an_operand_may_start_with_a_dash():
    assert MERGE.parse(["-o", "-", "--", "--text", "-"]) == ({"output": "-"}, ["--text", "-"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_response_files_read_as_llvm_reads_them(tmp_path, monkeypatch, encoding):
    monkeypatch.chdir(tmp_path)
    for name in ("a b", "c'd", "e f", 'g"h', "#i", "@j"):
        write_counts(tmp_path / name, f=1)
    (tmp_path / "inner").write_text('"g\\"h" #i\n@j')
    text = "'a b'\r\n\"c'd\" \t-weighted-input=2,e\\ f\r\n@inner --dump-input-file-list"
    (tmp_path / "outer").write_text(text, encoding)
    ours = call("merge", "@outer").stdout
    assert ours == profdata("merge", "@outer")
    assert len(ours.splitlines()) == 6


def test_a_response_file_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "loop").write_text(f"'@{tmp_path / 'loop'}'")
    assert "includes itself" in call("merge", f"@{tmp_path / 'loop'}", status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("merge", "no input"),
        ("merge a -o", "-o: needs a value"),
        ("merge a --spares", "--spares is not a flag of proflens merge. Did you mean --sparse?"),
        ("merge a --sparse=yes", "neither true nor false"),
        ("merge a --text=false", "takes no value"),
        ("merge a -j -1", "not a whole number"),
        ("merge a -j 1_0", "not a whole number"),
        ("merge a --for-llvm 11", "between 12 and 23"),
        ("merge a --memprof-version=5", "between 0 and 4"),
        ("merge a --memprof-ave-lifetime-cold-threshold=nan", "not a number"),
        ("merge a --failure-mode=never", "any, all, warn"),
        ("merge a --function=(", "not a regular expression"),
        ("merge a --function=[[:digits:]]", "there is no class [:digits:]"),
        ("merge a --correlate=dwarf", "not one of debug-info, binary"),
        ("merge a --scheduler=", "needs an address"),
        ("merge --weighted-input=a", "not WEIGHT,PATH"),
        ("merge --weighted-input=0,a", "the weight 0"),
        ("merge --weighted-input=1.5,a", "the weight 1.5"),
        (f"merge --weighted-input={2**64},a", "the weight"),
        ("show", "one profile"),
        ("show a b", "one profile"),
        ("show a --detailed-summary-cutoffs=5,1000000", "between 0 and 999999"),
    ],
)
def test_wrong_calls(words, message):
    assert message in call(*words.split(), status=2).stderr


@pytest.mark.parametrize("command", [MERGE, SHOW], ids=lambda command: command.name)
def test_each_flag_of_llvm_profdata_is_taken_or_refused_by_name(command):
    theirs = set(re.findall(r"^ +--?([\w-]+)", profdata(command.name, "--help-hidden"), re.M))
    lacking = theirs - {name for flag in flags_of(command) for name in flag.names}
    lacking = {name for name in lacking if name != "h" and not name.startswith("help")}
    assert 0 < len(lacking) < len(theirs) / 3
    for name in lacking:
        message = call(command.name, f"-{name}=1", "input", status=2).stderr
        refusal = f"-{name} is a flag of llvm-profdata that proflens does not support"
        assert re.search(rf"{refusal}: \w.{{20}}", message)


@pytest.mark.parametrize("command", [MERGE, SHOW], ids=lambda command: command.name)
def test_each_value_that_llvm_profdata_lists_is_taken(command):
    listed = re.findall(
        r"--([\w-]+)=<value>.*\n((?: +=.*\n)+)", profdata(command.name, "--help-hidden")
    )
    assert listed
    for name, values in listed:
        for value in re.findall(r"^ +=(\S+)", values, re.M):
            assert command.parse([f"--{name}={value}"])[0]


@pytest.mark.parametrize("command", ["merge", "show"])
def test_the_version_is_a_flag_of_each_command(command):
    assert "version" in profdata(command, "--version")  # Its help leaves that out.
    assert call(command, "--version").stdout == call("--version").stdout


NAMES = ["parse", "parse2", "Parse_X", "a-b", "a]b", "a[b", "a.c:parse", "?f@@YAXXZ", "f@@YAXXZ"]


@pytest.mark.parametrize("flag", ["--function", "--no-function"])
@pytest.mark.parametrize(
    "pattern",
    [
        *(
            "^parse$",
            "2|X$",
            "^[[:lower:]]+[[:digit:]]$",
            "^[^[:upper:][:punct:]]+$",
            "[]x]",
            "[[]",
        ),
        *("[[:<:]]parse[[:>:]]", "a[[.-.]]b", r"a\[b", "[[:alpha:]_]{7}", "?f@@YAXXZ", "nothing"),
    ],
)
def test_function_filters_keep_what_llvm_profdata_keeps(tmp_path, flag, pattern):
    counts = write_counts(tmp_path / "counts", **dict.fromkeys(NAMES, 1))
    (tmp_path / "samples").write_text("".join(f"{name}:1:1\n 1: 1\n" for name in NAMES))
    for inputs in ([counts], ["--sample", tmp_path / "samples"]):
        words = ("merge", "--text", f"{flag}={pattern}", *inputs)
        assert call(*words) == (profdata(*words).encode(), "")


def unused_keys(command, *options):
    known = {field.name for kind in options for field in fields(kind)}
    return {flag.destination for flag in flags_of(command)} - known


def test_no_flag_misses_its_option():
    """The keys that remain are those that the commands themselves act on."""
    assert unused_keys(MERGE, MergeOptions, InstrOptions, HeapOptions, SampleOptions) == {
        *("weighted_input", "input_files", "dump_input_file_list", "output"),
        *("prof_sym_list", "remapping_file"),
        *("correlate", "max_debug_info_correlation_warnings"),  # Their help says: no effect.
    }
    assert unused_keys(SHOW, instr.ShowOptions, heap.ShowOptions, sample.ShowOptions) == {
        *("output", "kind", "binaries", "json", "max_debug_info_correlation_warnings"),
        "flow_sensitive",  # It changes nothing that llvm-profdata prints either.
    }
