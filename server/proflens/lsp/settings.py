"""The editor's settings: a few choose what is drawn, and the rest are the workspace's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from profcore.problems import Problem
from profcore.workspace.codes import BAD_SETTING

SECTION = "proflens"
SWITCHES = {
    "annotations": True,
    "lenses": True,
    "allocation-hints": True,
    "count-hints": False,
    "change-hints": True,
}


@dataclass(frozen=True)
class EditorSettings:
    overrides: Mapping[str, object] = field(default_factory=dict)
    switches: Mapping[str, bool] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()

    def shows(self, switch: str) -> bool:
        return all(self.switches.get(key, SWITCHES[key]) for key in ("annotations", switch))


def read_settings(section: object) -> EditorSettings:
    if not isinstance(section, dict):
        return EditorSettings()
    overrides, switches, problems = {}, {}, []
    for key, value in section.items():
        if value in (None, "", [], {}):  # An editor's defaults must not hide proflens.toml.
            continue
        if key not in SWITCHES:
            overrides[key] = value
        elif isinstance(value, bool):
            switches[key] = value
        else:
            message = f"`{key}` must be true or false, not {value!r}"
            problems.append(BAD_SETTING.problem(None, message))
    return EditorSettings(overrides, switches, tuple(problems))
