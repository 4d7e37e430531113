"""The options' conversions, in the order that llvm-profdata applies them."""

from __future__ import annotations

from dataclasses import replace

from profcore.problems import Problem
from profcore.sample import layouts
from profcore.sample.combine import renamed
from profcore.sample.merge import settle_and_explain
from profcore.sample.model import Functions
from profcore.sample.names import hash_of
from profcore.sample.options import SampleOptions
from profcore.sample.profile import DecodedProfile, SampleProfile
from profcore.sample.summary import by_function, summarize
from profcore.sample.text import format_context
from profcore.wire.cutoffs import COLD, threshold
from profcore.wire.patterns import function_filter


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
        keeps = function_filter(options.only_functions, options.skip_functions)
        functions = {key: each for key, each in functions.items() if keeps(format_context(key))}
    return functions, problems


def _cold_count(functions: Functions, options: SampleOptions) -> int:
    if options.cold_count is not None:
        return options.cold_count
    cutoffs = summarize(functions, context_sensitive=True).cutoffs
    return threshold(cutoffs, options.cold_cutoff or COLD) or 0
