"""A file that changed before we saw it keeps no number on a wrong line."""

import pytest

from profcore.place.counts.placer import CountsPlacer
from profcore.source.names import identifier, outline
from tests.support.counting import EditedSource, Placed, build_and_run, pairing, placed, write
from tests.support.placing import LocalSources


def after_edit(source, paired, lines):
    placer = CountsPlacer([paired], LocalSources(source.parent))
    return Placed(placer.place(EditedSource(source, lines)))


@pytest.mark.parametrize("name", ["counts.cpp", "counts.h"])
@pytest.mark.parametrize("edit", ["comments", "statement", "deletion"])
def test_wherever_lines_shift_no_count_lands_on_other_text(counts_workspace, name, edit):
    source, build = counts_workspace / name, counts_workspace / "build"
    paired = pairing(build / "counts.profraw", build / "counts")
    lines = source.read_bytes().splitlines()
    shown = 0
    for at in range(len(lines)):
        added = {
            "comments": [b"// One.", b"// Two."],
            "statement": [b"  sink = 0;"],
            "deletion": [],
        }[edit]
        edited = [*lines[:at], *added, *lines[at + (not added) :]]
        file = after_edit(source, paired, edited)
        assert [line for line in file.counts if edited[line - 1] != lines[line - 1]] == [], at
        shown += len(file.counts)
    assert shown > 2 * len(lines)  # What stands above an edit still fits.


def test_functions_of_one_shape_are_told_apart_by_name(tmp_path):
    text = "".join(f"int {name}(void) {{ return 0; }}\n" for name in ("aa", "bb", "cc"))
    write(tmp_path, {"a.c": text + "int main(void) { return aa() + bb() + bb(); }\n"})
    binary, profile = build_and_run(tmp_path, "app", "a.c")
    source, paired = tmp_path / "a.c", pairing(profile, binary)
    assert placed(source, paired).counts == {1: 1, 2: 2, 3: 0, 4: 1}
    first, second, *rest = source.read_bytes().splitlines()
    assert after_edit(source, paired, [second, first, *rest]).counts == {3: 0, 4: 1}


@pytest.mark.parametrize(
    ("name", "expected_outline", "word"),
    [
        ("main", "main", "main"),
        ("int ns::larger<std::pair<int, int>>(int, int)", "ns::larger", "larger"),
        ("(anonymous namespace)::Pool::~Pool()", "Pool::~Pool", "Pool"),
        ("Box<bits<int>() <= 32 && 1 << 2 >= 3> make<int>(int)", "make", "make"),
        ("std::enable_if<(sizeof (int) > 2), If<1 < 2>>::type pick<int>()", "pick", "pick"),
        ("A::operator std::shared_ptr<B>()", "A::operator std::shared_ptr", "operator"),
        ("Pool::name[abi:cxx11]() const &", "Pool::name", "name"),
        ("bool operator< <int>(A<int> const&)", "operator< ", "operator"),
        ("A<int>::operator->() const", "A::operator->", "operator"),
        ("main::$_0::operator()(int) const", "main::$_0::operator()", None),
        ("f(int) const::'lambda0'(int)::operator()(int) const", "f::'lambda0'::operator()", None),
        ("public: int __cdecl Pool::size(void)", "Pool::size", "size"),
        ("shapes::larger::<f64>", "shapes::larger", "larger"),
        ("<shapes::Shape as shapes::Area>::area", "shapes::Shape::area", "area"),
        ("<sets::Set<&mut fmt::Formatter>>::new", "sets::Set::new", "new"),
        ("<&T as core::fmt::Debug>::fmt", "fmt", "fmt"),
        ("shapes::main::{closure#0}", "shapes::main::{closure#0}", None),
    ],
)
def test_names(name, expected_outline, word):
    assert (outline(name), identifier(name)) == (expected_outline, word)
