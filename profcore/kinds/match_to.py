"""Open what `merge --match-to` names, and rewrite a sample profile for those binaries."""

from __future__ import annotations

from pathlib import Path

from profcore.binary import Binary, open_binary
from profcore.binary.remapping import Remapping, read_rules
from profcore.errors import BinaryNeeded, UnknownFormat
from profcore.place.base import Pairing
from profcore.place.samples.matching import matching_binaries
from profcore.place.samples.remap import remapped
from profcore.place.samples.rewrite import rewritten
from profcore.problems import Problem
from profcore.sample.options import SampleOptions
from profcore.sample.profile import SampleProfile
from profcore.source.git import Revision
from profcore.wire.files import InputFile, StrPath


def matched(profile: SampleProfile, options: SampleOptions) -> tuple[SampleProfile, list[Problem]]:
    binaries = tuple(_open(path, profile) for path in options.match_to)
    if options.remap:
        file = InputFile.at(options.remap)
        profile = remapped(profile, Remapping(read_rules(file.path, file.read())), binaries)
    if not matching_binaries(profile, binaries):
        cause = "it defines none of the profile's functions"
        remedy = "Name a build of the program that was profiled."
        raise BinaryNeeded(cause, binaries[0].path, remedy=remedy)
    name = options.profile_revision
    revisions = (Revision(Path.cwd(), name),) if name else ()
    return rewritten(
        Pairing(profile, binaries, binaries[0].path, predates_build=True, revisions=revisions)
    )


def _open(path: StrPath, profile: SampleProfile) -> Binary:
    file = InputFile.at(path)
    if not (binary := open_binary(file)):
        raise UnknownFormat("not a program or a library", file.path, remedy="Name the new build.")
    if not binary.dwarf:
        raise BinaryNeeded("it has no debug information", file.path, remedy="Build it with -g.")
    if profile.traits.probe_based and not binary.probes:
        remedy = "Build it with -fpseudo-probe-for-profiling."
        raise BinaryNeeded("it lacks the profile's pseudo probes", file.path, remedy=remedy)
    return binary
