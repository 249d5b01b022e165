/* Reading the handle heap's variables. */
#ifndef TESTS_HANDLES_VARIABLES_H
#define TESTS_HANDLES_VARIABLES_H

#include "emu16/cmocka.h"
#include "support/support.h"

/* `name` is what follows heap16_hh_. */
static inline uint32_t variable(emu16 *m, const char *name, size_t size)
{
    uint32_t value = 0;
    emu16_assert_ok(m, emu16_read_variable(m, formatted("heap16_hh_%s", name), &value, size));
    return value;
}

#define assert_fails(m, call, error)                                                               \
    do {                                                                                           \
        assert_int_equal(call, 0);                                                                 \
        assert_int_equal(variable(m, "HeapError", 2), error);                                      \
    } while (0)

#endif
