import pytest

from proflens.present.show.sample import ShowOptions, show
from tests.support.samples import PROBES, load, profdata, shared_contexts, shared_samples

FLAGS = {
    (): ShowOptions(),
    ("--detailed-summary",): ShowOptions(detailed_summary=True),
    ("--topn=2",): ShowOptions(topn=2),
    ("--show-format=json",): ShowOptions(show_format="json"),
}
SMALL = """\
main:900:1
 1: 500 b:3 a:4
 1: vtables _ZTV1A:7
 2.1: f:400
  1: 400
 2.1: vtables _ZTV1B:2
warm:300:30
 1: 300
cold:1:0
 1: 1
"""


def shown(path, options):
    return "".join(show(load(path), options))


@pytest.mark.parametrize("kind", ["lines", "probes", "contexts"])
def test_real_profiles_are_shown_as_llvm_shows_them(kind, tmp_path_factory):
    path = {
        "lines": shared_samples(tmp_path_factory) / "build/samples.afdo",
        "probes": shared_samples(tmp_path_factory, PROBES) / "build/samples.afdo",
        "contexts": shared_contexts(tmp_path_factory),
    }[kind]
    for flags, options in FLAGS.items():
        assert shown(path, options) == profdata("show", *flags, path), flags


@pytest.mark.parametrize("encoding", [[], ["--use-md5", "--compress-all-sections"]])
def test_each_flag_on_extbinary(encoding, tmp_path):
    path = tmp_path / "profile"
    (tmp_path / "text").write_text(SMALL)
    (tmp_path / "symbols").write_text("main\nidle\n")
    extras = (f"--prof-sym-list={tmp_path / 'symbols'}", "--extbinary-write-vtable-type-prof")
    profdata("merge", *encoding, *extras, "--gen-partial-profile", tmp_path / "text", "-o", path)
    for flag, options in (
        ("--hot-func-list", ShowOptions(hot_func_list=True)),
        ("--show-prof-sym-list", ShowOptions(show_prof_sym_list=True)),
        ("--show-sec-info-only", ShowOptions(show_sec_info_only=True)),
        ("--function=warm", ShowOptions(function="warm")),
    ):
        assert shown(path, options) == profdata("show", flag, path), flag


def test_function_finds_every_context_and_invents_none(tmp_path):
    path = tmp_path / "profile"
    path.write_text("[a:1 @ f]:2:1\n[b:1 @ f]:1:1\n[a]:1:1\n")
    assert shown(path, ShowOptions(function="f")).count("Function: ") == 2
    assert shown(path, ShowOptions(function="[b:1 @ f]")).startswith("Function: b:1 @ f: 1, 1")
    assert shown(path, ShowOptions(function="g")) == "Function: g: no top-level record\n"
