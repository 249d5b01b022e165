/* Compares every field of each recording of a heap that we reproduce address for address. */
#include <glob.h>

#include "support/replays.h"
#include "support/rows.h"

/* Where an original damages memory, ours does the safe thing, which is given here. */
static const struct departure {
    const char *recording;
    uint32_t line;
    const char *fields;
} departures[] = {
    /* Borland's stray decrement. */
    {"bc30-win/release", 23, "stray=0 live=1 bytes=4096 count=2"},
    {"bc31-win/release", 23, "stray=0 live=1 bytes=4096 count=2"},
    /* Microsoft C 5.10 wraps a resize to 65,535 bytes round to 0. Ours keeps the block. */
    {"msc510-far/realloc", 27, "addr=null oldsize=100 dos=14847"},
    {"msc510-far/realloc", 28,
     "walk=f0:202,u204:100,f306:100,u408:10,f420:30,f452:24110 status=-5 dos=14847"},
    {"msc510-far/realloc", 29, "addr=null oldsize=100 dos=14847"},
    {"msc510-far/realloc", 30,
     "walk=f0:202,u204:100,f306:100,u408:10,f420:30,f452:24110 status=-5 dos=14847"},
    {"msc510-near/realloc", 25, "addr=null oldsize=100 rover=452 end=27290"},
    {"msc510-near/realloc", 26,
     "walk=f0:202,u204:100,f306:100,u408:10,f420:30,f452:26836 status=-5 rover=452 end=27290"},
    {"msc510-near/realloc", 27, "addr=null oldsize=100 rover=452 end=27290"},
    {"msc510-near/realloc", 28,
     "walk=f0:202,u204:100,f306:100,u408:10,f420:30,f452:26836 status=-5 rover=452 end=27290"},
    /* Turbo Pascal 5.5 lets the carry flag turn HeapError's answer into error 203. */
    {"tp55/carry", 11,
     "addr=null HeapPtr=120000 FreePtr=131072 MemAvail=11072 MaxAvail=11072 HeapError=60000"},
};

typedef struct comparison {
    const char *name;
    const char *next; /* the recording's text from `line` on */
    uint32_t line;
    unsigned mismatches;
} comparison;

static const char *text_of(const char *name)
{
    return file_contents(formatted(FIXTURES_DIR "/recordings/%s.rec", name), NULL);
}

static const char *recorded_fields(comparison *in, uint32_t line)
{
    for (; in->line < line; in->line++)
        in->next += strcspn(in->next, "\n") + 1;
    const char *fields = strstr(in->next, " -> ");
    assert_non_null(fields);
    fields += strlen(" -> ");
    return formatted("%.*s", (int)strcspn(fields, "\n"), fields);
}

static void compare(void *context, const emu16_operation *operation)
{
    comparison *in = context;
    const char *expected = recorded_fields(in, operation->line);
    for (size_t i = 0; i < COUNT_OF(departures); i++)
        if (departures[i].line == operation->line && strcmp(departures[i].recording, in->name) == 0)
            expected = departures[i].fields;
    if (strcmp(operation->fields, expected) != 0 && in->mismatches++ < 20)
        print_error("%s.rec:%u: %s\n  expected %s\n     found %s\n", in->name, operation->line,
                    operation->text, expected, operation->fields);
}

static void every_field_matches(void **state)
{
    const char *name = *state;
    comparison in = {.name = name, .next = text_of(name), .line = 1};
    test_replay t = open_replay(in.next, .heap = formatted("%.*s", (int)strcspn(name, "/"), name));
    const emu16_observer observer = {.operation = compare, .context = &in};
    emu16_assert_ok(t.m, emu16_add_observer(t.m, &observer));
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));
    assert_int_equal(in.mismatches, 0);
    const emu16_replay_position end = emu16_replay_position_of(t.replay);
    assert_true(end.total > 0);
    assert_int_equal(end.done, end.total);
    close_replay(&t);
}

static void each_departure_differs_from_its_recording(void **state)
{
    const struct departure *row = *state;
    comparison in = {.next = text_of(row->recording), .line = 1};
    assert_string_not_equal(recorded_fields(&in, row->line), row->fields);
}

int main(void)
{
    static const char folder[] = FIXTURES_DIR "/recordings/";
    glob_t found;
    assert_int_equal(glob(formatted("%s{bc,msc,tp}*/*.rec", folder), GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *file = found.gl_pathv[i] + strlen(folder);
        const char *name = formatted("%.*s", (int)(strlen(file) - strlen(".rec")), file);
        add_row(every_field_matches, name, "%s", name);
    }
    globfree(&found);
    for (size_t i = 0; i < COUNT_OF(departures); i++)
        add_row(each_departure_differs_from_its_recording, &departures[i], "%s:%u",
                departures[i].recording, departures[i].line);
    return run_rows();
}
