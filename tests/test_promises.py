"""What any release offered still works, and what it stored still opens whole."""

import json
import shutil

import pytest

import profcore
from profcore.workspace.settings import load_settings
from tests.support.release import content_of, interface, stored_profiles
from tests.support.tools import REPOSITORY

RELEASES = sorted(path for path in (REPOSITORY / "tests/fixtures/released").glob("*.*.*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def test_this_release_is_recorded_and_has_one_version():
    extension = json.loads((REPOSITORY / "vscode-extension/package.json").read_text())
    assert extension["version"] == profcore.__version__
    assert profcore.__version__ in [release.name for release in RELEASES]


@each_release
def test_no_name_is_lost_and_no_argument_is_newly_required(release):
    promised, offered = set((release / "interface.txt").read_text().splitlines()), set(interface())
    assert promised - offered == set()
    required = (line for line in offered - promised if line.endswith(" required)"))
    assert [line for line in required if line.partition("(")[0] in promised] == []


@each_release
def test_stored_profiles_open_whole(release):
    contents = {path.name: content_of(path) for path in stored_profiles(release)}
    assert contents == json.loads((release / "contents.json").read_text())


@each_release
def test_the_first_settings_keep_their_meaning(release, tmp_path):
    shutil.copy(release / "proflens.toml", tmp_path)
    settings = load_settings([tmp_path], {})
    assert settings.problems == ()
    assert settings.profiles == (str(tmp_path / "runs/*.profraw"),)
    assert settings.binaries == (str(tmp_path / "out/app"),)
    assert settings.exclude == (str(tmp_path / "**/third_party"),)
    assert settings.path_map == (("/build", tmp_path / "src"),)
    thresholds = settings.thresholds
    assert (thresholds.cold_lifetime, thresholds.cold_density) == (1.5, 0.5)
    assert thresholds.hot_density == 10


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
def test_the_later_settings_keep_their_meaning(release, tmp_path):
    shutil.copy(release / "proflens.toml", tmp_path)
    settings = load_settings([tmp_path], {})
    assert (settings.event, settings.baseline) == ("page-faults", "before")
    assert settings.remap == (tmp_path / "renames.txt",)
    assert settings.profile_revisions == ((tmp_path, "v1.0"),)
