import shutil

import pytest

from tests.support.builds import run_counted
from tests.support.tools import proflens, run
from tests.support.workspaces import (
    LOOP_BODY,
    PROGRAM,
    annotate,
    codes,
    compile_c,
    counts,
    loop,
    problem,
    project,
    status,
    write,
)


@pytest.mark.parametrize("original_stays", [False, True])
def test_a_moved_tree(tmp_path, original_stays):
    old, new = tmp_path / "old place", tmp_path / "nëw"
    project(old, "-g")
    (shutil.copytree if original_stays else shutil.move)(old, new)
    report = annotate(new, new / "src/app.c")
    assert (counts(report)[LOOP_BODY], report["problems"]) == (3, [])
    assert status(new)["pathMap"] == [{"recorded": str(old), "folder": str(new), "inferred": True}]


@pytest.mark.parametrize(
    "recorded",
    ["/app", "/", ".", "", "/proc/self/cwd", "/tmp/sandbox/7/execroot/_main", "C:\\Work\\App"],
)
def test_a_remapped_compilation_folder(tmp_path, recorded):
    source = project(tmp_path, f"-ffile-prefix-map={tmp_path}={recorded}")
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3


def test_windows_paths_ignore_case(tmp_path):
    source = write(tmp_path / "src/app.c", PROGRAM)
    mapping = f"-fcoverage-prefix-map={source}=D:\\a\\Proj\\SRC\\App.c"
    loop(compile_c(tmp_path, "app", source, mapping), tmp_path / "a.profraw", 3)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3


def test_paths_relative_to_a_build_folder(tmp_path):
    source = write(tmp_path / "src/app.c", PROGRAM)
    flags = ("../../src/app.c", "-fcoverage-compilation-dir=.")
    binary = compile_c(tmp_path, "out/debug/app", *flags, cwd=tmp_path / "out/debug")
    loop(binary, tmp_path / "a.profraw", 3)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3


def test_a_project_that_is_a_subfolder_of_the_workspace(tmp_path):
    source = project(tmp_path / "services/api", f"-ffile-prefix-map={tmp_path}/services/api=/app")
    write(tmp_path / "tools/app.c", PROGRAM)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3
    assert counts(annotate(tmp_path, tmp_path / "tools/app.c")) == {}


def test_built_or_opened_through_a_symlink(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    source = write(real / "src/app.c", PROGRAM)
    link.symlink_to(real)
    loop(compile_c(real, "app", link / "src/app.c"), real / "a.profraw", 3)
    assert counts(annotate(real, source))[LOOP_BODY] == 3
    assert counts(annotate(link, link / "src/app.c"))[LOOP_BODY] == 3


def test_several_recorded_paths_mean_one_file(tmp_path):
    header = write(tmp_path / "h.h", "static inline int zero(void) {\n  return 0;\n}\n")
    write(tmp_path / "a.c", '#include "h.h"\nint a(void) { return zero(); }\n')
    write(tmp_path / "b.c", '#include "h.h"\nint a(void);\nint main(void) { return a() + zero(); }')
    for name, box in (("a", 1), ("b", 2)):
        compile_c(
            tmp_path, f"{name}.o", "-c", f"{name}.c", f"-ffile-prefix-map={tmp_path}=/box/{box}"
        )
    run_counted(compile_c(tmp_path, "app", "a.o", "b.o"), tmp_path / "a.profraw")
    assert counts(annotate(tmp_path, header))[2] == 2


def test_a_path_that_fits_two_files_is_a_problem_until_it_is_mapped(tmp_path):
    first = project(
        tmp_path, f"-ffile-prefix-map={tmp_path}/one=/app", source=tmp_path / "one/app.c"
    )
    second = write(tmp_path / "two/app.c", PROGRAM)
    for source in (first, second):
        report = annotate(tmp_path, source)
        assert counts(report) == {}
        assert "/app/app.c" in problem(report, "ambiguous-path")["message"]

    write(tmp_path / "proflens.toml", '[path-map]\n"/app" = "two"\n')
    assert counts(annotate(tmp_path, first)) == {}
    assert counts(annotate(tmp_path, second))[LOOP_BODY] == 3
    assert counts(annotate(tmp_path, first, "--path-map", "/app/=one"))[LOOP_BODY] == 3
    assert status(tmp_path)["pathMap"][0]["inferred"] is False


def test_a_library_file_does_not_land_on_its_namesake(tmp_path):
    root = tmp_path / "workspace"
    util = "int util(void) {\n  return 0;\n}\n"
    theirs = write(tmp_path / "library/src/util.c", util)
    ours = write(root / "src/util.c", util)
    write(root / "src/main.c", "int util(void);\nint main(void) { return util(); }\n")
    run_counted(compile_c(root, "app", "src/main.c", theirs), root / "a.profraw")
    assert counts(annotate(root, ours)) == {}
    assert counts(annotate(root, theirs))[2] == 1  # The user opened it.
    assert "util.c" not in proflens("top", "--json", "--root", root).stdout
    assert "util.c" not in proflens("export", "--format", "lcov", "--root", root).stdout


def test_a_deleted_file_does_not_land_on_its_namesake(tmp_path):
    util = "int util(void) {\n  return 0;\n}\n"
    gone, namesake = write(tmp_path / "src/util.c", util), write(tmp_path / "other/util.c", util)
    write(tmp_path / "src/main.c", "int util(void);\nint main(void) { return util(); }\n")
    flags = ("src/main.c", "src/util.c", f"-ffile-prefix-map={tmp_path}=/app")
    run_counted(compile_c(tmp_path, "app", *flags), tmp_path / "a.profraw")
    gone.unlink()
    assert counts(annotate(tmp_path, namesake)) == {}


def test_a_link_out_of_the_workspace_is_never_listed(tmp_path):
    root = tmp_path / "workspace"
    source = project(root)
    source.rename(tmp_path / "secret.c")
    source.symlink_to(tmp_path / "secret.c")
    assert "total" not in proflens("top", "--root", root).stdout
    assert "SF:" not in proflens("export", "--format", "lcov", "--root", root, status=None).stdout


def test_missing_sources_are_a_problem(tmp_path):
    project(tmp_path).unlink()
    assert codes(status(tmp_path)) == ["sources-not-found"]


def test_a_moved_rust_tree(tmp_path):
    text = "fn main() {\n    for i in 0..7 {\n        std::hint::black_box(i);\n    }\n}\n"
    source = write(tmp_path / "src/main.rs", text)
    remap = f"--remap-path-prefix={tmp_path}=/build"
    run("rustc", "-g", "-Cinstrument-coverage", remap, "src/main.rs", "-o", "app", cwd=tmp_path)
    run_counted(tmp_path / "app", tmp_path / "a.profraw")
    report = annotate(tmp_path, source)
    assert (counts(report)[3], report["problems"]) == (7, [])


def test_a_renamed_file_does_not_land_on_the_namesake_in_a_sibling_folder(tmp_path):
    for system in ("linux", "mac"):
        write(tmp_path / system / "io.c", "int io(void) {\n  return 0;\n}\n")
    write(tmp_path / "main.c", "int io(void);\nint main(void) { return io(); }\n")
    loop(compile_c(tmp_path, "app", "main.c", "linux/io.c"), tmp_path / "a.profraw", 0)
    (tmp_path / "linux/io.c").rename(tmp_path / "linux/posix.c")
    assert counts(annotate(tmp_path, tmp_path / "mac/io.c")) == {}


def function(name, body="return 0;"):
    return f"int {name}(void) {{\n  {body}\n}}\n"


def calling(*names):
    declared = "".join(f"int {name}(void);" for name in names)
    return f"{declared}\nint main(void) {{ return {' + '.join(f'{n}()' for n in names)}; }}\n"


def test_a_header_that_two_compilation_folders_record_alike_is_withheld(tmp_path):
    for folder, units in (("net", "ab"), ("disk", "c")):
        write(tmp_path / folder / "local.h", "static " + function(f"in_{folder}"))
        for unit in units:
            body = function(unit, f"return in_{folder}();")
            write(tmp_path / folder / f"{unit}.c", f'#include "local.h"\n{body}')
            flags = ("-c", "-fcoverage-compilation-dir=.", f"{unit}.c")
            compile_c(tmp_path, f"{unit}.o", *flags, cwd=tmp_path / folder)
    write(tmp_path / "main.c", calling(*"abc"))
    loop(compile_c(tmp_path, "app", "main.c", "a.o", "b.o", "c.o"), tmp_path / "a.profraw", 0)
    assert counts(annotate(tmp_path, tmp_path / "disk/c.c"))[3] == 1
    for folder in ("net", "disk"):
        report = annotate(tmp_path, tmp_path / folder / "local.h")
        assert (counts(report), codes(report)) == ({}, ["ambiguous-path"])


def test_two_programs_that_record_one_relative_path(tmp_path):
    for folder, times in ((tmp_path, 3), (tmp_path / "tool", 10)):
        write(folder / "main.c", PROGRAM)
        binary = compile_c(folder, f"app{times}", "main.c", "-fcoverage-compilation-dir=.")
        loop(binary, folder / f"{times}.profraw", times)
    report = annotate(tmp_path, tmp_path / "main.c")
    assert (counts(report), codes(report)) == ({}, ["ambiguous-path"])


def test_a_file_that_is_compiled_twice_is_not_ambiguous(tmp_path):
    source = write(tmp_path / "twice.c", function("NAME"))
    for name in "ab":
        compile_c(
            tmp_path, f"{name}.o", "-c", f"-DNAME={name}", "-fcoverage-compilation-dir=.", "twice.c"
        )
    write(tmp_path / "main.c", calling(*"ab"))
    loop(compile_c(tmp_path, "app", "main.c", "a.o", "b.o"), tmp_path / "a.profraw", 0)
    report = annotate(tmp_path, source)
    assert (counts(report)[2], codes(report)) == (2, [])


def test_bazel_sandboxes_and_links_that_are_gone(tmp_path):
    root, virtual = tmp_path / "root", "bazel-out/k8-dbg/bin/lib/_virtual_includes/lib"
    write(root / "repo/MODULE.bazel", "")
    header = write(root / "repo/lib/api/util.h", "static " + function("util"))
    namesake = write(root / "repo/other/util.h", header.read_text())
    sources = {
        "a": '#include "acme/util.h"\n' + function("a", "return util();"),
        "main": calling("a"),
    }
    for number, (name, text) in enumerate(sources.items()):
        sandbox = tmp_path / f"base/sandbox/linux-sandbox/{number}/execroot/_main"
        write(sandbox / virtual / "acme/util.h", header.read_text())
        for folder in (sandbox, root / "repo"):
            write(folder / f"app/{name}.c", text)
        compile_c(tmp_path, f"{name}.o", "-c", f"-I{virtual}", f"app/{name}.c", cwd=sandbox)
    shutil.rmtree(tmp_path / "base")
    loop(compile_c(tmp_path, "root/app", "a.o", "main.o"), root / "a.profraw", 0)
    assert codes(status(root)) == []
    for source, line in ((header, 2), (root / "repo/app/a.c", 3), (root / "repo/app/main.c", 2)):
        assert counts(annotate(root, source))[line] == 1
    assert counts(annotate(root, namesake)) == {}


def test_a_generated_file_that_is_gone_is_named(tmp_path):
    write(tmp_path / "main.c", calling("parse"))
    generated = write(tmp_path / "gen/parser.c", function("parse"))
    loop(compile_c(tmp_path, "app", "main.c", generated), tmp_path / "a.profraw", 0)
    generated.unlink()
    assert str(generated) in problem(status(tmp_path), "sources-not-found")["message"]


def test_preprocessed_input_that_is_still_there_is_named(tmp_path):
    source = write(tmp_path / "app.c", PROGRAM)
    run("clang-22", "-E", source, "-o", tmp_path / "app.i")
    loop(compile_c(tmp_path, "app", "app.i"), tmp_path / "a.profraw", 3)
    found = problem(annotate(tmp_path, source), "sources-not-found")
    assert ("app.i" in found["message"], "run_second_cpp" in found["remedy"]) == (True, True)


def test_a_mistyped_path_map_is_named_and_costs_no_count(tmp_path):
    source = project(tmp_path, f"-ffile-prefix-map={tmp_path}=/build")
    report = annotate(tmp_path, source, "--path-map", "/build=scr")
    assert counts(report)[LOOP_BODY] == 3
    assert f"{tmp_path}/scr/src/app.c" in problem(report, "sources-not-found")["message"]
