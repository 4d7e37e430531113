"""Reading and writing, whatever the format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from profcore.errors import CannotWrite, UnknownFormat, with_error_path
from profcore.problems import Problem
from profcore.sample import binary, codes, gcc, text
from profcore.sample.convert import convert
from profcore.sample.extbinary.reader import ExtBinaryProfile
from profcore.sample.model import COPIED_TO_BASE, Traits
from profcore.sample.names import is_hashed
from profcore.sample.options import SampleOptions
from profcore.sample.profile import SampleProfile
from profcore.sample.sniff import sniff
from profcore.wire.bulk import collector_paused
from profcore.wire.files import InputFile

if TYPE_CHECKING:
    from profcore.sample.table import SampleTable

WRITTEN_FORMATS = ("extbinary", "binary", "text")
_WHOLE_FILE_READERS = {
    "text": text.read,
    "binary": binary.read,
    "compact": binary.read,
    "gcc": gcc.read,
}


def read(file: InputFile) -> SampleProfile:
    """Extbinary is decoded on demand, so its look-ups may raise too."""
    with with_error_path(file.path), collector_paused():
        if not (found := sniff(file.head(1 << 16))):
            raise UnknownFormat("not a sample profile")
        if found[0] == "extbinary":
            return ExtBinaryProfile(file)
        return _WHOLE_FILE_READERS[found[0]](file.read())


def write(
    profile: SampleProfile, format: str = "extbinary", options: SampleOptions | None = None
) -> tuple[Iterable[bytes], list[Problem]]:
    """Convert as the options say, then encode. The problems say what was lost."""
    options = options or SampleOptions()
    if format not in WRITTEN_FORMATS:
        raise CannotWrite(
            f"sample profiles cannot be written as {format}",
            remedy=f"Choose one of {', '.join(WRITTEN_FORMATS)}.",
        )
    with collector_paused():
        profile, problems = convert(profile, options)
        if profile.names and all(map(is_hashed, profile.names)):
            options = replace(options, use_md5=True)  # As strings, they would match no function.
        problems += _losses(profile, format, options)
        if format == "text":
            return text.write(profile, mark_flat=options.split_layout), problems
        if format == "binary" and (profile.traits.context_sensitive or profile.traits.probe_based):
            raise CannotWrite(
                "plain binary cannot hold calling contexts or pseudo probes",
                remedy="Write extbinary or text.",
            )
        table = profile.table()
        problems += _record_losses(table, profile.traits, format, options)
        if format == "binary":
            return list(binary.write(profile, table)), problems
        from profcore.sample.extbinary import writer  # It imports numpy.

        return list(writer.write(profile, table, options)), problems


def _losses(profile: SampleProfile, format: str, options: SampleOptions) -> Iterator[Problem]:
    traits, extensible = profile.traits, format == "extbinary"
    if profile.has_hashed_names and not (extensible and options.use_md5):
        message = "some functions are known only by MD5, and the compiler will not match them"
        yield codes.HASHED_NAMES.problem(None, message)
    hides_suffixes = profile.has_unique_suffixes and not traits.unique_suffixes
    if extensible and options.use_md5 and hides_suffixes:
        yield codes.NOT_WRITTEN.problem(
            None,
            "MD5s hide the .__uniq. suffixes, so the compiler will not match those functions",
            remedy="Leave out --use-md5.",
        )
    if not extensible:
        for held, what in (
            (profile.symbols, "the symbol list"),
            (traits.flow_sensitive, "that discriminators are flow-sensitive"),
            (traits.partial, "that the profile is partial"),
        ):
            if held:
                yield codes.NOT_WRITTEN.problem(None, f"{format} does not record {what}")


def _record_losses(
    table: SampleTable, traits: Traits, format: str, options: SampleOptions
) -> Iterator[Problem]:
    extensible = format == "extbinary"
    copies = (table.records.attributes & COPIED_TO_BASE).any()
    if table.vtables and not (extensible and options.write_vtables):
        yield codes.NOT_WRITTEN.problem(
            None,
            "vtable counts were left out",
            remedy="Write extbinary with `proflens merge --extbinary-write-vtable-type-prof`. "
            "LLVM 21 and older misread that file.",
        )
    if copies and not (extensible and (traits.context_sensitive or traits.preinlined)):
        yield codes.NOT_WRITTEN.problem(
            None,
            f"{format} does not record which inlinees repeat a top-level function, "
            "so their samples will count twice",
            remedy="Write text, or leave out --generate-merged-base-profiles.",
        )
