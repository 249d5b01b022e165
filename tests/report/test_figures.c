/* A report's figures against those that the trace itself gives, and the command's own output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emu16/emu16.h"
#include "reading.h"
#include "support/rows.h"
#include "support/support.h"

#define IDS 96U
#define MOST_OPERATIONS 3000U

typedef struct block {
    uint32_t line, size; /* the line is 0 while the ID holds nothing */
    emu16_far pointer;
} block;

typedef struct expected {
    block blocks[IDS];
    json_int_t live_bytes, live_blocks, held_bytes, selectors;
} expected;

/* By operation. The start is number 0. */
static expected after[MOST_OPERATIONS + 1];

/* It swells and shrinks, and its peak is brief. `scale` makes it too much for the near heaps. */
static const char *make_trace(unsigned operations, unsigned scale)
{
    text_buffer trace = {0};
    bool is_live[IDS] = {0};
    uint32_t seed = 16;
    for (unsigned i = 0; i < operations; i++) {
        (void)next_random(&seed);
        const unsigned id = (seed >> 8) % IDS;
        const unsigned size = 1 + (seed >> 16) % (i % 37 == 0 ? 6000 : 200) * scale;
        const bool frees = (seed >> 28) < (i / 400 % 2 == 0 ? 4 : 14);
        const char *form = !is_live[id] ? "a %u %u\n" : frees ? "f %u\n" : "r %u %u\n";
        text_print(text_buffer_writer(&trace), form, id, size);
        is_live[id] = form[0] != 'f';
    }
    return take_text(&trace);
}

/* Works out the state after one line of a trace, from the state before it. */
static void follow(expected *now, const char *line, uint32_t line_number, bool has_failed,
                   emu16_far pointer)
{
    char *rest;
    const unsigned long id = strtoul(line + 1, &rest, 10);
    assert_true(id < IDS);
    *now = now[-1];
    if (line[0] == 'f')
        now->blocks[id] = (block){0};
    else if (!has_failed)
        now->blocks[id] = (block){line_number, (uint32_t)strtoul(rest, NULL, 10), pointer};
    now->live_bytes = now->live_blocks = 0;
    for (size_t i = 0; i < IDS; i++) {
        now->live_bytes += now->blocks[i].size;
        now->live_blocks += now->blocks[i].line != 0;
    }
}

static void note_pointer(void *pointer, const emu16_block_event *event)
{
    if (event->source == EMU16_FROM_TRACE)
        *(emu16_far *)pointer = event->handle == 0 ? event->place.pointer : 0;
}

/* A replay with no report says which requests fail, where the blocks go, and what is held. */
static size_t expect(const emu16_options *options, const char *text)
{
    emu16_error error;
    emu16_trace *trace = emu16_parse_trace("t", text, strlen(text), &error);
    emu16_replay *replay = emu16_create_replay(options, trace, &error);
    assert_non_null(replay);
    emu16_far pointer = 0;
    const emu16_observer observer = {.block = note_pointer, .context = &pointer};
    assert_int_equal(emu16_add_observer(emu16_replay_machine(replay), &observer), EMU16_OK);
    after[0] = (expected){.held_bytes = emu16_replay_totals_of(replay).bytes,
                          .selectors = emu16_replay_totals_of(replay).selectors};
    uint32_t count = 0;
    for (; !emu16_replay_position_of(replay).finished; text = strchr(text, '\n') + 1) {
        const uint64_t failures = emu16_replay_totals_of(replay).failures;
        assert_int_equal(emu16_replay_run(replay, 1), EMU16_OK);
        const emu16_replay_totals totals = emu16_replay_totals_of(replay);
        count++;
        follow(&after[count], text, count, totals.failures != failures, pointer);
        after[count].held_bytes = totals.bytes;
        after[count].selectors = totals.selectors;
    }
    emu16_destroy_replay(replay);
    emu16_free_trace(trace);
    return count;
}

static void check_blocks(const json_t *frame, const expected *then)
{
    json_int_t found = 0;
    const json_t *segment;
    const json_t *row;
    EACH(segment, member(frame, "segments"))
    {
        assert_int_equal(json_array_size(member(segment, "groups")), 0);
        EACH(row, member(segment, "blocks"))
        {
            if (column(row, BLOCK_SITE) < 0)
                continue;
            size_t id = 0;
            while (id < IDS - 1 && then->blocks[id].line != column(row, BLOCK_LINE))
                id++;
            const block *wanted = &then->blocks[id];
            assert_int_equal(column(row, BLOCK_LINE), wanted->line);
            assert_int_equal(column(row, BLOCK_ASKED), wanted->size);
            assert_true(column(row, BLOCK_SIZE) >= wanted->size);
            if (wanted->pointer != 0)
                assert_int_equal(pointer_of(segment, row), wanted->pointer);
            found++;
        }
    }
    assert_int_equal(found, then->live_blocks);
}

static json_int_t bytes_of_sizes(const expected *then, const json_t *sizes)
{
    json_int_t bytes = 0;
    for (size_t id = 0; id < IDS; id++) {
        const uint32_t size = then->blocks[id].size;
        bytes += size >= column(sizes, 0) && size <= column(sizes, 1) ? size : 0;
    }
    return bytes;
}

static void check_replay(const json_t *run, size_t count)
{
    const json_t *totals = member(run, "totals");
    assert_int_equal(number(totals, "operations"), count);
    const expected *peak = &after[number(totals, "peak_live_operation")];
    for (size_t i = 0; i <= count; i++)
        assert_true(after[i].live_bytes <= peak->live_bytes);
    const json_t *item;
    EACH(item, member(run, "timeline"))
    {
        const expected *then = &after[column(item, OPERATION)];
        assert_int_equal(column(item, LIVE_BYTES), then->live_bytes);
        assert_int_equal(column(item, LIVE_BLOCKS), then->live_blocks);
        assert_int_equal(column(item, HELD_BYTES), then->held_bytes);
        assert_int_equal(column(item, SELECTORS), then->selectors);
    }
    EACH(item, member(run, "frames"))
    check_blocks(item, &after[number(item, "operation")]);
    EACH(item, member(run, "sites"))
    {
        const json_t *sizes = member(item, "sizes");
        assert_int_equal(number(item, "bytes_at_peak"), bytes_of_sizes(peak, sizes));
        assert_int_equal(number(item, "bytes_at_end"), bytes_of_sizes(&after[count], sizes));
    }
}

static void every_moment_is_the_traces(void **state)
{
    const emu16_options *options = *state;
    const char *trace = make_trace(MOST_OPERATIONS, 1);
    const char *target = options->target == EMU16_TARGET_DOS ? "dos" : "win16";
    const command_result result = run_emu16("replay", "--heap", options->heap, "--target", target,
                                            "--json", "r.json", scratch_text("t.trace", trace));
    assert_int_equal(result.status, 0);
    const json_t *run = load_run();
    check_replay(run, expect(options, trace));

    const json_t *totals = member(run, "totals");
    assert_contains(result.out,
                    formatted("Live bytes       %lld now in %lld blocks, %lld at peak\n",
                              number(totals, "live_bytes"), number(totals, "live_blocks"),
                              number(totals, "peak_live_bytes")));
    assert_contains(result.out,
                    formatted("System memory    %lld now, %lld at peak",
                              number(totals, "held_bytes"), number(totals, "peak_held_bytes")));
    if (options->target == EMU16_TARGET_WIN16)
        assert_contains(result.out,
                        formatted("Selectors        %lld now, %lld at peak",
                                  number(totals, "selectors"), number(totals, "peak_selectors")));
}

/* Blocks of no bytes, a block that is lost, frees of nothing, and a request that nobody can meet.
 */
static void odd_requests_count_as_the_command_counts_them(void **state)
{
    const emu16_options *options = *state;
    const char *trace = scratch_text("t.trace", "a 1 0\na 2 0\na 3 50\na 3 60\nf 9\nr 8 70\nr 8 0\n"
                                                "f 1\na 4 9\nr 4 99000000\na 5 99000000\nf 5\n");
    const command_result result =
        run_emu16("replay", "--heap", options->heap, "--json", "r.json", trace);
    const json_t *totals = member(load_run(), "totals");
    assert_contains(result.out,
                    formatted("%lld now in %lld blocks, %lld at peak\n",
                              number(totals, "live_bytes"), number(totals, "live_blocks"),
                              number(totals, "peak_live_bytes")));
}

/* ---- compare ---- */

typedef struct table_row {
    char name[32];
    char figures[6][32];
} table_row;

enum {
    CYCLES,
    MEMORY = 2,
    FAILED = 5
};

static size_t read_table(const char *out, table_row *rows)
{
    size_t count = 0;
    for (const char *line = strchr(out, '\n'); line != NULL; line = strchr(line + 1, '\n')) {
        char target[32];
        char(*f)[32] = rows[count].figures;
        if (sscanf(line, "\n%31s %31s %*c %31s %31s %31s %31s %31s %31s", rows[count].name, target,
                   f[0], f[1], f[2], f[3], f[4], f[5]) == 8 &&
            line[1] != '\n' && (strcmp(target, "dos") == 0 || strcmp(target, "win16") == 0))
            count++;
    }
    return count;
}

static long figure(const table_row *row, size_t index)
{
    return strtol(row->figures[index], NULL, 10);
}

/* Those that met every request come first, in order, and only the first of them has a star. */
static void check_order(const table_row *rows, size_t count, size_t index)
{
    assert_int_equal(figure(&rows[0], FAILED), 0);
    assert_int_not_equal(figure(&rows[count - 1], FAILED), 0);
    for (size_t i = 0; i < count; i++) {
        const bool has_met_all = figure(&rows[i], FAILED) == 0;
        if (i > 0 && has_met_all) {
            assert_int_equal(figure(&rows[i - 1], FAILED), 0);
            assert_true(figure(&rows[i - 1], index) <= figure(&rows[i], index));
        }
        assert_int_equal(strchr(rows[i].figures[index], '*') != NULL,
                         has_met_all && figure(&rows[i], index) == figure(&rows[0], index));
    }
}

static void a_comparison_agrees_with_the_trace_and_its_table(void **state)
{
    (void)state;
    const char *trace = make_trace(600, 8);
    const char *path = scratch_text("t.trace", trace);
    table_row rows[64];
    const size_t count = read_table(run_emu16("compare", "--json", "r.json", path).out, rows);
    check_order(rows, count, MEMORY);

    const json_t *runs = load_runs();
    const json_t *run;
    assert_int_equal(json_array_size(runs), count);
    EACH(run, runs)
    {
        const bool is_dos = strcmp(text(run, "target"), "dos") == 0;
        check_replay(run, expect(&(emu16_options){.heap = text(run, "heap"),
                                                  .memory_kib = is_dos ? 640 : 32768},
                                 trace));
        size_t i = 0;
        while (i < count - 1 && strcmp(rows[i].name, text(run, "heap")) != 0)
            i++;
        const json_t *totals = member(run, "totals");
        assert_int_equal(figure(&rows[i], MEMORY), number(totals, "peak_held_bytes"));
        assert_int_equal(figure(&rows[i], FAILED), number(totals, "failures"));
        assert_true(llabs(figure(&rows[i], CYCLES) * 600 - number(totals, "cycles_8088")) <= 300);
    }
    check_order(rows, read_table(run_emu16("compare", "--sort", "8088", path).out, rows), CYCLES);
}

/* ---- Programs ---- */

/* The program's argument picks a heap. With "h" it is the handle heap, which slides its blocks. */
static void a_programs_moments_are_those_of_its_recorded_trace(void **state)
{
    const char *const *command = *state;
    assert_int_equal(run_emu16("run", "--trace", "p.trace", "--json", "r.json",
                               image_path(command[0]), command[1])
                         .status,
                     0);
    size_t count = 0;
    after[0] = (expected){0};
    for (const char *line = file_contents(scratch_path("p.trace"), NULL); *line != '\0';
         line = strchr(line, '\n') + 1) {
        if (strchr("arf", *line) != NULL)
            follow(&after[++count], line, 1, false, 0);
    }
    /* The run has other operations too, which change no live block. */
    size_t reached = 0;
    const json_t *row;
    EACH(row, member(load_run(), "timeline"))
    {
        reached += column(row, LIVE_BYTES) != after[reached].live_bytes ||
                   column(row, LIVE_BLOCKS) != after[reached].live_blocks;
        assert_int_equal(column(row, LIVE_BYTES), after[reached].live_bytes);
        assert_int_equal(column(row, LIVE_BLOCKS), after[reached].live_blocks);
    }
    assert_true(count > 10);
    assert_int_equal(reached, count);
}

static void ems_and_xms_blocks_are_live_and_held(void **state)
{
    (void)state;
    static const char code[] =
        "\xB4\x43\xBB\x02\x00\xCD\x67\x89\xD5"                 /* two EMS pages; handle in BP */
        "\xB8\x10\x43\xCD\x2F\x89\x1E\x00\x02\x8C\x06\x02\x02" /* find the XMS driver */
        "\xB4\x09\xBA\x64\x00\xFF\x1E\x00\x02\x52"             /* 100 KiB of XMS; push handle */
        "\xB4\x51\xBB\x05\x00\x89\xEA\xCD\x67"                 /* five EMS pages instead */
        "\x5A\xB4\x0F\xBB\x0A\x00\xFF\x1E\x00\x02"             /* 10 KiB of XMS instead */
        "\xB4\x45\x89\xEA\xCD\x67"                             /* free the EMS pages */
        "\xB8\x00\x4C\xCD\x21";
    static const json_int_t kib[] = {0, 32, 132, 180, 90, 10, 10};
    const char *program = scratch_file("pages.com", code, sizeof code - 1);
    assert_int_equal(
        run_emu16("run", "--ems", "256", "--xms", "1024", "--json", "r.json", program).status, 0);
    const json_t *timeline = member(load_run(), "timeline");
    assert_int_equal(json_array_size(timeline), COUNT_OF(kib));
    const json_t *row;
    EACH(row, timeline)
    {
        assert_int_equal(column(row, LIVE_BYTES), kib[row_index] * 1024);
        assert_int_equal(column(row, HELD_BYTES) - column(json_array_get(timeline, 0), HELD_BYTES),
                         kib[row_index] * 1024);
    }
}

int main(void)
{
    const emu16_heap_info *heap;
    for (size_t i = 0; (heap = emu16_heap_at(i)) != NULL; i++) {
        const emu16_options *dos =
            kept_row(emu16_options, .heap = heap->name, .target = EMU16_TARGET_DOS);
        const emu16_options *win16 =
            kept_row(emu16_options, .heap = heap->name, .target = EMU16_TARGET_WIN16);
        if (heap->dos_models[0] != '\0')
            add_row(every_moment_is_the_traces, dos, "%s on DOS", heap->name);
        if (heap->win16_models[0] != '\0')
            add_row(every_moment_is_the_traces, win16, "%s on Win16", heap->name);
        add_row(odd_requests_count_as_the_command_counts_them, dos, "%s", heap->name);
    }
    static const char *const commands[][2] = {{"everyheap-dos-l.exe", "h"},
                                              {"everyheap-dos-l.exe", "6"},
                                              {"everyheap-dos-l.exe", "m"},
                                              {"everyheap-win16-l.exe", "h"},
                                              {"everyheap-win16-l.exe", "d"}};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        add_row(a_programs_moments_are_those_of_its_recorded_trace, commands[i], "%s %s",
                commands[i][0], commands[i][1]);
    add_row(a_comparison_agrees_with_the_trace_and_its_table, NULL, "all heaps");
    add_row(ems_and_xms_blocks_are_live_and_held, NULL, "DOS");
    return run_rows();
}
