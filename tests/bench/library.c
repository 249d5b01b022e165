/* The targets of the C API. */
#include <stdio.h>

#include "bare.h"
#include "base/array.h"
#include "emu16/debug.h"
#include "inputs.h"
#include "speed.h"

#define CALLS 100000
#define RESTORES 2000
#define LOADS 20
#define ALLOCATIONS 20000
#define HOSTILE_BLOCKS 7000
#define MANY_SELECTORS 8000
#define FAR_INTO_A_RUN UINT64_C(100000000)
#define STEPS_BACK 20

static const struct {
    const char *name, *calls;
    emu16_target target;
} systems[] = {{"DOS", "calls-dos-l.exe", EMU16_TARGET_DOS},
               {"Win16", "calls-win16-l.exe", EMU16_TARGET_WIN16}};

static double call_by_name(void *m)
{
    const double start = cpu_seconds();
    for (unsigned i = 0; i < CALLS; i++) {
        if (emu16_call(m, "twice", EMU16_U16(i)).u16 != (uint16_t)(2 * i))
            require(false, "a call went wrong");
    }
    return (cpu_seconds() - start) / CALLS;
}

static double call_bare(void *b)
{
    const double start = cpu_seconds();
    for (unsigned i = 0; i < CALLS; i++) {
        if (bare_twice(b, (uint16_t)i) != (uint16_t)(2 * i))
            require(false, "a bare call went wrong");
    }
    return (cpu_seconds() - start) / CALLS;
}

static void measure_call(const settings *s, size_t system)
{
    const target t = {formatted("A trivial call by name, %s", systems[system].name), "bare Unicorn",
                      WITHIN, 2};
    if (!is_wanted(s, t.row))
        return;
    emu16 *m = require_machine(emu16_create_fixture,
                               (emu16_options){.program = image_path(systems[system].calls)});
    bare_machine *b = bare_create(systems[system].target == EMU16_TARGET_WIN16);
    print_target(&t, compare((subject){call_by_name, m}, (subject){call_bare, b}, s->pairs));
    bare_destroy(b);
    emu16_destroy(m);
}

static void small_test(emu16 *m)
{
    const emu16_far block = require_return(emu16_call(m, "malloc", EMU16_U16(100))).pointer;
    require_status(m, emu16_write(m, block, "text", 5), EMU16_OK);
    require_return(emu16_call(m, "free", EMU16_PTR(block)));
}

/* The CPU clock is too slow to read around each restore. A median leaves out any interruption. */
static double restore_after_test(void *m)
{
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    double restores[RESTORES];
    for (size_t i = 0; i < RESTORES; i++) {
        small_test(m);
        const double start = wall_seconds();
        require_status(m, emu16_restore(m, snapshot), EMU16_OK);
        restores[i] = wall_seconds() - start;
    }
    emu16_free_snapshot(snapshot);
    return median(restores, RESTORES);
}

static double test_and_restore(void *m)
{
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    const double start = cpu_seconds();
    for (size_t i = 0; i < RESTORES; i++) {
        small_test(m);
        require_status(m, emu16_restore(m, snapshot), EMU16_OK);
    }
    const double seconds = cpu_seconds() - start;
    emu16_free_snapshot(snapshot);
    return seconds / RESTORES;
}

static double load(const emu16_options *options, bool with_test)
{
    const double start = cpu_seconds();
    for (size_t i = 0; i < LOADS; i++) {
        emu16 *m = require_machine(emu16_create, *options);
        if (with_test)
            small_test(m);
        emu16_destroy(m);
    }
    return (cpu_seconds() - start) / LOADS;
}

static double load_afresh(void *options)
{
    return load(options, false);
}

static double load_and_test(void *options)
{
    return load(options, true);
}

static void measure_restore(const settings *s, size_t system)
{
    const char *name = systems[system].name;
    const target alone = {formatted("A restore after a small test, %s", name), "a new machine",
                          AS_FAST, 100};
    const target both = {formatted("A small test and its restore, %s", name), "in a new machine",
                         AS_FAST, 0};
    emu16_options options = {.heap = "fast", .target = systems[system].target};
    emu16 *m = require_machine(emu16_create, options);
    if (is_wanted(s, alone.row))
        print_target(&alone, compare((subject){restore_after_test, m},
                                     (subject){load_afresh, &options}, s->pairs));
    if (is_wanted(s, both.row))
        print_target(&both, compare((subject){test_and_restore, m},
                                    (subject){load_and_test, &options}, s->pairs));
    emu16_destroy(m);
}

typedef struct global_heap {
    emu16 *machine;
    uint16_t handles[MANY_SELECTORS];
    uint32_t count, random;
} global_heap;

static uint16_t allocate(global_heap *heap)
{
    const emu16_result handle = emu16_call(heap->machine, "GlobalAlloc", EMU16_U16(GMEM_MOVEABLE),
                                           EMU16_U32(1 + random_below(&heap->random, 2000)));
    require(require_return(handle).u16 != 0, "GlobalAlloc failed");
    return handle.u16;
}

static void fill(global_heap *heap, uint32_t count)
{
    heap->machine = require_machine(emu16_create, (emu16_options){.target = EMU16_TARGET_WIN16});
    while (heap->count < count)
        heap->handles[heap->count++] = allocate(heap);
}

/* Any block may go, and its successor has another size, so the heap is full of holes. */
static double replace_blocks(void *context)
{
    global_heap *heap = context;
    const double start = cpu_seconds();
    for (size_t i = 0; i < ALLOCATIONS; i++) {
        uint16_t *handle = &heap->handles[random_below(&heap->random, heap->count)];
        require_return(emu16_call(heap->machine, "GlobalFree", EMU16_U16(*handle)));
        *handle = allocate(heap);
    }
    return (cpu_seconds() - start) / ALLOCATIONS;
}

static void measure_global_alloc(const settings *s)
{
    static const target t = {"GlobalAlloc and GlobalFree with 8,000 selectors live", "with 10",
                             WITHIN, 2};
    if (!is_wanted(s, t.row))
        return;
    global_heap many = {0};
    global_heap few = {0};
    fill(&many, MANY_SELECTORS);
    fill(&few, 10);
    print_target(
        &t, compare((subject){replace_blocks, &many}, (subject){replace_blocks, &few}, s->pairs));
    emu16_destroy(many.machine);
    emu16_destroy(few.machine);
}

static double allocate_many(void *is_hostile)
{
    global_heap heap = {
        .machine = require_machine(emu16_create, (emu16_options){.target = EMU16_TARGET_WIN16})};
    require_status(heap.machine, emu16_set_hostile(heap.machine, is_hostile != NULL), EMU16_OK);
    const double start = cpu_seconds();
    while (heap.count < HOSTILE_BLOCKS) {
        const emu16_argument block = EMU16_U16(heap.handles[heap.count++] = allocate(&heap));
        require_return(emu16_call(heap.machine, "GlobalLock", block));
        require_return(emu16_call(heap.machine, "GlobalUnlock", block));
    }
    while (heap.count > 0)
        require_return(
            emu16_call(heap.machine, "GlobalFree", EMU16_U16(heap.handles[--heap.count])));
    const double seconds = cpu_seconds() - start;
    emu16_destroy(heap.machine);
    return seconds;
}

static void measure_hostile(const settings *s)
{
    static const target t = {"Hostile mode with 7,000 blocks", "without", WITHIN, 5};
    if (is_wanted(s, t.row))
        print_target(&t, compare((subject){allocate_many, (void *)&t},
                                 (subject){allocate_many, NULL}, s->pairs));
}

/* The first step back is the one that finds the least history, so the longest counts. */
static double longest_step_back(emu16_debugger *d)
{
    double longest = 0;
    for (size_t i = 0; i < STEPS_BACK; i++) {
        const double start = cpu_seconds();
        const emu16_pause pause = emu16_debug_move(d, EMU16_STEP_INSTRUCTION, true);
        const double seconds = cpu_seconds() - start;
        require(pause.reason == EMU16_PAUSE_ARRIVED, "a step back failed");
        longest = seconds > longest ? seconds : longest;
    }
    return longest;
}

static void measure_step_back(const settings *s)
{
    static const char row[] = "A step back, a hundred million instructions into a real program";
    const double limit = 0.1;
    if (!is_wanted(s, row))
        return;
    if (s->program == NULL) {
        print_skipped(row, "no program was named");
        return;
    }
    emu16 *m = require_machine(emu16_create,
                               (emu16_options){.program = formatted("%s%s", s->folder, s->program),
                                               .arguments = s->arguments,
                                               .drive = s->folder});
    emu16_debugger *d = emu16_create_debugger(m, NULL);
    require(d != NULL, emu16_last_error(m)->message);
    /* Not a round number, where a snapshot might happen to lie. */
    double times[MAX_PAIRS];
    size_t count = 0;
    while (count < s->pairs &&
           emu16_debug_go_to(d, FAR_INTO_A_RUN + (count + 1) * 1234567).reason ==
               EMU16_PAUSE_ARRIVED)
        times[count++] = longest_step_back(d);
    if (count == 0)
        print_skipped(row, "the program ends too soon");
    else {
        printf("| %s | %s | | |", row, duration(median(times, count)));
        end_row(formatted("under %s", duration(limit)), median(times, count) < limit);
    }
    emu16_destroy_debugger(d);
    emu16_destroy(m);
}

void measure_library(const settings *s)
{
    for (size_t system = 0; system < COUNT_OF(systems); system++)
        measure_call(s, system);
    for (size_t system = 0; system < COUNT_OF(systems); system++)
        measure_restore(s, system);
    measure_global_alloc(s);
    measure_hostile(s);
    measure_step_back(s);
}
