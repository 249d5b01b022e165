/* Calling Windows' functions from a test, with arguments that lie in the guest's memory. */
#ifndef TESTS_WIN16_API_CALLS_H
#define TESTS_WIN16_API_CALLS_H

#include "machines.h"

/* Each value is as wide as the function's signature says, and so is the result. It must return. */
#define api(m, name, ...) api_call(m, name, (const int64_t[EMU16_MAX_ARGUMENTS]){__VA_ARGS__})
uint32_t api_call(emu16 *m, const char *name, const int64_t *values);

/* A copy in a new global block; zeros if `bytes` is NULL. */
emu16_far guest_copy(emu16 *m, const void *bytes, size_t size);
emu16_far guest_text(emu16 *m, const char *text);
#define guest_buffer(m) guest_copy(m, NULL, 512)
#define guest_words(m, ...)                                                                        \
    guest_copy(m, (const int16_t[]){__VA_ARGS__}, sizeof((const int16_t[]){__VA_ARGS__}))

/* The guest's bytes, until it next runs. */
const char *text_at(emu16 *m, emu16_far pointer);

#define assert_words(m, pointer, ...)                                                              \
    assert_memory_equal(text_at(m, pointer), ((const int16_t[]){__VA_ARGS__}),                     \
                        sizeof((const int16_t[]){__VA_ARGS__}))

#endif
