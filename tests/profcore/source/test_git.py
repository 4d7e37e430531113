"""Texts at a revision, from repositories that git itself made."""

import pytest

from profcore.source.git import Revision, UnknownRevision
from tests.support.git import commit, git

TEXT = "".join(f"int f{n}(void);\n" for n in range(10))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.c").write_text(TEXT)
    commit(tmp_path)
    git(tmp_path, "tag", "-am", "first", "v1")
    (tmp_path / "src/a.c").write_text("later\n")
    commit(tmp_path)
    return tmp_path


@pytest.mark.parametrize("packed", [False, True])
def test_revisions_are_spelled_as_for_git(root, packed):
    if packed:
        git(root, "gc", "-q")
    full = git(root, "rev-parse", "HEAD~1")
    for name in ("v1", "HEAD~1", "HEAD^", "main~", full, full[:7]):
        revision = Revision(root / "src", name)
        assert (revision.commit, revision.text_of(root / "src/a.c")) == (full, TEXT)
        assert revision.text_of(root / "new.c") is None


def test_three_dots_name_the_commit_where_the_branch_began(root):
    git(root, "checkout", "-qb", "topic", "v1")
    (root / "b.c").write_text("b\n")
    commit(root)
    assert Revision(root, "main...").text_of(root / "src/a.c") == TEXT


def test_a_renamed_file_is_found_by_its_text(root):
    (root / "src/a.c").unlink()
    revision = Revision(root, "v1")
    assert revision.text_of(root / "b.c", TEXT + "int g;\n") == TEXT
    assert revision.text_of(root / "b.c", "int f0(void);\nint g;\n") is None


def test_a_submodule_is_read_at_the_commit_that_was_recorded(root):
    (root / "lib").mkdir()
    (root / "lib/b.c").write_text("old\n")
    commit(root / "lib")
    commit(root)
    (root / "lib/b.c").write_text("new\n")
    commit(root / "lib")
    assert Revision(root, "HEAD").text_of(root / "lib/b.c") == "old\n"


def test_a_linked_worktree_is_read(root, tmp_path_factory):
    other = tmp_path_factory.mktemp("linked") / "tree"
    git(root, "worktree", "add", "-q", str(other))
    assert Revision(other, "v1").text_of(other / "src/a.c") == TEXT


@pytest.mark.parametrize("name", ["nope", "HEAD~9", "a" * 40, "HEAD:src", "nope...", "é b"])
def test_an_unknown_revision_is_named(root, name):
    with pytest.raises(UnknownRevision, match=f"no revision `{name}`"):
        Revision(root, name)


def test_a_folder_outside_any_repository_is_named(tmp_path):
    with pytest.raises(UnknownRevision, match="not in a git repository"):
        Revision(tmp_path, "HEAD")
