"""What happens to a profile once it is counted: pre-inlining, trimming and nesting."""

import dataclasses

import numpy as np

from pgokit.binary.program import Program
from pgokit.core.columns import U64, among, sum_by_group
from pgokit.core.names import guids
from pgokit.generation.code import SampledCode, uses_probes
from pgokit.generation.functions import FunctionMap
from pgokit.generation.options import Options
from pgokit.sample.contexts import trim_cold_contexts
from pgokit.sample.selecting import keep_instances
from pgokit.sample.summary import SCALE, summarize
from pgokit.sample.tables import SampleTables, Trait

# Every source file has initialisers of its own by these names, so their counts would mislead the compiler.
_AMBIGUOUS_PREFIXES = (b"__cxx_global_var_init", b"__tls_init")
# The count that a tenth of all samples reach is a steadier measure of "hottest" than the maximum.
_HOTTEST_CUTOFF = SCALE // 10


def finish(tables: SampleTables, code: SampledCode, profiled: U64, options: Options) -> SampleTables:
    """`profiled` has an address in each function that has counts."""
    if Trait.CONTEXTS in tables.traits:
        tables = _finish_contexts(tables, code, profiled, options)
    elif options.trim_cold:
        tables = trim_cold_contexts(tables, options.thresholds.of(tables)[1], trim=True, merge=False)
    ambiguous = np.array(
        [isinstance(name, bytes) and name.startswith(_AMBIGUOUS_PREFIXES) for name in tables.names]
    )
    if ambiguous.any():
        tables = keep_instances(tables, ~ambiguous[tables.instances.name])
    if options.symbol_list:
        tables = dataclasses.replace(
            tables, symbols=frozenset(_all_functions(code.program, options).placed_names())
        )
    return tables


def refinish(tables: SampleTables, program: Program, options: Options) -> SampleTables:
    """Finishes a profile that was made earlier from this binary."""
    functions = _all_functions(program, options)
    in_profile = np.flatnonzero(among(guids(functions.names), tables.guids))
    profiled = functions.extents_of(in_profile).start
    code = SampledCode(program, profiled, options)
    flow_sensitive = code.traits & Trait.FLOW_SENSITIVE
    return finish(dataclasses.replace(tables, traits=tables.traits | flow_sensitive), code, profiled, options)


def density(tables: SampleTables, cutoff: int) -> float:
    """The mean line count of the sparsest function among the densest that hold `cutoff` of the counts."""
    function = tables.root_of[tables.lines.instance]
    sizes = np.bincount(function, minlength=len(tables.roots))
    sums = sum_by_group(function, tables.lines.count, len(sizes))[sizes > 0]
    densities = sums / sizes[sizes > 0]
    order = np.lexsort([sums, -densities])
    running = np.cumsum(sums[order].astype(np.float64))
    if not len(running) or cutoff <= 0:
        return 0
    return float(
        densities[order[min(int(np.searchsorted(running, running[-1] * cutoff / SCALE)), len(order) - 1)]]
    )


def _all_functions(program: Program, options: Options) -> FunctionMap:
    return FunctionMap(
        program, None, from_symbols=uses_probes(program, options) and options.functions_from_symbols
    )


def _finish_contexts(
    tables: SampleTables, code: SampledCode, profiled: U64, options: Options
) -> SampleTables:
    from pgokit.generation.contexts.preinliner import Heat, preinline
    from pgokit.generation.contexts.sizes import InlinedSizes
    from pgokit.sample.layout import nest

    contexts, summary = options.contexts, summarize(tables)
    hot, cold = options.thresholds.within(summary)
    if inliner := contexts.inliner:
        sizes = InlinedSizes(code, profiled) if inliner.sizes_from_binary else None
        tables = preinline(tables, sizes, Heat(cold, summary.count_at(_HOTTEST_CUTOFF)), inliner)
    merge = not inliner if contexts.merge_cold is None else contexts.merge_cold
    tables = trim_cold_contexts(
        tables, hot, trim=options.trim_cold, merge=merge, frames=contexts.cold_depth, base_only=bool(inliner)
    )
    return nest(tables, merged_bases=contexts.merged_bases) if contexts.nested else tables
