#include "machines.h"

#include "support/peek.h"

static emu16 *latest;

static void destroy_latest(void)
{
    emu16_destroy(latest);
    latest = NULL;
}

emu16 *make_win16_machine(const emu16_options *options)
{
    static bool is_registered;
    if (!is_registered)
        is_registered = atexit(destroy_latest) == 0;
    destroy_latest();
    emu16_error error;
    latest = emu16_create(options, &error);
    if (latest == NULL)
        fail_msg("%s", error.message);
    return latest;
}

uint16_t global_alloc(emu16 *m, uint16_t flags, uint32_t size)
{
    return call16(m, "GlobalAlloc", EMU16_U16(flags), EMU16_U32(size));
}

uint16_t local_alloc(emu16 *m, uint16_t flags, uint16_t size)
{
    return call16(m, "LocalAlloc", EMU16_U16(flags), EMU16_U16(size));
}

uint16_t word_in(emu16 *m, uint16_t selector, uint16_t offset)
{
    return word_at(m, emu16_make_far(selector, offset));
}

typedef struct segment_search {
    uint16_t selector;
    emu16_segment found;
} segment_search;

static bool match_segment(void *context, const emu16_segment *segment)
{
    segment_search *search = context;
    if (segment->segment == search->selector)
        search->found = *segment;
    return search->found.segment == 0;
}

emu16_segment segment_of(emu16 *m, uint16_t handle)
{
    segment_search search = {.selector = handle | 1};
    emu16_assert_ok(m, emu16_each_segment(m, match_segment, &search));
    return search.found;
}

const char *copy_without_map(const char *name)
{
    return scratch_copy(name, image_path(name));
}

int run_to_exit(emu16 *m)
{
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    return emu16_exit_code(m);
}

int run_client(emu16 *m, const char *job)
{
    emu16_assert_ok(m, emu16_load(m, image_path("client.exe"), ARGUMENTS(job)));
    return run_to_exit(m);
}

const char *const *conformance_checks(void)
{
    static const char *names[MOST_CHECKS + 1];
    const char *text = run_emu16("run", image_path("kernel16.exe")).out;
    size_t count = 0;
    for (size_t length; *text != '\0' && count < MOST_CHECKS; text += length + 1) {
        length = strcspn(text, "\n");
        names[count++] = formatted("%.*s", (int)length, text);
    }
    assert_true(count >= 50 && count < MOST_CHECKS);
    names[count] = NULL;
    return names;
}
