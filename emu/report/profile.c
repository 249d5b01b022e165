/* Cycles by function and by instruction, as text. */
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

/* A function, or all the unnamed code in one segment. */
typedef struct routine {
    const tally_site *sites;
    size_t site_count;
    uint64_t cycles, instructions;
} routine;

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static uint64_t routine_of(const tally_site *site)
{
    return site->function != NULL ? (uintptr_t)site->function : emu16_segment_of(site->address);
}

static int compare_sites(const void *left, const void *right)
{
    const tally_site *a = left;
    const tally_site *b = right;
    int order = compare(routine_of(a), routine_of(b));
    order = order != 0 ? order : compare(a->offset, b->offset);
    return order != 0 ? order : compare(a->address, b->address);
}

static int compare_routines(const void *left, const void *right)
{
    const routine *a = left;
    const routine *b = right;
    return a->cycles != b->cycles ? compare(b->cycles, a->cycles)
                                  : compare(a->sites->address, b->sites->address);
}

static size_t group_sites(const tally_site *sites, size_t count, routine *routines, routine *all)
{
    size_t groups = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || routine_of(&sites[i]) != routine_of(&sites[i - 1]))
            routines[groups++].sites = &sites[i];
        routines[groups - 1].site_count++;
        routines[groups - 1].cycles += sites[i].cycles;
        routines[groups - 1].instructions += sites[i].count;
        all->cycles += sites[i].cycles;
        all->instructions += sites[i].count;
    }
    return groups;
}

static double share_of(uint64_t cycles, const routine *all)
{
    return all->cycles > 0 ? 100.0 * (double)cycles / (double)all->cycles : 0;
}

static void write_name(const routine *r, emu16_writer out)
{
    if (r->sites->function == NULL)
        text_print(out, "(unnamed code in segment %04X)", emu16_segment_of(r->sites->address));
    else
        text_print(out, "%s", r->sites->function);
    if (r->sites->file != NULL)
        text_print(out, " (%s)", basename(r->sites->file));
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
        const uint64_t calls = r->sites->function != NULL ? r->sites->count : 0;
        if (calls > 0)
            text_print(out, " %10" PRIu64 " %9.0f  ", calls, (double)r->cycles / (double)calls);
        else
            text_print(out, " %10s %9s  ", "-", "-");
        write_name(r, out);
        text_print(out, "\n");
    }
    if (rest.site_count > 0)
        text_print(out, "%12" PRIu64 " %5.1f%% %12" PRIu64 " %20s  (%zu more)\n", rest.cycles,
                   share_of(rest.cycles, all), rest.instructions, "", rest.site_count);
}

static void write_listing(const routine *r, const routine *all, emu16_writer out)
{
    text_print(out, "\n");
    write_name(r, out);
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
        char line[16] = "";
        if (site->file != NULL)
            (void)snprintf(line, sizeof line, "%u", site->line);
        text_print(out, "%12" PRIu64 " %5.2f%% %10" PRIu64 " %5s  %04X:%04X  %s\n", site->cycles,
                   share_of(site->cycles, all), site->count, line, emu16_segment_of(site->address),
                   emu16_offset_of(site->address), site->text);
    }
}

emu16_status emu16_write_profile(emu16_profile *profile, emu16_writer out)
{
    size_t count;
    tally_site *sites = tally_sites(profile, &count);
    routine *routines = sites != NULL ? calloc(count + 1, sizeof *routines) : NULL;
    if (routines == NULL) {
        free(sites);
        return error_no_memory(machine_error(tally_machine(profile)));
    }
    qsort(sites, count, sizeof *sites, compare_sites);
    routine all = {0};
    count = group_sites(sites, count, routines, &all);
    qsort(routines, count, sizeof *routines, compare_routines);

    text_print(out, "profile: %" PRIu64 " instructions, about %" PRIu64 " cycles on an 8088\n",
               all.instructions, all.cycles);
    write_functions(routines, count, &all, out);
    for (size_t i = 0; i < count && share_of(routines[i].cycles, &all) >= LISTING_SHARE; i++)
        write_listing(&routines[i], &all, out);
    free(routines);
    free(sites);
    return EMU16_OK;
}
