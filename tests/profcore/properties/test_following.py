"""Following lines across edits."""

from hypothesis import given
from hypothesis import strategies as st

from profcore.source import edits
from profcore.source.edits import follow
from tests.support.strategies import quick

# Few distinct lines, so that most texts repeat some.
texts = st.lists(st.sampled_from(["{", "}", "a();", "b();", "return;", "x = 1;"]), min_size=1)


def followed(old, new):
    return follow("\n".join(old), "\n".join(new))


@quick(200)
@given(texts, texts)
def test_a_line_goes_only_to_an_equal_line_and_order_is_kept(old, new):
    moves = followed(old, new)
    assert all(old[before - 1] == new[after - 1] for before, after in moves.items())
    places = [moves[before] for before in sorted(moves)]
    assert places == sorted(set(places))


@quick(200)
@given(texts, texts)
def test_undoing_an_edit_brings_each_line_back(old, new):
    assert followed(new, old) == {after: before for before, after in followed(old, new).items()}


@quick(100)
@given(texts, st.data())
def test_new_lines_cost_no_old_line_its_place(old, data):
    new, expected = [], {}
    for number, line in enumerate(old, 1):
        new += [f"// new {number}.{n}" for n in range(data.draw(st.integers(0, 2)))]
        new.append(line)
        expected[number] = len(new)
    assert followed(old, new) == expected


@quick(200)
@given(texts, texts, texts, texts)
def test_comparing_only_the_edited_window_changes_no_result(head, old, new, tail):
    ends = [[f"// {end} {n}" for n in range(300)] for end in ("head", "tail")]
    old, new = (ends[0] + head + middle + tail + ends[1] for middle in (old, new))
    whole = {i + 1: j + 1 for i, j in edits._follow_lines(old, new)}
    assert followed(old, new) == whole


def test_one_line_more_among_many_equal_ones_leaves_them_all_in_doubt():
    assert followed(["a", *["x"] * 1000, "b"], ["a", *["x"] * 1001, "b"]) == {1: 1, 1002: 1003}
