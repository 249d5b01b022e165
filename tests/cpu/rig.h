/* A bare CPU with hand-assembled code, in any mode. */
#ifndef TESTS_CPU_RIG_H
#define TESTS_CPU_RIG_H

#include "base/array.h"
#include "cpu/cpu.h"
#include "support/support.h"

#define DATA_SIZE 0x20
#define STACK_SIZE 0x100

/* Selectors in protected mode, and paragraphs a page or more apart otherwise. */
enum {
    CODE = 0x1007,
    DATA = 0x2007,
    STACK = 0x3007,
    SPARE = 0x4007
};

#define INT_3 0xCC
#define NOP 0x90

/* Starts at CODE:0 with DS and ES on DATA and an empty stack. */
#define rig(mode, ...)                                                                             \
    rig_with(mode, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})
cpu *rig_with(cpu_mode mode, const uint8_t *code, size_t size);

/* A new protected-mode segment; returns its store. */
emu16_address add_segment(cpu *c, uint16_t selector, cpu_segment_type type, uint32_t size);

emu16_address address_of(cpu *c, uint16_t segment, uint16_t offset);

/* Runs to the next INT 3. */
void run_to_int_3(cpu *c);

/* A segment through which the guest can write to CODE. */
uint16_t writable_code(cpu *c, cpu_mode mode);

/* An access hook. With one, the CPU takes none of its shortcuts. */
void ignore_access(void *context, const emu16_access *access);

void assert_same_bytes(cpu *a, cpu *b, uint16_t segment, uint32_t size);

/* The registers, the counts and the first DATA_SIZE bytes of DATA. */
void assert_same_state(cpu *a, cpu *b);

#define for_each_dos_mode(mode) for (cpu_mode mode = CPU_REAL; (mode) < CPU_PROTECTED; (mode)++)
#define for_each_mode(mode) for (cpu_mode mode = CPU_REAL; (mode) <= CPU_PROTECTED; (mode)++)

#endif
