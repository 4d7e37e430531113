"""A weak definition that another unit overrides never shows the other's counts."""

import pytest

from tests.support.counting import build_and_run, merged, pairing, placed, write

DEFAULT = """int before(void) { return 0; }
__attribute__((weak)) int handler(int x) {
  return 0;
}
int dispatch(int x) { return handler(x) + before(); }
"""
OVERRIDE = """int dispatch(int);
int handler(int x) {
  return BODY;
}
int main(void) { for (int i = 0; i < 6; i++) dispatch(i); }
"""
COLLECTED = ("-ffunction-sections", "-Wl,--gc-sections", "-fuse-ld=lld")


def both_files(folder, order, *flags, body="x", suffix="c"):
    texts = {"default": DEFAULT, "override": OVERRIDE.replace("BODY", body)}
    write(folder, {f"{name}.{suffix}": text for name, text in texts.items()})
    binary, run = build_and_run(folder, "app", *(f"{name}.{suffix}" for name in order), *flags)
    profile = pairing(merged(folder / "all.profdata", run), binary)
    return [placed(folder / f"{name}.{suffix}", profile) for name in texts]


@pytest.mark.parametrize(
    ("flags", "body", "suffix"),
    [
        ((), "x", "c"),
        ((), "x ? 1 : 2", "cpp"),
        (COLLECTED, "x", "c"),
        (COLLECTED, "x ? 1 : 2", "c"),
    ],
)
def test_the_weak_one_first(tmp_path, flags, body, suffix):
    weak, strong = both_files(tmp_path, ("default", "override"), *flags, body=body, suffix=suffix)
    assert (weak.counts[3], weak.counts[5], weak.problems) == (0, 6, [])
    assert (3 in strong.counts, strong.codes) == (False, [("weak-overridden", None)])
    assert f"default.{suffix}" in strong.problems[0].message


@pytest.mark.parametrize("flags", [(), COLLECTED])
def test_the_remedy_of_linking_the_strong_one_first(tmp_path, flags):
    weak, strong = both_files(tmp_path, ("override", "default"), *flags)
    assert (3 in weak.counts, strong.counts[3], weak.problems, strong.problems) == (
        False,
        6,
        [],
        [],
    )


def test_a_program_that_keeps_the_weak_one_still_counts_it(tmp_path):
    plain = "int dispatch(int);\nint main(void) { return dispatch(1); }\n"
    write(tmp_path, {"default.c": DEFAULT, "a.c": OVERRIDE.replace("BODY", "x"), "b.c": plain})
    builds = [build_and_run(tmp_path, name, "default.c", f"{name}.c") for name in "ab"]
    apart = placed(tmp_path / "default.c", *(pairing(run, binary) for binary, run in builds))
    assert (apart.counts[3], apart.problems) == (1, [])
    binaries, runs = zip(*builds, strict=True)
    file = placed(
        tmp_path / "default.c", pairing(merged(tmp_path / "all.profdata", *runs), *binaries)
    )
    assert (3 in file.counts, file.codes) == (False, [("weak-overridden", 2)])


def test_a_c99_inline_function_is_not_weak(tmp_path):
    files = {
        "h.h": "inline int half(int x) {\n  return x / 2;\n}\n",
        "a.c": '#include "h.h"\nint b(int);\nint main(void) { return half(1) + b(1); }\n',
        "b.c": '#include "h.h"\nextern int half(int);\nint b(int n) { return half(n); }\n',
    }
    write(tmp_path, files)
    binary, run = build_and_run(tmp_path, "app", "-O2", "a.c", "b.c")
    file = placed(tmp_path / "h.h", pairing(run, binary))
    assert (file.counts[2], file.problems) == (2, [])
