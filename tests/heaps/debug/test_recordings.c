/* Error codes, verdicts and fence values against gw_malloc 1.2.1's. Placement is not compared. */
#include <stdio.h>

#include "base/text.h"
#include "emu16/cmocka.h"
#include "support/rows.h"

/* The original was 32-bit code; here a request past 65,535 bytes is error 14. */
#define LARGEST_REQUEST 65535

static const char *without_placement(const char *fields)
{
    const char *kept = "";
    char field[300];
    int length;
    for (; sscanf(fields, "%299s%n", field, &length) == 1; fields += length) {
        if (strncmp(field, "addr=", 5) == 0 && strcmp(field, "addr=null") != 0)
            kept = formatted("%s addr", kept);
        else if (strncmp(field, "top=", 4) != 0 && strncmp(field, "map=", 4) != 0)
            kept = formatted("%s %s", kept, field);
    }
    return kept;
}

static void compare(void *context, const emu16_operation *operation)
{
    text_lines *lines = context;
    const char *line;
    do
        line = text_lines_next(lines);
    while (line[0] == '#');
    const bool is_too_large = operation->letter == 'a' &&
                              strtoul(strrchr(operation->text, ' '), NULL, 10) > LARGEST_REQUEST;
    const char *expected = is_too_large ? "addr=null errno=14" : strstr(line, "->") + 2;
    assert_string_equal(formatted("%s%s", operation->text, without_placement(operation->fields)),
                        formatted("%s%s", operation->text, without_placement(expected)));
}

typedef struct recording_row {
    const char *name;
    emu16_target target;
} recording_row;

static void the_recording_matches(void **state)
{
    const recording_row *row = *state;
    const char *name = row->name;
    const char *path = formatted(FIXTURES_DIR "/recordings/gw121/%s.rec", name);
    size_t size;
    char *text = strdup(file_contents(path, &size));
    text_lines lines;
    assert_int_equal(text_lines_open(&lines, name, text, size, NULL), EMU16_OK);

    emu16_trace *trace = emu16_read_trace(path, NULL);
    emu16_replay *replay =
        emu16_create_replay(&(emu16_options){.heap = "debug", .target = row->target}, trace, NULL);
    assert_non_null(replay);
    const emu16_observer observer = {.operation = compare, .context = &lines};
    assert_int_equal(emu16_add_observer(emu16_replay_machine(replay), &observer), EMU16_OK);
    emu16_assert_ok(emu16_replay_machine(replay), emu16_replay_run(replay, UINT64_MAX));
    assert_null(text_lines_next(&lines));
    emu16_destroy_replay(replay);
    emu16_free_trace(trace);
    free(text);
}

int main(void)
{
    const char *const names[] = {"badfree", "bblock", "blank", "dblock", "fence", "sizes"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        add_row(the_recording_matches, kept_row(recording_row, names[i], EMU16_TARGET_DOS),
                "%s on DOS", names[i]);
        add_row(the_recording_matches, kept_row(recording_row, names[i], EMU16_TARGET_WIN16),
                "%s on Win16", names[i]);
    }
    return run_rows();
}
