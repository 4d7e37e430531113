"""Unchanged text is never called changed, and an edit costs no more lines than it must."""

import shutil
from codecs import BOM_UTF8

import pytest

from profcore.binary.demangle import display_name
from profcore.source.check import Text, expected_from_dwarf, mismatch
from profcore.source.names import identifier, without_clone_suffix
from profcore.workspace import Workspace
from tests.support.builds import COVERAGE, run_counted
from tests.support.counting import opened
from tests.support.tools import PROGRAMS, run
from tests.support.workspaces import age, codes, counts, project, write

MACROS = """\
#define APPLY(f, x) f(x)
#define HALF(x) ((x) / 2)
int main(int argc, char **argv) {
  int total = 0;
  for (int i = 0; i < 6; i++) {
    if (i > 3)
      total += APPLY(HALF, i);
    else
      total += 1;
  }
  return total < 0;
}
"""


def report(root, source):
    return Workspace([root]).snapshot.report(source)


def saved_after_the_build(root):
    """As after a checkout: the times no longer vouch for the text."""
    for path in root.rglob("*"):
        if path.suffix not in (".c", ".cpp", ".rs"):
            age(path, 60)


def build_unusual(root, compiler, *flags):
    name = "unusual.rs" if compiler == "rustc" else "unusual.cpp"
    source = shutil.copy(PROGRAMS / "unusual" / name, root / name)
    language = "--edition=2021" if compiler == "rustc" else "-std=c++20"
    run(compiler, language, *flags, source, "-o", root / "app")
    return source


@pytest.mark.parametrize(
    "command", [("clang++-22", *COVERAGE), ("rustc", "-Cinstrument-coverage")], ids=["c++", "rust"]
)
def test_unusual_text_keeps_its_counts(tmp_path, command):
    source = build_unusual(tmp_path, *command)
    run_counted(tmp_path / "app", tmp_path / "a.profraw")
    saved_after_the_build(tmp_path)
    found = report(tmp_path, source)
    assert (found.source, codes(found)) == ("assumed", [])
    lines = source.read_text(encoding="utf-8").split("\n")
    not_comments = [n for n, line in enumerate(lines[1:], 2) if line.lstrip().startswith("//")]
    assert not_comments
    assert all(counts(found)[n] == 1 for n in not_comments)


@pytest.mark.parametrize("compiler", ["clang++-22", "g++", "rustc"])
def test_every_position_in_the_line_table_fits(tmp_path, compiler):
    """The standard library's headers are checked too: `= default`, `operator<`, `X::` alone."""
    build_unusual(tmp_path, compiler, "-g")
    binary, texts, checked = opened(tmp_path / "app"), {}, 0
    for function in binary.dwarf.functions():
        if (path := tmp_path / function.file).is_file():
            text = texts[path] = texts.get(path) or Text(path.read_bytes().splitlines())
            positions = [p[1:] for p in binary.dwarf.places_of(function) if p.file == function.file]
            name, line = display_name(function.symbol), function.decl_line
            is_named = not function.artificial
            expected = expected_from_dwarf(binary, name, line, positions, text, is_named=is_named)
            assert mismatch(expected, text.lines) is None, (path, name)
            checked += len(expected.marks)
    assert checked > 100


def test_a_macro_passed_to_a_macro(tmp_path):
    source = project(tmp_path, text=MACROS)
    saved_after_the_build(tmp_path)
    found = report(tmp_path, source)
    assert ([counts(found)[n] for n in (1, 2, 7, 9)], codes(found)) == ([2, 2, 2, 4], [])


@pytest.mark.parametrize("flags", [(), ("-g",)], ids=["no checksum", "checksum"])
@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("i > 3", "i >= 1000", 6), ("argv", "arguments", 3), ("/ 2)", "/ 200)", 2)],
    ids=["condition", "parameters", "macro"],
)
def test_an_edit_within_a_line_costs_only_that_line(tmp_path, flags, old, new, line):
    source = project(tmp_path, *flags, text=MACROS)
    saved_after_the_build(tmp_path)
    write(source, MACROS.replace(old, new))
    edited = report(tmp_path, source)
    assert [(p.code, p.line) for p in edited.problems] == [("source-changed", line)]
    assert (edited.source, [f.name for f in edited.functions]) == ("changed", ["main"])

    write(source, MACROS)
    expected = counts(report(tmp_path, source))
    del expected[line]
    assert counts(edited) == expected


@pytest.mark.parametrize(
    "edited",
    [
        MACROS.replace("  return", "  total++;\n  return"),
        MACROS.replace("i > 3", "i > 300").replace("+= 1;", "+= 100;"),
    ],
    ids=["the end moved", "two lines"],
)
def test_an_edit_that_may_have_moved_lines_costs_the_function(tmp_path, edited):
    """The file is older than the binary, as when a stale build is downloaded."""
    source = project(tmp_path, text=MACROS)
    age(write(source, edited), 60)
    found = report(tmp_path, source)
    assert (counts(found), codes(found)) == ({}, ["source-changed"])


def test_one_odd_line_is_no_edit_in_a_file_that_is_older_than_its_binary(tmp_path):
    source = project(tmp_path, text=MACROS)
    age(write(source, MACROS.replace("i > 3", "i >= 1000")), 60)
    found = report(tmp_path, source)
    assert (counts(found)[6], found.source, codes(found)) == (6, "assumed", [])


@pytest.mark.parametrize("flag", ["-save-temps", "-DGENERATED"])
def test_columns_of_preprocessed_or_generated_code(tmp_path, flag):
    body = "  sink   =   SCALE(n)   +   sink;\n  sink =      SCALE(sink)   ^ n;\n"
    head = "#define SCALE(x) ((x) * 1000003)\nvolatile int sink;\nint main(int n, char **argv) {\n"
    source = write(tmp_path / "a.c", f"{head}{body}}}\n")
    shown = source
    if flag == "-DGENERATED":
        write(source, f'{head}#line 4 "a.y"\n{body}}}\n')
        shown = write(tmp_path / "a.y", "\n\n\n$$ = $1 + $2;\n$$ = $2;\n")
    run("clang-22", "-g", flag, "a.c", "-o", "app", cwd=tmp_path)
    write(tmp_path / "a.afdo", "main:9:1\n 1: 4\n 2: 5\n")
    found = report(tmp_path, shown)
    assert ([line.samples.samples for line in found.lines], codes(found)) == ([4, 5], [])

    age(write(shown, shown.read_text().replace("\n", "\n\n")), 60)
    shutil.copyfile(tmp_path / "app", tmp_path / "copy")
    (tmp_path / "app").unlink()
    found = report(tmp_path, shown)
    assert (found.lines, "source-changed" in codes(found)) == ((), True)


@pytest.mark.parametrize("flags", [(), ("-g",)], ids=["no checksum", "checksum"])
@pytest.mark.parametrize(("built", "now"), [(BOM_UTF8, BOM_UTF8), (BOM_UTF8, b""), (b"", BOM_UTF8)])
def test_a_byte_order_mark_is_no_edit(tmp_path, flags, built, now):
    text = b"int main(int argc, char **argv) { return argc > 9 ? 1 : 0; }\n"
    source = project(tmp_path, *flags, text=built + text)
    saved_after_the_build(tmp_path)
    found = report(tmp_path, write(source, now + text))
    assert (counts(found), codes(found)) == ({1: 1}, [])


def test_rust_with_a_byte_order_mark_and_doctests(tmp_path):
    library = """\
pub fn one() -> u32 { 1 }
/// ```
/// struct Unit;
/// impl Unit { fn get(&self) -> u32 { lib::twice(2) } }
/// assert_eq!(lib::same(Unit).get(), 4);
/// ```
pub fn twice(n: u32) -> u32 {
    n * 2
}
pub fn same<T>(value: T) -> T {
    value
}
"""
    source = write(tmp_path / "lib.rs", BOM_UTF8 + library.encode())
    flags = ("--edition=2021", "-Cinstrument-coverage", source)
    run("rustc", "--crate-type=lib", *flags, cwd=tmp_path)
    persist = ("-Zunstable-options", "--persist-doctests=tests", "--extern=lib=liblib.rlib")
    environment = {"RUSTC_BOOTSTRAP": 1, "LLVM_PROFILE_FILE": tmp_path / "a.profraw"}
    run("rustdoc", "--test", *flags, *persist, cwd=tmp_path, env=environment)
    saved_after_the_build(tmp_path)
    found = report(tmp_path, source)
    assert (counts(found), codes(found)) == ({1: 0, **dict.fromkeys(range(7, 13), 1)}, [])


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1252", "d\xe9j\xe0 vu \u20ac"), ("koi8-r", "счёт"), ("shift_jis", "カウンタx")],
)
def test_an_editor_may_decode_a_legacy_encoding(tmp_path, encoding, words):
    text = MACROS.replace("+= 1;", f"+= 1;  /* {words} */")
    source = project(tmp_path, text=text.encode(encoding))
    annotations = Workspace([tmp_path]).snapshot.measure(source)
    assert (counts(annotations.on(text))[9], annotations.on(text).source) == (4, "assumed")
    assert counts(annotations.on(f"\n{text}"))[10] == 4
    assert 9 not in counts(annotations.on(text.replace("+= 1;", "+= 2;")))


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("_Z4uptoi.resume", "_Z4uptoi"),
        ("f.constprop.0.isra.0.cold", "f"),
        ("f.part.3.lto_priv.0", "f"),
        ("f.cold.1.llvm.1234567890123456789", "f"),
        ("put.52d5c0fa897333ed52c5622126beab4c.cfi", "put"),
        (f"_ZL1fv.__uniq.{'1' * 32}.destroy", f"_ZL1fv.__uniq.{'1' * 32}"),
        (
            "_ZN30_$LT$a..split..Cut$u20$as$GT$3run17h0E",
            "_ZN30_$LT$a..split..Cut$u20$as$GT$3run17h0E",
        ),
        ("main.omp_outlined.1", "main.omp_outlined.1"),
        (".cold", ".cold"),
    ],
)
def test_clone_suffixes(symbol, expected):
    assert without_clone_suffix(symbol) == expected


def test_less_than_with_template_arguments():
    assert identifier("bool std::operator<<char, A<char>>(B<char> const&)") == "operator"
