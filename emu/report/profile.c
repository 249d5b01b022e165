/* Cycles by function, by caller and by instruction, as text. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "machine/machine.h"
#include "report/tally.h"

/* The smallest shares of all cycles, in percent, that are shown. */
#define FUNCTION_ROW_SHARE 0.1
#define LISTING_SHARE 1.0
#define INSTRUCTION_SHARE 0.01
#define MAX_CALLERS 6U

typedef struct routine {
    const tally_routine *about;
    const tally_site *sites;
    size_t site_count;
    uint64_t cycles, instructions, calls;
    uint64_t inclusive;
} routine;

/* All the arcs from one routine to another. */
typedef struct edge {
    const tally_routine *caller, *callee; /* the caller is NULL for GRAPH_OUTSIDE */
    uint64_t cycles, calls;
} edge;

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_sites(const void *left, const void *right)
{
    const tally_site *a = left;
    const tally_site *b = right;
    int order = compare(a->routine, b->routine);
    order = order != 0 ? order : compare(a->offset, b->offset);
    return order != 0 ? order : compare(a->address, b->address);
}

static int compare_own_costs(const void *left, const void *right)
{
    const routine *a = left;
    const routine *b = right;
    return a->cycles != b->cycles ? compare(b->cycles, a->cycles)
                                  : compare(a->sites->address, b->sites->address);
}

static int compare_inclusive_costs(const void *left, const void *right)
{
    const int order =
        compare(((const routine *)right)->inclusive, ((const routine *)left)->inclusive);
    return order != 0 ? order : compare_own_costs(left, right);
}

static int compare_edge_ends(const void *left, const void *right)
{
    const edge *a = left;
    const edge *b = right;
    const int order = compare((uintptr_t)a->callee, (uintptr_t)b->callee);
    return order != 0 ? order : compare((uintptr_t)a->caller, (uintptr_t)b->caller);
}

static int compare_edge_costs(const void *left, const void *right)
{
    const edge *a = left;
    const edge *b = right;
    int order = compare(b->cycles, a->cycles);
    order = order != 0 ? order : compare(b->calls, a->calls);
    return order != 0 ? order : compare_edge_ends(a, b);
}

/* A jump into the middle of a function, such as to an epilog that two share, is no call. */
static bool is_entry(const tally_site *site)
{
    return site->function != NULL && site->offset == 0;
}

/* Returns how many edges there are, the costliest first. */
static size_t gather_edges(const tally *t, edge *edges, routine *routines)
{
    for (size_t i = 0; i < t->arc_count; i++) {
        const graph_arc *arc = &t->arcs[i];
        const tally_site *to = &t->sites[arc->to];
        edges[i] =
            (edge){arc->from != GRAPH_OUTSIDE ? &t->routines[t->sites[arc->from].routine] : NULL,
                   &t->routines[to->routine], arc->cost.cycles, is_entry(to) ? arc->count : 0};
        routines[to->routine].inclusive += edges[i].cycles;
        routines[to->routine].calls += edges[i].calls;
    }
    qsort(edges, t->arc_count, sizeof *edges, compare_edge_ends);
    size_t count = 0;
    for (size_t i = 0; i < t->arc_count; i++) {
        if (count == 0 || compare_edge_ends(&edges[count - 1], &edges[i]) != 0) {
            edges[count++] = edges[i];
        } else {
            edges[count - 1].cycles += edges[i].cycles;
            edges[count - 1].calls += edges[i].calls;
        }
    }
    qsort(edges, count, sizeof *edges, compare_edge_costs);
    return count;
}

/* This reorders the sites, so the arcs mean nothing afterwards. */
static void group_sites(tally *t, routine *routines, routine *all)
{
    qsort(t->sites, t->site_count, sizeof *t->sites, compare_sites);
    for (const tally_site *site = t->sites; site < t->sites + t->site_count; site++) {
        routine *r = &routines[site->routine];
        r->about = &t->routines[site->routine];
        r->sites = r->site_count++ == 0 ? site : r->sites;
        r->cycles += site->cycles;
        r->instructions += site->count;
        all->cycles += site->cycles;
        all->instructions += site->count;
    }
}

static double share_of(uint64_t cycles, const routine *all)
{
    return all->cycles > 0 ? 100.0 * (double)cycles / (double)all->cycles : 0;
}

static void write_name(const tally_routine *r, emu16_writer out)
{
    text_print(out, "%s", r != NULL ? r->name : TALLY_OUTSIDE);
    if (r != NULL && r->file != NULL)
        text_print(out, " (%s)", basename(r->file));
}

static void write_functions(const routine *routines, size_t count, const routine *all,
                            emu16_writer out)
{
    text_print(out, "\n      cycles  share instructions      calls  per call  function\n");
    routine rest = {0};
    for (const routine *r = routines; r < routines + count && r->instructions > 0; r++) {
        if (share_of(r->cycles, all) < FUNCTION_ROW_SHARE) {
            rest.site_count++;
            rest.cycles += r->cycles;
            rest.instructions += r->instructions;
            continue;
        }
        text_print(out, "%12" PRIu64 " %5.1f%% %12" PRIu64, r->cycles, share_of(r->cycles, all),
                   r->instructions);
        if (r->calls > 0)
            text_print(out, " %10" PRIu64 " %9.0f  ", r->calls,
                       (double)r->cycles / (double)r->calls);
        else
            text_print(out, " %10s %9s  ", "-", "-");
        write_name(r->about, out);
        text_print(out, "\n");
    }
    if (rest.site_count > 0)
        text_print(out, "%12" PRIu64 " %5.1f%% %12" PRIu64 " %20s  (%zu more)\n", rest.cycles,
                   share_of(rest.cycles, all), rest.instructions, "", rest.site_count);
}

static void write_inclusive_row(uint64_t cycles, uint64_t calls, const routine *all,
                                emu16_writer out)
{
    text_print(out, "%12" PRIu64 " %5.1f%% ", cycles, share_of(cycles, all));
    text_print(out, calls > 0 ? "%10" PRIu64 "  " : "         -  ", calls);
}

static void write_callers(const routine *r, const edge *edges, size_t count, const routine *all,
                          emu16_writer out)
{
    write_inclusive_row(r->inclusive, r->calls, all, out);
    write_name(r->about, out);
    text_print(out, "\n");
    edge rest = {0};
    size_t callers = 0;
    for (const edge *e = edges; e < edges + count; e++) {
        if (e->callee != r->about)
            continue;
        if (++callers > MAX_CALLERS) {
            rest.cycles += e->cycles;
            rest.calls += e->calls;
            continue;
        }
        write_inclusive_row(e->cycles, e->calls, all, out);
        text_print(out, "    from ");
        write_name(e->caller, out);
        text_print(out, "\n");
    }
    if (callers > MAX_CALLERS) {
        write_inclusive_row(rest.cycles, rest.calls, all, out);
        text_print(out, "    from %zu more\n", callers - MAX_CALLERS);
    }
}

static void write_listing(const tally *t, const routine *r, const routine *all, emu16_writer out)
{
    text_print(out, "\n");
    write_name(r->about, out);
    text_print(out, ": %.1f%%\n      cycles  share      count  line  address    instruction\n",
               share_of(r->cycles, all));
    bool is_skipping = false;
    for (const tally_site *site = r->sites; site < r->sites + r->site_count; site++) {
        if (site->count == 0 || share_of(site->cycles, all) < INSTRUCTION_SHARE) {
            if (!is_skipping)
                text_print(out, "%12s\n", "...");
            is_skipping = true;
            continue;
        }
        is_skipping = false;
        emu16_instruction listing;
        decode_listing(t->decoder, site->address, site->bytes, site->size, &listing);
        char line[16] = "";
        if (site->file != NULL)
            (void)snprintf(line, sizeof line, "%u", site->line);
        text_print(out, "%12" PRIu64 " %5.2f%% %10" PRIu64 " %5s  %04X:%04X  %s\n", site->cycles,
                   share_of(site->cycles, all), site->count, line, emu16_segment_of(site->address),
                   emu16_offset_of(site->address), listing.text);
    }
}

static void write_tally(tally *t, routine *routines, edge *edges, emu16_writer out)
{
    const size_t count = t->routine_count;
    const size_t edge_count = gather_edges(t, edges, routines);
    routine all = {0};
    group_sites(t, routines, &all);
    text_print(out, "profile: %" PRIu64 " instructions, about %" PRIu64 " cycles on an 8088\n",
               all.instructions, all.cycles);
    qsort(routines, count, sizeof *routines, compare_own_costs);
    write_functions(routines, count, &all, out);

    qsort(routines, count, sizeof *routines, compare_inclusive_costs);
    text_print(out, "\n   inclusive  share      calls  function, and its callers\n");
    for (size_t i = 0; i < count && share_of(routines[i].inclusive, &all) >= LISTING_SHARE; i++)
        write_callers(&routines[i], edges, edge_count, &all, out);

    qsort(routines, count, sizeof *routines, compare_own_costs);
    for (size_t i = 0; i < count && share_of(routines[i].cycles, &all) >= LISTING_SHARE; i++)
        write_listing(t, &routines[i], &all, out);
}

emu16_status emu16_write_profile(emu16_profile *profile, emu16_writer out)
{
    tally taken;
    emu16_status status = tally_take(profile, &taken);
    if (status != EMU16_OK)
        return status;
    routine *routines = calloc(taken.routine_count + 1, sizeof *routines);
    edge *edges = calloc(taken.arc_count + 1, sizeof *edges);
    if (routines != NULL && edges != NULL)
        write_tally(&taken, routines, edges, out);
    else
        status = error_no_memory(machine_error(tally_machine(profile)));
    free(edges);
    free(routines);
    tally_free(&taken);
    return status;
}
