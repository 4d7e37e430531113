"""What a program printed can look like a text profile, which has no magic number."""

import pytest

import profcore
from tests.support.merging import call, profdata
from tests.support.workspaces import project, write

OUTPUTS = {
    "nohup.out": "".join(f"{n}\n" for n in range(1000)),
    "primes.out": "Primes:\n2\n3\n5\n7\n11\n",
    "squares": "Squares:\n1\n4\n9\n16\n",
    "timings.1": "# of runs\nmilliseconds\n12\n40\n",
    "heartbeat": "12:00:01\n12:00:02\n",
    "log": "started at 09:30:00\n 1: loading the index\n",
    "emoji": ":smile\n:wave\n",
}


def test_it_is_neither_a_profile_nor_a_problem(tmp_path):
    project(tmp_path)
    for name, text in OUTPUTS.items():
        write(tmp_path / "build" / name, text)
    status = profcore.Workspace([tmp_path]).snapshot.status
    assert ([each.id for each in status.sets], status.problems) == (["instr:runs:build/app"], ())
    total = profcore.merge(tmp_path / "build")
    assert sorted(each.name for each in total.instr) == ["app.c:work", "main"]
    assert [problem.code for problem in total.problems] == ["not-profiles"]


@pytest.mark.parametrize("name", ["counts.out", "counts"])
def test_what_llvm_wrote_is_found_under_any_name(tmp_path, name):
    project(tmp_path)
    raw = tmp_path / "build/a.profraw"
    write(tmp_path / name, profdata("merge", "--text", raw).replace("\n", "\r\n"))
    raw.unlink()
    write(tmp_path / "samples.out", "main:5:0\n 1: 5\n")
    found = {each.id for each in profcore.Workspace([tmp_path]).snapshot.status.sets}
    assert found == {f"instr:{name}", "sample:samples.out"}


def test_bare_text_is_read_when_it_is_named(tmp_path):
    path = write(tmp_path / "primes.out", OUTPUTS["primes.out"])
    assert "Primes:" in call("merge", "--text", path).stdout
