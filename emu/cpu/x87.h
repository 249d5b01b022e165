/*
 * The coprocessor. Unicorn's x87 computes much in `double` and keeps few flags, so it is never
 * used: the host's x87 runs the guest's instructions.
 *
 * CR0.TS is always set, so Unicorn ends a block at each x87 instruction and faults there. That is
 * exact but slow. So the block is translated again with a stand-in for each: see stand_ins.h.
 */
#ifndef EMU16_X87_H
#define EMU16_X87_H

#include <unicorn/unicorn.h>

#include "cpu/cpu.h"
#include "cpu/state.h"

#define X87_REGISTERS_SIZE 80U
#define X87_MASKS 0x003FU
#define X87_EXCEPTION_FLAGS 0x007FU
#define X87_ERROR_SUMMARY 0x0080U
/* Each opcode has 64 register forms, and after all of those 8 memory forms. */
#define X87_FIRST_MEMORY_FORM 0x200U

enum {
    X87_INVALID = 0x001,
    X87_STORES = 0x002,
    X87_NO_WAIT = 0x004,     /* runs even while an exception is pending */
    X87_CONTROL = 0x008,     /* is not noted as the last instruction */
    X87_ENVIRONMENT = 0x010, /* its operand starts with the environment */
    X87_RESETS = 0x020,
    X87_READS_FLAGS = 0x040,
    X87_WRITES_FLAGS = 0x080,
    X87_WRITES_AX = 0x100,
    X87_OBSOLETE = 0x200 /* does nothing since the 387 */
};

typedef struct x87_instruction {
    uint16_t code; /* the opcode's low 3 bits, then the ModR/M byte */
    uint16_t form; /* the same without the address: see X87_FIRST_MEMORY_FORM */
    uint16_t traits;
    uint8_t size;
    uint8_t operand_size; /* 0 if it has none in memory */
    bool has_wide_operand;
    address_form operand;
} x87_instruction;

/* As the host's FNSTENV writes it. The pointers are the host's, and mean nothing to the guest. */
typedef struct x87_environment {
    uint32_t control, status, tags, pointers[4];
} x87_environment;

typedef struct x87_image {
    x87_environment environment;
    uint8_t registers[X87_REGISTERS_SIZE];
} x87_image;

/* Where the last instruction and its operand were. After a real-mode FLDENV the segments are 0. */
typedef struct x87_pointers {
    uint32_t code_offset, operand_offset;
    uint16_t code_segment, operand_segment;
    uint16_t code;
} x87_pointers;

typedef enum x87_error {
    X87_NO_ERROR,
    X87_ERROR_PENDING,  /* the next instruction that waits raises the interrupt */
    X87_ERROR_SIGNALLED /* and no other comes until the guest has cleared this one */
} x87_error;

/* What a snapshot holds. */
typedef struct x87_state {
    x87_image image; /* stale while the host's x87 holds it */
    x87_pointers pointers;
    x87_error error;
} x87_state;

typedef struct x87_unit {
    x87_state state;
    bool is_on_host;
    bool has_unmasked; /* some exception is unmasked; known only while `is_on_host` */
    uint16_t host_control;
    bool is_unguarded;            /* CR0.TS is clear */
    emu16_address unguarded_code; /* what Unicorn translated after the guest cleared it */
} x87_unit;

typedef struct x87_outcome {
    uint16_t status;
    uint8_t flags;           /* the low byte of FLAGS */
    bool is_store_cancelled; /* by an unmasked exception */
} x87_outcome;

/* x87_decode.c */
/* False if no x87 instruction starts here, or if part of it is not mapped. */
bool x87_decode_at(const cpu *c, uint32_t linear, x87_instruction *decoded);

/* x87_host.c */
/* The instruction must be valid. `flags` is the low byte of FLAGS. */
x87_outcome x87_host_run(x87_unit *unit, const x87_instruction *decoded, void *data, uint8_t flags);
/*
 * Faster, for an instruction with no trait but X87_STORES, while the guest's state is on the host
 * and has no error. Returns whether it has one now.
 */
bool x87_host_run_plain(const x87_unit *unit, uint16_t form, void *data);
void x87_host_release(x87_unit *unit);

/* The guest's state stays in the host's x87 during a run. Call this before any foreign code. */
static inline void x87_release(x87_unit *unit)
{
    if (unit->is_on_host)
        x87_host_release(unit);
}

/* x87_image.c: between the host's format and the four in which a guest sees the environment. */
void x87_image_store(const cpu *c, const x87_instruction *decoded, const x87_image *image,
                     uint8_t *bytes);
void x87_image_load(cpu *c, const x87_instruction *decoded, const uint8_t *bytes, x87_image *image);

/* x87.c */
void x87_start(cpu *c);
/* In the CPUID hook. False, with nothing changed, if the instruction must run alone instead. */
bool x87_run_in_block(cpu *c, const x87_instruction *decoded);
/* Call it when Unicorn translates the code at `linear`. */
void x87_note_translation(cpu *c, uint32_t linear);
/* Sets CR0.TS again. Call it whenever Unicorn has stopped. */
void x87_restore_guard(cpu *c);
/* Runs the instruction at CS:IP. True if the run can go on, otherwise `event` is complete. */
bool x87_run_alone(cpu *c);
/* Makes the event for the pending exception. */
void x87_signal(cpu *c);

#endif
