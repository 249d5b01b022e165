/* Inputs that the report tests share. Each gives a path in the scratch folder. */
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "support/support.h"

#define MARKUP "</script><img src=x onerror=alert(1)><!--"

/* The DOS program of fixtures/guest/inspect/subject.c, with MARKUP in place of `load_levels`. */
const char *program_with_markup(void);

/* Allocates `blocks` blocks of 10 to 59 bytes, frees every other one, and allocates those again. */
const char *trace_of_many_blocks(unsigned blocks);

#endif
