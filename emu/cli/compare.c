/* One trace through every heap, a machine to a thread. */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/error.h"
#include "cli/cli.h"
#include "cli/ranking.h"
#include "machine/machine.h"

typedef struct entrant {
    const char *name;
    emu16_options options;
    bool has_started;
    emu16_replay_totals totals;
    emu16_error error;
} entrant;

typedef struct contest {
    const emu16_trace *trace;
    ARRAY(entrant) entrants;
    const char *trace_name;
    emu16_report **reports; /* one for each entrant, or NULL if no option asks for them */
    atomic_size_t next;
    _Atomic uint64_t thousandths; /* of a replay, summed over all */
} contest;

static bool offers(const char *models, char model)
{
    return models != NULL && models[0] != '\0' && (model == '\0' || strchr(models, model) != NULL);
}

/* Returns whether the heap has the target and the model that the user asked for. */
static bool enter_heap(entrant *heap, const emu16_heap_info *info, emu16_options options)
{
    if (options.target == EMU16_TARGET_DEFAULT)
        options.target =
            offers(info->dos_models, options.model) ? EMU16_TARGET_DOS : EMU16_TARGET_WIN16;
    const bool is_dos = options.target == EMU16_TARGET_DOS;

    /* Stating the memory makes a heap with a fixed arena use all of it, as the others may. */
    if (options.memory_kib == 0)
        options.memory_kib = is_dos ? MACHINE_DOS_KIB : MACHINE_WIN16_KIB;
    options.heap = info->name;
    options.program = NULL;
    options.map = NULL;
    *heap = (entrant){.name = info->name, .options = options};
    return offers(is_dos ? info->dos_models : info->win16_models, options.model);
}

static bool choose_entrants(contest *all, const emu16_options *options)
{
    bool has_room =
        options->program == NULL ||
        ARRAY_PUSH(&all->entrants, (entrant){basename(options->program), .options = *options});
    entrant heap;
    for (size_t i = 0; has_room && emu16_heap_at(i) != NULL; i++)
        if (enter_heap(&heap, emu16_heap_at(i), *options))
            has_room = ARRAY_PUSH(&all->entrants, heap);
    return has_room;
}

static void show_progress(contest *all)
{
    cli_progress("%zu heaps, %" PRIu64 "%%", all->entrants.count,
                 all->thousandths / all->entrants.count / 10);
}

static void run_entrant(contest *all, entrant *heap, bool shows_progress)
{
    emu16_replay *replay = emu16_create_replay(&heap->options, all->trace, &heap->error);
    if (replay == NULL)
        return;
    emu16 *m = emu16_replay_machine(replay);
    heap->has_started = true;
    heap->options.target = emu16_target_of(m);
    heap->options.model = emu16_model_of(m);

    emu16_report *history = NULL;
    emu16_status status = EMU16_OK;
    if (all->reports != NULL) {
        const emu16_report_options about = {all->trace_name, heap->options.heap, .replay = replay};
        history = all->reports[heap - all->entrants.items] = emu16_start_report(m, &about);
        status = history != NULL ? EMU16_OK : emu16_last_error(m)->code;
    }
    emu16_replay_position position = emu16_replay_position_of(replay);
    while (status == EMU16_OK && !position.finished) {
        const uint64_t before = 1000 * position.done / position.total;
        status =
            cli_stop_cause() != 0 ? EMU16_STOPPED : emu16_replay_run(replay, CLI_SLICE_OPERATIONS);
        position = emu16_replay_position_of(replay);
        all->thousandths += 1000 * position.done / position.total - before;
        if (shows_progress)
            show_progress(all);
    }
    heap->totals = emu16_replay_totals_of(replay);
    heap->error = status == EMU16_OK ? (emu16_error){.code = EMU16_OK} : *emu16_last_error(m);
    if (status == EMU16_STOPPED)
        error_set(&heap->error, status, "stopped after %" PRIu64 " of %" PRIu64 " operations",
                  position.done, position.total);
    if (status == EMU16_OK && heap->totals.error_line != 0)
        error_set(&heap->error, EMU16_EXITED, "line %" PRIu32 " gave %s", heap->totals.error_line,
                  heap->totals.error);
    if (history != NULL)
        emu16_end_report(history, status);
    emu16_destroy_replay(replay);
}

static void run_entrants(contest *all, bool shows_progress)
{
    size_t i;
    while ((i = atomic_fetch_add(&all->next, 1)) < all->entrants.count)
        run_entrant(all, &all->entrants.items[i], shows_progress);
}

static void *run_in_thread(void *all)
{
    run_entrants(all, false);
    return NULL;
}

static void run_contest(contest *all)
{
    cpu_set_t cpus;
    const size_t cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    pthread_t helpers[7];
    size_t count = 0;
    while (count < COUNT_OF(helpers) && count + 1 < cpu_count &&
           pthread_create(&helpers[count], NULL, run_in_thread, all) == 0)
        count++;
    run_entrants(all, true);
    while (count > 0) {
        show_progress(all);
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_sec++;
        count -= pthread_timedjoin_np(helpers[count - 1], NULL, &soon) == 0;
    }
    cli_clear_progress();
}

/* A heap that lacks one of the trace's operations is just left out, unless they all do. */
static int print_results(const contest *all, const cli_settings *settings)
{
    ranking_row *rows = calloc(all->entrants.count + 1, sizeof *rows);
    if (rows == NULL)
        return cli_fail_for_memory();
    size_t finished = 0;
    size_t started = 0;
    for (size_t i = 0; i < all->entrants.count; i++) {
        const entrant *heap = &all->entrants.items[i];
        started += heap->has_started;
        if (heap->error.code == EMU16_OK)
            rows[finished++] =
                (ranking_row){heap->name, heap->options.target, heap->options.model, heap->totals};
    }
    if (finished > 0)
        ranking_print(rows, finished, settings->sort);
    free(rows);

    int exit_status = 0;
    bool was_stopped = false;
    for (size_t i = 0; i < all->entrants.count; i++) {
        const entrant *heap = &all->entrants.items[i];
        const bool lacks_operation =
            !heap->has_started && heap->options.heap != NULL && heap->error.code == EMU16_BAD_FILE;
        if (heap->error.code == EMU16_OK || (lacks_operation && (started > 0 || i > 0)))
            continue;
        cli_say("%s: %s", heap->name, heap->error.message);
        /* A historical heap's run-time error is its result on this trace, not a fault. */
        was_stopped |= heap->error.code == EMU16_STOPPED;
        if (exit_status == 0 && heap->error.code != EMU16_EXITED)
            exit_status =
                heap->has_started ? cli_exit_status_for(heap->error.code) : CLI_EXIT_FAILURE;
    }
    return was_stopped ? cli_explain_stop(settings) : exit_status;
}

/* Saves and frees the reports of the heaps that ran. */
static int save_reports(const contest *all, const cli_settings *settings)
{
    size_t count = 0;
    for (size_t i = 0; all->reports != NULL && i < all->entrants.count; i++)
        if (all->reports[i] != NULL)
            all->reports[count++] = all->reports[i];
    const int exit_status = count > 0 ? cli_save_reports(settings, all->reports, count) : 0;
    while (count > 0)
        emu16_free_report(all->reports[--count]);
    return exit_status;
}

int cli_compare(const cli_settings *settings)
{
    emu16_error error;
    emu16_trace *trace = emu16_read_trace(cli_operand_path(settings), &error);
    if (trace == NULL)
        return cli_fail("%s", error.message);
    contest all = {.trace = trace, .trace_name = settings->operands[0]};
    int exit_status;
    if (!choose_entrants(&all, &settings->machine) ||
        (cli_wants_report(settings) &&
         (all.reports = calloc(all.entrants.count + 1, sizeof(emu16_report *))) == NULL)) {
        exit_status = cli_fail_for_memory();
    } else if (all.entrants.count == 0) {
        exit_status = cli_fail("no heap has that target and model");
    } else {
        cli_begin_stoppable(NULL);
        run_contest(&all);
        cli_end_stoppable();
        exit_status = print_results(&all, settings);
        exit_status = save_reports(&all, settings) != 0 ? CLI_EXIT_FAILURE : exit_status;
    }
    free(all.reports);
    free(all.entrants.items);
    emu16_free_trace(trace);
    return exit_status;
}
