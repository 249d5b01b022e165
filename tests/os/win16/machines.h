/* What the Win16 tests share. A helper that cannot do its job fails the test. */
#ifndef TESTS_WIN16_MACHINES_H
#define TESTS_WIN16_MACHINES_H

#include "emu16/cmocka.h"
#include "support/support.h"

enum {
    FIXED = 0,
    MOVEABLE = 0x0002,
    NOCOMPACT = 0x0010,
    ZEROED = 0x0040,
    DISCARDABLE = 0x0102,
    LOCAL_DISCARDABLE = 0x0F02,
    SHARED = 0x2002
};

/* A Win16 machine with these options. It lasts until the next is made. */
#define machine(...) make_win16_machine(&(emu16_options){.target = EMU16_TARGET_WIN16, __VA_ARGS__})
#define empty_machine() machine(.program = NULL)
emu16 *make_win16_machine(const emu16_options *options);

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The result of a call that must return. */
#define call16(m, ...) low_word(call32(m, __VA_ARGS__))
#define call32(m, ...) (emu16_assert_returns(emu16_call(m, __VA_ARGS__)).u32)

static inline uint16_t low_word(uint32_t value)
{
    return (uint16_t)value;
}

uint16_t global_alloc(emu16 *m, uint16_t flags, uint32_t size);
uint16_t local_alloc(emu16 *m, uint16_t flags, uint16_t size);
uint16_t word_in(emu16 *m, uint16_t selector, uint16_t offset);

/* The segment that has this handle or selector; its `segment` is 0 if there is none. */
emu16_segment segment_of(emu16 *m, uint16_t handle);

/* Copies an image into the scratch folder, without its map, and returns the new path. */
const char *copy_without_map(const char *name);

/* Runs to the end, and returns the exit code. */
int run_to_exit(emu16 *m);

/* Loads client.exe with this job into the machine, and runs it. */
int run_client(emu16 *m, const char *job);

#define MOST_CHECKS 128

/* The names of the checks in kernel16.exe, NULL-ended. */
const char *const *conformance_checks(void);

#endif
