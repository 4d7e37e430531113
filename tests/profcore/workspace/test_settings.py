import codecs
import shutil

import pytest

import profcore
from profcore.wire.globs import matcher
from tests.support.workspaces import (
    LOOP_BODY,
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


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Runs of 3, 10 and 100, the last under a name that is no candidate."""
    root = tmp_path_factory.mktemp("built")
    project(root)
    loop(root / "build/app", root / "old/deep/b.profraw", 10)
    loop(root / "build/app", root / "c.bin", 100)
    return root


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "root")


def loops(root, *flags):
    return counts(annotate(root, root / "src/app.c", *flags)).get(LOOP_BODY)


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ("", 13),
        ('exclude = ["old"]', 3),
        ('exclude = ["deep/"]', 3),
        ('exclude = ["old/**/b.*"]', 3),
        ('exclude = ["a.profraw"]', 10),
        ('profiles = ["*.bin"]', 100),
        ('profiles = ["old"]', 10),
        ('profiles = ["**/*.profraw", "c.bin"]', 113),
        ('profiles = ["**/*.profraw"]\nexclude = ["old"]', 3),
    ],
)
def test_globs(root, toml, expected):
    write(root / "proflens.toml", toml)
    assert loops(root) == expected


def test_flags_replace_the_file(root):
    write(root / "proflens.toml", 'exclude = ["old"]')
    assert loops(root, "--exclude", "a.profraw") == 10


def test_a_binary_outside_the_workspace(root, tmp_path):
    (root / "build/app").rename(tmp_path / "app.txt")
    assert loops(root) is None
    write(root / "proflens.toml", 'binaries = ["../app.txt"]')
    assert loops(root) == 13


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.replace("\n", " \t\n").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_the_file_as_people_save_it(root, save):
    write(root / "proflens.toml", save('# Ältere Läufe\nexclude = ["old"]\n'))
    assert loops(root) == 3


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("cold_lifetime = 1", "cold_lifetime"),
        ('cold-lifetime = "long"', "'long'"),
        ("cold-density = -1", "-1"),
        ("hot-density = nan", "nan"),
        ("cold-lifetime = true", "cold-lifetime"),
        ('profiles = "a.profraw"', "a list"),
        ('path-map = ["a"]', "path-map"),
    ],
)
def test_a_wrong_key_or_value_is_named_and_the_rest_applies(root, line, named):
    write(root / "proflens.toml", f'exclude = ["old"]\n{line}\n')
    report = annotate(root, root / "src/app.c")
    wrong = problem(report, "bad-setting")
    assert named in wrong["message"]
    assert (wrong["path"], wrong["line"]) == (str(root / "proflens.toml"), 2)
    assert counts(report)[LOOP_BODY] == 3


@pytest.mark.parametrize(
    "toml", ["exclude = [", 'profiles = ["none/*"]', 'binaries = ["src/app.c"]']
)
def test_other_mistakes_are_problems(root, toml):
    write(root / "proflens.toml", toml)
    assert set(codes(status(root))) <= {"bad-setting", "unknown-format"}
    assert codes(status(root))


def verdicts(root, *flags):
    return {line["heap"]["verdict"] for line in annotate(root, root / "heap.cpp", *flags)["lines"]}


def test_thresholds(heap_workspace, tmp_path):
    root = shutil.copytree(heap_workspace, tmp_path / "copy")
    write(root / "proflens.toml", "cold-lifetime = 301")
    assert verdicts(root) == {"notcold"}
    assert verdicts(root, "--hot-density", "0.1") == {"notcold", "hot"}
    assert verdicts(root, "--cold-lifetime", "0", "--cold-density", "1e9") == {"cold"}


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("/a/*.c", "/a/x.c", True),
        ("/a/*.c", "/a/b/x.c", False),
        ("/a/**/x.c", "/a/x.c", True),
        ("/a/**/x.c", "/a/b/c/x.c", True),
        ("/a/**/x.c", "/a/bx.c", False),
        ("/a/b", "/a/b/c", True),
        ("/a/b", "/a/bc", False),
        ("/a/[!0-9]?", "/a/x1", True),
        ("/a/[!0-9]?", "/a/11", False),
        ("/[[]1]/+", "/[1]/+", True),
        ("/[z-a]", "/b", False),
    ],
)
def test_glob_syntax(pattern, path, expected):
    assert matcher([pattern])(path) is expected


def test_excluded_sources_leave_the_files_the_counts_and_the_account(tmp_path):
    write(tmp_path / "third_party/mix.c", "int mix(int x) {\n  return x * 3;\n}\n")
    write(tmp_path / "main.c", "int mix(int);\nint main(void) {\n  return mix(0);\n}\n")
    loop(compile_c(tmp_path, "app", "main.c", "third_party/mix.c"), tmp_path / "a.profraw", 0)
    workspace = profcore.Workspace([tmp_path])
    assert len(workspace.snapshot.files()) == 2

    workspace.configure({"exclude": ["third_party"]})
    workspace.refresh()
    snapshot = workspace.snapshot
    assert snapshot.files() == [tmp_path / "main.c"]
    assert [each.path for each in snapshot.counts() if each] == [tmp_path / "main.c"]
    account = snapshot.status_with_accounts().sets[0].account
    assert (account.placed, account.outside) == (1, 1)
    assert counts(snapshot.report(tmp_path / "third_party/mix.c"))[2] == 1  # If it is opened.
