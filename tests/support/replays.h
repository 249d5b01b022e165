/* Replays made from text. */
#ifndef TESTS_REPLAYS_H
#define TESTS_REPLAYS_H

#include "emu16/cmocka.h"
#include "support/support.h"

typedef struct test_replay {
    emu16_trace *trace;
    emu16_replay *replay;
    emu16 *m;
} test_replay;

/* The trace is named "t". Fails the test if the replay cannot be made. */
#define open_replay(text, ...) open_replay_with(text, &(emu16_options){__VA_ARGS__})
test_replay open_replay_with(const char *text, const emu16_options *options);
void close_replay(test_replay *opened);

/* Runs to the end, and returns "<operation> -> <fields>" for each operation. */
const char *replay_listing(test_replay *opened);

#endif
