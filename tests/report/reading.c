#include "reading.h"

#include <stdbool.h>
#include <string.h>

json_t *member(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    if (value == NULL)
        fail_msg("the report has no \"%s\"", name);
    return value;
}

json_int_t number(const json_t *object, const char *name)
{
    assert_true(json_is_integer(member(object, name)));
    return json_integer_value(member(object, name));
}

const char *text(const json_t *object, const char *name)
{
    const char *value = json_string_value(member(object, name));
    return value != NULL ? value : "";
}

json_int_t column(const json_t *row, size_t index)
{
    return json_integer_value(json_array_get(row, index));
}

/* However coarse a frame is, its parts add up. */
static void check_segment(const json_t *segment)
{
    assert_int_equal(number(segment, "used") + number(segment, "free") +
                         number(segment, "overhead") + number(segment, "other"),
                     number(segment, "size"));
    json_int_t used = 0;
    json_int_t free = 0;
    json_int_t asked = 0;
    const json_t *row;
    EACH(row, member(segment, "blocks"))
    {
        used += column(row, BLOCK_SIZE);
        asked += column(row, BLOCK_ASKED);
    }
    EACH(row, member(segment, "holes"))
    free += column(row, 1);
    EACH(row, member(segment, "groups"))
    {
        used += column(row, 3);
        free += column(row, 4);
        asked += column(row, 6);
    }
    if (number(segment, "count") == 1 && *text(segment, "heap") != '\0') {
        assert_int_equal(used, number(segment, "used"));
        assert_int_equal(free, number(segment, "free"));
        if (number(segment, "site") < 0)
            assert_int_equal(asked, number(segment, "live_bytes"));
    }
}

static json_int_t sum_of(const json_t *items, const char *name)
{
    json_int_t sum = 0;
    const json_t *item;
    EACH(item, items)
    sum += number(item, name);
    return sum;
}

static json_int_t most_in(const json_t *timeline, size_t index)
{
    json_int_t most = 0;
    const json_t *row;
    EACH(row, timeline)
    most = column(row, index) > most ? column(row, index) : most;
    return most;
}

static const json_t *row_of_frame(const json_t *timeline, const json_t *frame)
{
    if (strcmp(text(frame, "label"), "end") == 0)
        return json_array_get(timeline, json_array_size(timeline) - 1);
    const json_t *row;
    EACH(row, timeline)
    if (column(row, OPERATION) == number(frame, "operation"))
        break;
    assert_non_null(row);
    return row;
}

/* A DOS block takes a paragraph for its MCB. DOS's own block is not the program's. */
static json_int_t held_in(const json_t *run, const json_t *segments)
{
    json_int_t held = 0;
    const json_t *segment;
    EACH(segment, segments)
    {
        const char *kind = text(segment, "kind");
        const bool has_mcb =
            strcmp(text(run, "target"), "dos") == 0 && strstr("ems xms", kind) == NULL;
        if (strstr("free alias", kind) == NULL && strcmp(text(segment, "owner"), "DOS") != 0)
            held += number(segment, "size") + (has_mcb ? 16 * number(segment, "count") : 0);
    }
    return held;
}

static const char *const figures[] = {[LIVE_BYTES] = "live_bytes",
                                      [HELD_BYTES] = "held_bytes",
                                      [SELECTORS] = "selectors",
                                      [LIVE_BLOCKS] = "live_blocks",
                                      [OBJECTS] = "objects"};

static void check_frame(const json_t *run, const json_t *frame)
{
    const json_t *row = row_of_frame(member(run, "timeline"), frame);
    const json_t *segments = member(frame, "segments");
    for (size_t i = LIVE_BYTES; i <= OBJECTS; i++)
        assert_int_equal(column(row, i), number(frame, figures[i]));
    assert_int_equal(sum_of(segments, "live_bytes"), number(frame, "live_bytes"));
    assert_int_equal(sum_of(segments, "live_blocks"), number(frame, "live_blocks"));
    if (strcmp(text(run, "kind"), "program") == 0) {
        assert_int_equal(held_in(run, segments), number(frame, "held_bytes"));
        assert_int_equal(sum_of(segments, "selectors"), number(frame, "selectors"));
    }
    const json_t *segment;
    EACH(segment, segments)
    check_segment(segment);
}

static void check_shares(const json_t *run)
{
    const json_t *row;
    const json_t *share;
    EACH(row, member(run, "timeline"))
    {
        json_int_t sums[2] = {0};
        EACH(share, member(run, "shares"))
        sums[strcmp(text(share, "kind"), "selector") == 0] += column(row, SHARES + share_index);
        assert_int_equal(sums[0], column(row, OBJECTS));
        assert_int_equal(sums[1], column(row, SELECTORS));
    }
}

static void check_run(const json_t *run)
{
    const json_t *totals = member(run, "totals");
    const json_t *timeline = member(run, "timeline");
    const json_int_t peak = number(totals, "peak_live_bytes");
    assert_int_equal(most_in(timeline, LIVE_BYTES), peak);
    assert_int_equal(most_in(timeline, OBJECTS), number(totals, "peak_objects"));
    assert_int_equal(sum_of(member(run, "sites"), "bytes_at_peak"), peak);
    assert_int_equal(sum_of(member(run, "sites"), "bytes_at_end"), number(totals, "live_bytes"));
    /* A heap in a replay may take more within an operation than it has after any. */
    const bool is_replay = strcmp(text(run, "kind"), "replay") == 0;
    const json_int_t most_held = most_in(timeline, HELD_BYTES);
    const json_int_t beyond = number(totals, "peak_held_bytes") - most_held;
    assert_true(is_replay ? beyond >= 0 : beyond == 0);
    if (json_array_size(member(run, "shares")) != 0)
        check_shares(run);

    json_int_t operation = 0;
    const json_t *frame;
    EACH(frame, member(run, "frames"))
    {
        assert_true(number(frame, "operation") >= operation);
        operation = number(frame, "operation");
        check_frame(run, frame);
    }
    assert_int_equal(operation, number(totals, "operations"));
    for (size_t i = LIVE_BYTES; i <= OBJECTS; i++)
        assert_int_equal(number(frame_labelled(run, "end"), figures[i]),
                         number(totals, figures[i]));
    if (peak != 0) {
        frame = frame_labelled(run, "peak");
        assert_int_equal(number(frame, "live_bytes"), peak);
        assert_int_equal(number(frame, "operation"), number(totals, "peak_live_operation"));
        assert_int_equal(number(frame, "live_blocks"),
                         sum_of(member(run, "sites"), "blocks_at_peak"));
    }
}

json_int_t pointer_of(const json_t *segment, const json_t *block)
{
    return json_array_size(block) > BLOCK_POINTER
               ? column(block, BLOCK_POINTER)
               : number(segment, "segment") << 16 | column(block, BLOCK_OFFSET);
}

const json_t *load_json(const char *name)
{
    static json_t *loaded;
    json_decref(loaded);
    json_error_t error;
    loaded = json_load_file(scratch_path(name), 0, &error);
    if (loaded == NULL)
        fail_msg("%s", error.text);
    return loaded;
}

const json_t *load_runs(void)
{
    const json_t *document = load_json("r.json");
    assert_int_equal(number(document, "version"), 2);
    const json_t *run;
    EACH(run, member(document, "runs"))
    check_run(run);
    return member(document, "runs");
}

const json_t *load_run(void)
{
    return json_array_get(load_runs(), 0);
}

const json_t *frame_labelled(const json_t *run, const char *label)
{
    const json_t *frame;
    EACH(frame, member(run, "frames"))
    if (strcmp(text(frame, "label"), label) == 0)
        break;
    assert_non_null(frame);
    return frame;
}
