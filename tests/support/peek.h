/* Looking into a machine from a test. What cannot be reached fails the test. */
#ifndef TESTS_PEEK_H
#define TESTS_PEEK_H

#include "emu16/base.h"

emu16_far symbol_address(emu16 *m, const char *name);
uint16_t word_at(emu16 *m, emu16_far at);
void set_word(emu16 *m, emu16_far at, uint16_t value);

/* One heap's blocks as "u100+4 f20+2 ": used or free, size and overhead. Or else the damage. */
const char *blocks_of(emu16 *m, const char *heap);

#endif
