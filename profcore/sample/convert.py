"""The options' conversions, in the order that llvm-profdata applies them."""

from __future__ import annotations

import re
from dataclasses import replace

from profcore.problems import Problem
from profcore.sample import layouts
from profcore.sample.combine import renamed
from profcore.sample.merge import settle_and_explain
from profcore.sample.model import Context, Functions
from profcore.sample.names import hash_of
from profcore.sample.options import SampleOptions
from profcore.sample.profile import DecodedProfile, SampleProfile
from profcore.sample.summary import by_function, summarize
from profcore.sample.text import format_context
from profcore.wire.cutoffs import COLD, threshold


def convert(profile: SampleProfile, options: SampleOptions) -> tuple[SampleProfile, list[Problem]]:
    traits = replace(
        profile.traits,
        context_sensitive=profile.traits.context_sensitive and not options.layout,
        flow_sensitive=profile.traits.flow_sensitive or options.flow_sensitive,
        partial=profile.traits.partial or options.partial,
    )
    symbols = options.symbols if options.drop_symbols else options.symbols | profile.symbols
    folds = options.trim_cold_contexts or options.merge_cold_contexts
    picks = options.only_functions or options.skip_functions
    if not (options.renames or options.layout or folds or picks):
        return profile.replace(traits, symbols), []
    functions, problems = _convert_records(profile, options)
    if functions is profile.functions:
        return profile.replace(traits, symbols), problems
    return DecodedProfile(functions, traits, symbols), problems


def _convert_records(
    profile: SampleProfile, options: SampleOptions
) -> tuple[Functions, list[Problem]]:
    functions, traits = profile.functions, profile.traits
    problems = []
    if options.renames:
        hashed = {str(hash_of(old)): new for old, new in options.renames.items()}
        functions = renamed(functions, {**hashed, **options.renames})
        problems += settle_and_explain(functions)
    settled = functions
    if options.trim_cold_contexts or (options.merge_cold_contexts and traits.context_sensitive):
        functions = layouts.fold_cold_contexts(
            functions,
            _cold_count(functions, options),
            merge=options.merge_cold_contexts,
            trim=options.trim_cold_contexts,
            depth=options.cold_context_depth,
        )
    if options.layout == "flat":
        flatten = by_function if traits.context_sensitive else layouts.flatten_inlinees
        functions = flatten(functions)
    elif options.layout == "nest" and traits.context_sensitive:
        functions = layouts.nest_contexts(functions, copy_to_base=options.merged_base_profiles)
    if functions is not settled:
        problems += settle_and_explain(functions)
    if options.only_functions or options.skip_functions:
        functions = {key: function for key, function in functions.items() if _kept(key, options)}
    return functions, problems


def _cold_count(functions: Functions, options: SampleOptions) -> int:
    if options.cold_count is not None:
        return options.cold_count
    cutoffs = summarize(functions, context_sensitive=True).cutoffs
    return threshold(cutoffs, options.cold_cutoff or COLD) or 0


def _kept(context: Context, options: SampleOptions) -> bool:
    name = format_context(context)

    def matches(pattern: str) -> bool:
        return bool(re.search(pattern, name)) or name == str(hash_of(pattern))

    if options.skip_functions and matches(options.skip_functions):
        return False
    return not options.only_functions or matches(options.only_functions)
