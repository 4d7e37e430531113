import random
import shutil
import time

import pytest

from profcore.source.edits import follow
from profcore.workspace import Workspace
from tests.support.builds import run_counted
from tests.support.tools import run
from tests.support.workspaces import (
    LOOP_BODY,
    PROGRAM,
    age,
    annotate,
    codes,
    compile_c,
    counts,
    loop,
    problem,
    project,
    write,
)

COMMENTS = "// Two lines\n// on top.\n"


def shifted(numbers, by):
    return {line + by: count for line, count in numbers.items()}


@pytest.mark.parametrize("flags", [(), ("-g",)], ids=["no checksum", "checksum"])
def test_numbers_follow_their_lines_across_saves_and_restarts(tmp_path, flags):
    source = project(tmp_path, *flags)
    first = annotate(tmp_path, source)
    assert first["source"] == ("verified" if flags else "assumed")

    write(source, COMMENTS + PROGRAM.replace("total += i", "total -= i"))
    edited = annotate(tmp_path, source)
    expected = shifted(counts(first), 2)
    del expected[LOOP_BODY + 2]
    assert (counts(edited), edited["source"]) == (expected, "changed")
    assert [function["line"] for function in edited["functions"]] == [3, 10]

    write(source, PROGRAM)
    assert annotate(tmp_path, source) == first


def test_a_text_that_we_saw_before_the_build_is_verified(tmp_path):
    source = write(tmp_path / "src/app.c", PROGRAM)
    assert "source" not in annotate(tmp_path, source)
    loop(compile_c(tmp_path, "app", source), tmp_path / "a.profraw", 3)
    assert annotate(tmp_path, source)["source"] == "verified"


def test_an_edit_between_the_build_and_the_run(tmp_path):
    source = write(tmp_path / "src/app.c", PROGRAM)
    annotate(tmp_path, source)
    binary = compile_c(tmp_path, "app", source)
    time.sleep(0.02)
    write(source, COMMENTS + PROGRAM)
    loop(binary, tmp_path / "a.profraw", 3)
    assert counts(annotate(tmp_path, source))[LOOP_BODY + 2] == 3


@pytest.mark.parametrize("flags", [(), ("-g",)], ids=["no checksum", "checksum"])
def test_a_file_that_changed_before_we_saw_it(tmp_path, flags):
    source = project(tmp_path, *flags)
    write(source, COMMENTS + PROGRAM)
    report = annotate(tmp_path, source)
    assert (report["lines"], report["functions"], report["source"]) == ([], [], "changed")
    assert problem(report, "source-changed")["path"] == str(source)

    write(source, PROGRAM)
    restored = annotate(tmp_path, source)
    assert (counts(restored)[LOOP_BODY], restored["problems"]) == (3, [])


def test_only_what_no_longer_fits_is_withheld(tmp_path):
    source = project(tmp_path)
    write(source, PROGRAM.replace("\n\nint main", "\n\n\nint main"))
    report = annotate(tmp_path, source)
    assert sorted(counts(report)) == [1, 2, 3, 4, 5, 6]
    assert "main" in problem(report, "source-changed")["message"]


def test_a_checksum_tells_an_edit_that_moved_nothing(tmp_path):
    source = project(tmp_path, "-g")
    write(source, PROGRAM.replace("total += i", "total -= i"))
    report = annotate(tmp_path, source)
    assert (report["source"], codes(report)) == ("changed", ["source-changed"])


def test_a_heap_hint_is_withheld_from_a_shifted_file(heap_workspace, tmp_path):
    root = shutil.copytree(heap_workspace, tmp_path / "copy")
    source = root / "heap.cpp"
    write(source, COMMENTS + source.read_text())
    report = annotate(root, source)
    assert (report["lines"], codes(report)) == ([], ["source-changed"])


def test_another_program_built_from_an_earlier_text_adds_only_what_is_unchanged(tmp_path):
    library = "int one(void) {\n  return 1;\n}\nint two(void) {\n  return 2;\n}\n"
    source = write(tmp_path / "lib.c", library)
    for name in ("old.c", "new.c"):
        write(tmp_path / name, "int one(void), two(void);\nint main(void) { one(); two(); }\n")
    run_counted(compile_c(tmp_path, "old", "old.c", "lib.c"), tmp_path / "old.profraw")
    annotate(tmp_path, source)
    write(source, library.replace("return 2", "return 3"))
    run_counted(compile_c(tmp_path, "new", "new.c", "lib.c"), tmp_path / "new.profraw")
    report = annotate(tmp_path, source)
    assert (counts(report)[2], counts(report)[5], codes(report)) == (2, 1, ["source-changed"])


@pytest.mark.parametrize(
    "text",
    [
        PROGRAM.replace("\n", "\r\n").encode(),
        PROGRAM.replace("  ", "\t").encode(),
        PROGRAM.replace("  int total", "\f  int total").encode(),
        PROGRAM.replace("  for", "  /* gr\xfc\xdf \x85 */ for").encode("latin-1"),
        PROGRAM.replace("  for", "  /* 日本 \u2028 🙂 */ for").encode(),
        PROGRAM.encode("utf-8-sig"),
        PROGRAM.rstrip().encode(),
    ],
    ids=["crlf", "tabs", "form feed", "latin-1", "unicode", "bom", "no last newline"],
)
def test_sources_as_people_save_them(tmp_path, text):
    source = project(tmp_path, text=text)
    report = annotate(tmp_path, source)
    assert (counts(report)[LOOP_BODY], counts(report)[10], report["problems"]) == (3, 0, [])
    in_an_editor = text.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    assert Workspace([tmp_path]).snapshot.measure(source).on(in_an_editor).to_json() == report


def test_a_checkout_with_other_line_ends_is_verified(tmp_path):
    source = project(tmp_path, "-g")
    write(source, PROGRAM.replace("\n", "\r\n"))
    assert annotate(tmp_path, source)["source"] == "verified"


def edit_at_random(rng, rows):
    """Rows are (text, the line that it was measured on or None)."""
    at = rng.randrange(len(rows))
    fresh = f"  int fresh{rng.getrandbits(40)};"
    match rng.choice(("insert", "blank", "delete", "change", "duplicate", "join")):
        case "insert":
            rows[at:at] = [(f"{fresh} // {n}", None) for n in range(rng.randint(1, 4))]
        case "blank":
            rows.insert(at, ("", None))
        case "delete":
            del rows[at : at + rng.randint(1, 6)]
        case "change":
            rows[at] = (fresh + rows[at][0], None)
        case "duplicate":  # Nothing says which twin is the original, so either may be.
            rows[at:at] = rows[at : at + rng.randint(1, 5)]
        case "join":
            rows[at : at + 2] = [(fresh + fresh.join(text for text, _ in rows[at : at + 2]), None)]


def test_no_number_sits_on_a_line_that_it_was_not_measured_on(counts_workspace):
    source = counts_workspace / "counts.cpp"
    measured = Workspace([counts_workspace]).snapshot.measure(source)
    original = source.read_text().removesuffix("\n").split("\n")
    truth = counts(measured.on(source.read_text()))
    survivors = kept = 0
    for seed in range(1500):
        rng = random.Random(seed)
        rows = [(text, number) for number, text in enumerate(original, 1)]
        for _ in range(rng.randint(1, 4)):
            edit_at_random(rng, rows)
        text = "".join(f"{row}\n" for row, _ in rows)
        moves = {new: old for old, new in measured.moves("instr", text).items()}
        for line, count in counts(measured.on(text)).items():
            origin = rows[line - 1][1]
            assert (moves[line], count) == (origin, truth.get(origin)), f"seed {seed}, line {line}"
            kept += 1
        survivors += len({number for _, number in rows} & truth.keys())
    assert kept > 0.95 * survivors


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a x x b", "a x b", {1: 1, 4: 3}),
        ("a x b", "a x x b", {1: 1, 3: 4}),
        ("a b c d", "a c b d", {1: 1, 4: 4}),
        ("a b c d", "b c d a", {2: 1, 3: 2, 4: 3}),
        ("x x a x", "n x x a x", {1: 2, 2: 3, 3: 4, 4: 5}),
    ],
)
def test_a_line_in_doubt_is_not_followed(old, new, expected):
    assert follow(old.replace(" ", "\n"), new.replace(" ", "\n")) == expected


@pytest.mark.parametrize("flags", [(), ("-g",)], ids=["no checksum", "checksum"])
def test_a_stale_build_that_we_never_saw_is_not_added(tmp_path, flags):
    source = write(tmp_path / "app.c", PROGRAM.replace("i = 1", "i = 0"))
    stale = compile_c(tmp_path, "release/app", source, *flags)
    loop(stale, tmp_path / "release/a.profraw", 90)
    age(stale, 60)
    write(source, PROGRAM)
    loop(compile_c(tmp_path, "debug/app", source, *flags), tmp_path / "debug/a.profraw", 10)
    for _ in ("first", "with a history"):
        report = Workspace([tmp_path]).snapshot.report(source).to_json()
        assert counts(report)[LOOP_BODY] == 10
        assert str(stale) in problem(report, "source-changed")["message"]


def test_a_fresh_copy_of_a_stale_build_does_not_decide_the_text(tmp_path):
    source = project(tmp_path, "-g", text=PROGRAM.replace("i = 1", "i = 0"))
    write(source, COMMENTS + PROGRAM)
    loop(compile_c(tmp_path, "new/app", source, "-g"), tmp_path / "new/b.profraw", 10)
    shutil.copyfile(tmp_path / "build/app", tmp_path / "installed")
    report = annotate(tmp_path, source)
    assert (counts(report)[LOOP_BODY + 2], report["source"]) == (10, "verified")


def test_a_rebuild_that_gives_the_same_binary(tmp_path):
    source = project(tmp_path)
    annotate(tmp_path, source)
    project(tmp_path, text=PROGRAM.replace("total += i;", "total += i; // Sum."))
    report = annotate(tmp_path, source)
    assert (counts(report)[LOOP_BODY], report["source"]) == (3, "assumed")


def test_a_stale_binary_with_other_names_leaves_the_fresh_counts(tmp_path):
    source = project(tmp_path, "-Dwork=under_test")
    annotate(tmp_path, source)
    write(source, COMMENTS + PROGRAM)
    loop(compile_c(tmp_path, "new/app", source), tmp_path / "new/b.profraw", 10)
    report = annotate(tmp_path, source)
    alone = annotate(tmp_path, source, "--exclude", "build")
    assert (counts(report), codes(report)) == (counts(alone), ["source-changed"])
    assert counts(report)[LOOP_BODY + 2] == 10


@pytest.mark.parametrize("seen", [True, False])
def test_samples_of_a_function_that_was_edited_and_rebuilt(tmp_path, seen):
    def build(text):
        run("clang-22", "-g", write(tmp_path / "app.c", text), "-o", tmp_path / "app")
        return tmp_path / "app.c"

    def samples(report):
        return {line["line"]: line["samples"] for line in report["lines"]}

    age(source := build(PROGRAM), 90)
    age(write(tmp_path / "app.afdo", "work:900:1\n 3: 900\nmain:1:1\n 1: 1\n"), 60)
    if seen:
        assert samples(annotate(tmp_path, source)) == {4: 900, 9: 1}
    report = annotate(tmp_path, build(PROGRAM.replace("  for", "  total++;\n  for")))
    if seen:
        assert (samples(report), codes(report)) == ({5: 900, 10: 1}, [])
        assert [line.get("samplesMatched") for line in report["lines"]] == [True, None]
    else:
        assert (report["source"], codes(report)) == ("assumed", ["older-build"])
