import pytest

import profcore
from profcore.wire.steps import finish
from proflens.present.ranks import ranks
from proflens.ranking import rank
from tests.support.builds import COVERAGE, run_counted
from tests.support.tools import run

PROGRAM = """\
#define TWICE(x) do { x; x; } while (0)
volatile int sink, items[70];
void step()
{
  sink = 1;
  sink = 2;
}
void other_step()
{
  sink = 3;
}
int main() {
  for (int item : items)
  {
    sink = item;
  }
  int n = 0;
  do {
    step();
    other_step();
  } while (++n < 500);
  do { sink = 4; }
  while (false);
  for (int i = 0; i < 9; ++i)
    TWICE(sink = i);
}
"""


@pytest.fixture(scope="module")
def lists(tmp_path_factory):
    root = tmp_path_factory.mktemp("loops")
    (root / "a.cpp").write_text(PROGRAM)
    run("clang++-22", *COVERAGE, "a.cpp", "-oa", cwd=root)
    run_counted(root / "a", root / "a.profraw")
    ranking = finish(rank(profcore.Workspace([root]).snapshot, 3))
    found = ranks(ranking.top, ranking.texts)
    return {view: [(row.label, row.figures[-1]) for row in rows] for view, rows in found.items()}


def test_a_block_has_one_row_and_braces_have_none(lists):
    assert lists["hotLines"] == [("sink = 1;", "500×"), ("sink = 3;", "500×"), ("step();", "500×")]


def test_loops_rank_by_their_whole_bodies(lists):
    assert lists["hotLoops"] == [
        ("do {", "up to 500×"),
        ("for (int item : items)", "up to 70×"),
        ("for (int i = 0; i < 9; ++i)", "up to 10×"),
    ]
