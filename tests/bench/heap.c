/*
 * bench_heap [TRACE...] replays each trace through one program linked twice, with Open Watcom's
 * allocator and with heap16's, and prints a Markdown table. A trace whose name has "near" in it
 * runs in the small model, and others in the large one. The default is every trace in
 * fixtures/traces. A trace with "synthetic" in its first line counts in no summary.
 */
#include "emu16/emu16.h"
#include "emu16/replay.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STOCK,
    FAST
};

/* Each pair is for STOCK and FAST. Costs are for one operation. */
typedef struct row {
    double cycles[2], bus_bytes[2];
    emu16_replay_totals dos[2], win16[2];
} row;

/* Of the real programs' traces. */
typedef struct summary {
    double log_cycles, log_bus_bytes, log_memory;
    double least_cycles, least_bus_bytes, most_memory;
    uint64_t longest[2];
    unsigned traces, traces_that_fit;
} summary;

static void give_up(const char *path, const char *message)
{
    fprintf(stderr, "bench_heap: %s: %s\n", path, message);
    exit(1);
}

static emu16_replay_totals replay(const emu16_trace *trace, int heap, const char *system,
                                  char model)
{
    char program[4096];
    snprintf(program, sizeof program, "%s/%s-%s-%c.exe", IMAGES_DIR,
             heap == STOCK ? "with_stock" : "with_fast", system, model);
    emu16_error error;
    emu16_replay *r = emu16_create_replay(&(emu16_options){.program = program}, trace, &error);
    if (r == NULL)
        give_up(program, error.message);
    if (emu16_replay_run(r, UINT64_MAX) != EMU16_OK)
        give_up(program, emu16_last_error(emu16_replay_machine(r))->message);
    emu16_replay_totals totals = emu16_replay_totals_of(r);
    emu16_destroy_replay(r);
    return totals;
}

static row measure(const char *path, char model)
{
    emu16_error error;
    emu16_trace *trace = emu16_read_trace(path, &error);
    if (trace == NULL)
        give_up(path, error.message);

    /* The host makes the calls, so a program's own CALL is added here. */
    double call_cycles = model == 's' ? 23 : 36;
    double call_bytes = model == 's' ? 5 : 9;
    row r;
    for (int heap = STOCK; heap <= FAST; heap++) {
        const emu16_replay_totals *dos = &r.dos[heap];
        r.dos[heap] = replay(trace, heap, "dos", model);
        r.win16[heap] = replay(trace, heap, "win16", model);
        if (dos->operations == 0)
            give_up(path, "the trace has no operations");
        r.cycles[heap] = (double)dos->cost.cycles_8088 / (double)dos->operations + call_cycles;
        r.bus_bytes[heap] = (double)dos->cost.bus_bytes / (double)dos->operations + call_bytes;
    }
    emu16_free_trace(trace);
    return r;
}

static bool is_synthetic(const char *path)
{
    char line[256] = "";
    FILE *file = fopen(path, "r");
    if (file == NULL || fgets(line, sizeof line, file) == NULL)
        give_up(path, "its first line cannot be read");
    fclose(file);
    return strcasestr(line, "synthetic") != NULL;
}

static void print_row(const char *name, const char *remark, const row *r, summary *all)
{
    const emu16_replay_totals *dos = r->dos;
    double cycles = r->cycles[STOCK] / r->cycles[FAST];
    double bus_bytes = r->bus_bytes[STOCK] / r->bus_bytes[FAST];
    printf("| %.*s%s | %.0f / %.0f | %.2f | %.0f / %.0f | %.2f | ", (int)strcspn(name, "."), name,
           remark, r->cycles[STOCK], r->cycles[FAST], cycles, r->bus_bytes[STOCK],
           r->bus_bytes[FAST], bus_bytes);
    all->log_cycles += log(cycles);
    all->log_bus_bytes += log(bus_bytes);
    all->least_cycles = fmin(all->least_cycles, cycles);
    all->least_bus_bytes = fmin(all->least_bus_bytes, bus_bytes);
    for (int heap = STOCK; heap <= FAST; heap++)
        if (dos[heap].worst_instructions > all->longest[heap])
            all->longest[heap] = dos[heap].worst_instructions;
    all->traces++;

    if (dos[STOCK].failures != 0 || dos[FAST].failures != 0) {
        printf("first NULL at %ju / %ju live | ", (uintmax_t)dos[STOCK].live_bytes_at_first_failure,
               (uintmax_t)dos[FAST].live_bytes_at_first_failure);
    } else {
        double memory = (double)dos[FAST].peak_bytes / dos[STOCK].peak_bytes;
        printf("%u / %u | %+.1f%%", dos[STOCK].peak_bytes, dos[FAST].peak_bytes,
               100 * memory - 100);
        all->log_memory += log(memory);
        all->most_memory = fmax(all->most_memory, memory);
        all->traces_that_fit++;
    }
    printf(" | %ju / %ju | %u / %u |\n", (uintmax_t)dos[STOCK].worst_instructions,
           (uintmax_t)dos[FAST].worst_instructions, r->win16[STOCK].peak_selectors,
           r->win16[FAST].peak_selectors);
}

static void print_summary(const summary *all)
{
    const bool any_fit = all->traces_that_fit != 0;
    printf("| Geometric mean | | %.2f | | %.2f | | %+.1f%% | | |\n",
           exp(all->log_cycles / all->traces), exp(all->log_bus_bytes / all->traces),
           any_fit ? 100 * exp(all->log_memory / all->traces_that_fit) - 100 : 0);
    printf("| Worst | | %.2f | | %.2f | | %+.1f%% | %ju / %ju | |\n", all->least_cycles,
           all->least_bus_bytes, any_fit ? 100 * all->most_memory - 100 : 0,
           (uintmax_t)all->longest[STOCK], (uintmax_t)all->longest[FAST]);
}

int main(int argc, char **argv)
{
    if (!HAVE_WATCOM) {
        puts("The heap benchmark is skipped: it needs Open Watcom.");
        return 0;
    }
    glob_t fixtures = {0};
    char **paths = argv + 1;
    if (argc == 1) {
        if (glob(FIXTURES_DIR "/traces/*.trace", 0, NULL, &fixtures) != 0)
            give_up(FIXTURES_DIR, "no traces");
        paths = fixtures.gl_pathv;
    }

    puts("| Trace | 8088 cycles | Ratio | Bus bytes | Ratio | Peak bytes | Change | Longest | "
         "Selectors |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    summary real = {.least_cycles = INFINITY, .least_bus_bytes = INFINITY};
    summary synthetic = {0};
    for (; *paths != NULL; paths++) {
        const char *name = basename(*paths);
        row r = measure(*paths, strstr(name, "near") != NULL ? 's' : 'l');
        if (is_synthetic(*paths))
            print_row(name, " (synthetic)", &r, &synthetic);
        else
            print_row(name, "", &r, &real);
    }
    if (real.traces != 0)
        print_summary(&real);
    if (synthetic.traces != 0)
        puts("\nSynthetic traces are tests. They count in no summary and no headline.");
    globfree(&fixtures);
    return 0;
}
