/* Tests of any build of fixtures/guest/machine/types.c. */
#ifndef TESTS_TYPED_CALLS_H
#define TESTS_TYPED_CALLS_H

#include "emu16/cmocka.h"

/* Runs them on the program with and without the checker. Returns how many failed. */
int run_typed_calls(const char *program);

/* A callback's function that compares two of the guest's ints. `context` counts its calls. */
emu16_value compare_ints(emu16 *m, const emu16_value *arguments, void *context);

#endif
