/* The least that some work can cost in Unicorn, with nothing of emu16's. */
#ifndef BENCH_BARE_H
#define BENCH_BARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct bare_machine bare_machine;

/* In real or in 16-bit protected mode, with no paging and no hook but the one for interrupts. */
bare_machine *bare_create(bool is_protected);
void bare_destroy(bare_machine *b);

/* Sets CS, SS, DS, SP and AX, and runs a function that doubles AX and returns to an INT. */
uint16_t bare_twice(bare_machine *b, uint16_t value);

/* Runs a COM program in real mode until it exits. Its other interrupts do nothing. */
void bare_run_com(const uint8_t *bytes, size_t size);

#endif
