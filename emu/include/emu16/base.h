/* The types that every other emu16 header uses. */
#ifndef EMU16_BASE_H
#define EMU16_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One emulated PC. Machines share nothing, so each may run in a thread of its own. */
typedef struct emu16 emu16;

/* A guest far pointer: the segment or selector in the high word, the offset in the low one. */
typedef uint32_t emu16_far;

static inline emu16_far emu16_make_far(uint16_t segment, uint16_t offset)
{
    return (uint32_t)segment << 16 | offset;
}

static inline uint16_t emu16_segment_of(emu16_far pointer)
{
    return (uint16_t)(pointer >> 16);
}

static inline uint16_t emu16_offset_of(emu16_far pointer)
{
    return (uint16_t)pointer;
}

/* Moves the offset, which wraps at 64 KiB as it does in the guest. */
static inline emu16_far emu16_far_add(emu16_far pointer, int32_t bytes)
{
    return emu16_make_far(emu16_segment_of(pointer), (uint16_t)(pointer + (uint32_t)bytes));
}

/* Where a byte lies in the machine's memory. All pointers to one byte have the same address. */
typedef uint32_t emu16_address;

typedef enum emu16_status {
    EMU16_OK,
    /* Why a run ended. */
    EMU16_EXITED,        /* the program ended; see emu16_exit_code */
    EMU16_STOPPED,       /* a breakpoint or emu16_stop; the run can go on */
    EMU16_OUT_OF_BUDGET, /* the instruction budget ran out; the run can go on */
    EMU16_FAULT,         /* the CPU or a service met a bad instruction or pointer */
    EMU16_FINDING,       /* the memory checker stopped the run */
    EMU16_BAD_RETURN,    /* a called function left the stack or a saved register wrong */
    EMU16_UNSUPPORTED,   /* the guest asked for a service that emu16 lacks */
    /* Why a request failed. */
    EMU16_BAD_FILE,     /* malformed, of the wrong kind, or past a limit */
    EMU16_BAD_ARGUMENT, /* the caller's mistake */
    EMU16_NOT_FOUND,    /* no such file, symbol or heap */
    EMU16_DAMAGED,      /* a guest heap or system structure is corrupt */
    EMU16_NO_MEMORY,    /* the host or the guest has too little */
    EMU16_HOST_ERROR,   /* Linux or Unicorn refused */
    /* This ends a run too. It comes last so that the others keep their numbers. */
    EMU16_INPUT_ENDED /* the program goes on waiting for input, and there is no more */
} emu16_status;

typedef enum emu16_fault_kind {
    EMU16_FAULT_NONE,
    EMU16_FAULT_DIVIDE,
    EMU16_FAULT_OPCODE,
    EMU16_FAULT_LIMIT,         /* an access or a jump past the end of a segment */
    EMU16_FAULT_NULL_SELECTOR, /* an access through selector 0 */
    EMU16_FAULT_BAD_SELECTOR,  /* a freed, discarded or unsuitable selector */
    EMU16_FAULT_READ_ONLY,     /* a write to code or to read-only data */
    EMU16_FAULT_STACK,         /* an access past the end of the stack segment */
    EMU16_FAULT_OTHER          /* BOUND, a HLT that cannot end, a privileged instruction */
} emu16_fault_kind;

typedef struct emu16_fault {
    emu16_fault_kind kind;
    emu16_far instruction; /* CS:IP of the instruction, which has had no effect */
    emu16_far access;      /* the selector and the access's first byte, for the memory kinds */
    uint32_t size;         /* bytes accessed, or 0 */
    bool is_write;
} emu16_fault;

#define EMU16_MESSAGE_SIZE 512

typedef struct emu16_error {
    emu16_status code;
    char message[EMU16_MESSAGE_SIZE]; /* one sentence, safe to print on a terminal */
    emu16_fault fault;                /* filled when code is EMU16_FAULT */
} emu16_error;

/* The reason for the machine's latest status other than EMU16_OK. Never NULL. */
const emu16_error *emu16_last_error(const emu16 *m);

/* "fault", "bad file" and so on. Never NULL. */
const char *emu16_status_name(emu16_status status);

/* Receives text or guest output. The library itself never prints. */
typedef struct emu16_writer {
    void (*write)(void *context, const char *bytes, size_t size);
    void *context;
} emu16_writer;

#endif
