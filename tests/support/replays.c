#include "support/replays.h"

#include "base/text.h"

test_replay open_replay_with(const char *text, const emu16_options *options)
{
    emu16_error error;
    test_replay opened = {.trace = emu16_parse_trace("t", text, strlen(text), &error)};
    if (opened.trace != NULL)
        opened.replay = emu16_create_replay(options, opened.trace, &error);
    if (opened.replay == NULL)
        fail_msg("%s", error.message);
    opened.m = emu16_replay_machine(opened.replay);
    return opened;
}

void close_replay(test_replay *opened)
{
    emu16_destroy_replay(opened->replay);
    emu16_free_trace(opened->trace);
}

static void list(void *buffer, const emu16_operation *operation)
{
    text_print(text_buffer_writer(buffer), "%s -> %s\n", operation->text, operation->fields);
}

const char *replay_listing(test_replay *opened)
{
    text_buffer buffer = {0};
    const emu16_observer observer = {.operation = list, .context = &buffer};
    emu16_assert_ok(opened->m, emu16_add_observer(opened->m, &observer));
    emu16_assert_ok(opened->m, emu16_replay_run(opened->replay, UINT64_MAX));
    emu16_remove_observer(opened->m, &observer);
    const char *listing = formatted("%s", buffer.bytes == NULL ? "" : buffer.bytes);
    free(buffer.bytes);
    return listing;
}
