"""`overlap` and `order`, beside llvm-profdata."""

import random

import pytest

import profcore
from tests.support.tools import REPOSITORY, proflens, run
from tests.support.workspaces import write

EXAMPLE = REPOSITORY / "examples/search/profiled"


def counts(seed):
    """Functions that either profile may lack, never have run, or have with another hash."""
    pick, rows = random.Random(seed), [":ir"]
    for n in pick.sample(range(30), 24):
        numbers = [pick.randrange(999) * (pick.random() < 0.7) for _ in range(1 + n % 3)]
        rows += [f"f{n}", 7 + (pick.random() < 0.1), len(numbers), *numbers]
        if n % 4 == 0:
            sizes = [f"{size}:{pick.randrange(1, 99)}" for size in pick.sample(range(4), 2)]
            rows += [2, 0, 1, 1, f"f{pick.randrange(2)}:9", 1, 1, 2, *sizes]
        rows.append("")
    return "\n".join(map(str, rows))


def samples(seed):
    pick, rows = random.Random(seed), []

    def body(depth):
        for offset in pick.sample(range(6), 4):
            rows.append(f"{' ' * depth}{offset}: {int(pick.random() ** 6 * 9999)}")
        if depth < 3 and pick.random() < 0.6:
            rows.append(f"{' ' * depth}7: inlined{pick.randrange(2)}:100")
            body(depth + 1)

    for n in pick.sample(range(20), 16):
        rows.append(f"f{n}:1000:1")
        body(1)
    return "\n".join(rows) + "\n"


@pytest.mark.parametrize(
    ("make", "flags"),
    [
        (counts, ""),
        (counts, "--value-cutoff=500"),
        (counts, "--function=f1"),
        (samples, "--sample --value-cutoff=3000"),
        (samples, "--sample --similarity-cutoff=200000 --function=f1"),
    ],
)
def test_overlap_prints_what_llvm_prints(tmp_path, make, flags):
    paths = [write(tmp_path / f"{seed}.txt", make(seed)) for seed in (1, 2)]
    theirs = run("llvm-profdata-22", "overlap", *flags.split(), *paths).stdout
    ours = proflens("overlap", *flags.split(), *paths).stdout
    expected = theirs.replace("infomation", "information").splitlines()
    assert sorted(ours.splitlines()) == sorted(expected)  # Ties come in any order.


def test_context_sensitive_counts_are_compared_apart(tmp_path):
    record = f"f\n{1 << 60}\n2\n1\n{{}}\n\nf\n7\n1\n5\n"
    paths = [write(tmp_path / f"{n}.txt", ":csir\n" + record.format(n)) for n in (1, 3)]
    assert profcore.overlap(*paths).overlap == 1
    assert profcore.overlap(*paths, context_sensitive=True).overlap == 0.75
    plain = write(tmp_path / "plain.txt", counts(1))
    assert proflens("overlap", "--cs", plain, paths[0]).stdout.endswith("plain.txt is 0.\n")


def test_overlap_tells_the_kind_and_refuses_a_mix():
    afdo, raw = EXAMPLE / "production.afdo", EXAMPLE / "long.profraw"
    assert profcore.overlap(afdo, afdo).overlap == 1
    assert (
        "long.profraw: holds counts, not samples" in proflens("overlap", afdo, raw, status=1).stderr
    )
    assert "would replace" in proflens("overlap", raw, raw, "-o", raw, status=2).stderr


def traced(folder):
    """24 runs of 8 commands, each of which uses 3 of 15 modules."""
    pick = random.Random(1)
    names = [f"a.c;f{n}" if n % 9 == 0 else f"f{n}" for n in range(450)]
    commands = [pick.sample(range(15), 3) for _ in range(8)]
    traces = [
        [name for module in commands[n % 8] for name in names[module::15] if pick.random() < 0.9]
        for n in range(24)
    ]
    rows = [":ir", ":temporal_prof_traces", 24, 24]
    rows += (row for trace in traces for row in (1, ",".join(trace) + ","))
    rows += (row for name in names for row in (name, 1, 1, 1, ""))
    return write(folder / "a.proftext", "\n".join(map(str, rows)))


def test_order_is_as_good_as_llvms(tmp_path):
    arguments = "order", "--num-test-traces=8", traced(tmp_path)
    ours, theirs = proflens(*arguments).stdout, run("llvm-profdata-22", *arguments).stdout
    our_rows, their_rows = ours.splitlines(), theirs.splitlines()
    our_area, their_area = our_rows.pop(1), their_rows.pop(1)
    assert float(our_area.split()[-1]) <= 1.1 * float(their_area.split()[-1])
    del our_rows[1], their_rows[1]  # The note on Mach-O.
    assert sorted(our_rows) == sorted(their_rows)
    assert proflens(*arguments).stdout == ours


def test_order_needs_traces(tmp_path):
    assert "no temporal traces" in proflens("order", EXAMPLE / "long.profraw", status=1).stderr
    with pytest.raises(profcore.ProfileError, match="24 traces"):
        profcore.order(traced(tmp_path), test_traces=24)
