/* A 16-bit x86 with its memory: registers, descriptors, exact faults, counts and snapshots. */
#ifndef EMU16_CPU_H
#define EMU16_CPU_H

#include "decode/decode.h"
#include "emu16/hooks.h"
#include "emu16/machine.h"
#include "emu16/symbols.h"

typedef struct cpu cpu;

typedef enum cpu_mode {
    CPU_REAL,
    CPU_VIRTUAL_8086,
    CPU_PROTECTED
} cpu_mode;

/*
 * `heap_size` is the most that protected-mode stores will hold at once. In the other modes it is
 * the memory from CPU_HIGH_MEMORY_END on that banks can show, or 0 for no banks. NULL, with `error`
 * filled, if the host lacks the memory, or if Unicorn fails or is not a version that we can drive.
 */
cpu *cpu_create(cpu_mode mode, uint64_t heap_size, emu16_error *error);
void cpu_destroy(cpu *c);

/* ---- Memory. All of it starts as zeros and is part of every snapshot. ---- */

#define CPU_PAGE_SIZE 0x1000U
#define CPU_LOW_MEMORY_SIZE 0x100000U     /* what real-mode pointers reach; they wrap at its end */
#define CPU_GUEST_MEMORY_SIZE 0x18000000U /* of the largest machine */

/* This machine's. No address from here up to CPU_GUEST_MEMORY_SIZE may be read or written. */
uint32_t cpu_guest_memory_size(const cpu *c);

/*
 * For reading. The pointer is good for the CPU's life, but only within guest memory or within one
 * reservation, which lie apart on the host. The caller has checked the range.
 */
const void *cpu_peek(const cpu *c, emu16_address address);

/*
 * For writing, until the next run, snapshot or restore. The caller has checked the range, whose
 * bytes count as defined from now on.
 */
void *cpu_poke(cpu *c, emu16_address address, uint32_t size);

/*
 * A byte for each page, which lasts as long as the CPU. While it has CPU_PAGE_CHANGED, a reserved
 * page may be written without cpu_poke.
 */
const uint8_t *cpu_page_flags(const cpu *c);
#define CPU_PAGE_CHANGED 1

/* Like memmove within guest memory. What is undefined stays so. */
void cpu_copy(cpu *c, emu16_address to, emu16_address from, uint32_t size);

/* As cpu_poke, for a place that was found through cpu_peek. */
void *cpu_poke_at(cpu *c, const void *place, uint32_t size);

/*
 * Memory for the host's own state, out of the guest's reach, and never returned. It takes address
 * space at once, and pages as they are touched. 0 past 768 MiB in all, or if the host refuses.
 */
emu16_address cpu_reserve(cpu *c, uint32_t size);
bool cpu_has_refused_reserve(const cpu *c);

/*
 * Zeroed memory for one protected-mode block, placed so that its limit costs nothing to check.
 * Returns 0 when there is no room. A resize keeps the bytes, zeroes the new ones, and moves the
 * block unless it changes by whole pages and has room. If it fails, the old block is untouched.
 */
emu16_address cpu_store_alloc(cpu *c, uint32_t size);
emu16_address cpu_store_resize(cpu *c, emu16_address store, uint32_t size, uint32_t new_size);
void cpu_store_free(cpu *c, emu16_address store, uint32_t size);

/* ---- Banks: outside protected mode, parts of the address space that can show other memory ---- */

#define CPU_FRAME_START 0xE0000U /* of the four banks that make the EMS page frame */
#define CPU_BANK_SIZE 0x4000U
#define CPU_HIGH_BANK 4U /* the 64 KiB from FFFF:0010, which at first wrap round to address 0 */
#define CPU_BANK_COUNT 5U
#define CPU_HIGH_MEMORY_END (CPU_LOW_MEMORY_SIZE + 0x10000U)

bool cpu_has_banks(const cpu *c);

/* `address` starts a page. With 0, the bank shows what it did at first. */
void cpu_switch_bank(cpu *c, unsigned bank, emu16_address address);
emu16_address cpu_bank_address(const cpu *c, unsigned bank);

/*
 * Outside protected mode: how many of `size` bytes from 16 * segment + offset lie in one piece, and
 * where they start. 0 from CPU_HIGH_MEMORY_END on.
 */
uint32_t cpu_low_piece(const cpu *c, uint32_t linear, uint32_t size, emu16_address *address);

/* ---- The LDT ---- */

#define CPU_LDT_ENTRIES 8192U

typedef enum cpu_segment_type {
    CPU_SEGMENT_UNUSED,
    CPU_SEGMENT_DATA,
    CPU_SEGMENT_READ_ONLY,
    CPU_SEGMENT_CODE
} cpu_segment_type;

typedef struct cpu_descriptor {
    emu16_address base;
    uint32_t limit; /* the last valid offset */
    uint8_t type;   /* a cpu_segment_type */
    bool is_absent; /* allocated but not present, as after a discard */
} cpu_descriptor;

/*
 * Any base and limit are safe and checked to the byte; those that do not end where a store ends are
 * slow in their last page. Segment registers follow: DS or ES becomes 0 if its selector goes.
 */
void cpu_set_descriptor(cpu *c, uint16_t selector, const cpu_descriptor *descriptor);
cpu_descriptor cpu_get_descriptor(const cpu *c, uint16_t selector);

/*
 * Checks an access as the CPU would. Returns EMU16_FAULT_NONE and the address, or why not. On DOS,
 * a range that is not in one piece gives EMU16_FAULT_LIMIT.
 */
emu16_fault_kind cpu_translate(const cpu *c, emu16_far pointer, uint32_t size, bool is_write,
                               emu16_address *address);

/* ---- Running ---- */

#define CPU_FLAG_CARRY 0x0001U
#define CPU_FLAG_ZERO 0x0040U
#define CPU_FLAG_TRAP 0x0100U
#define CPU_FLAG_INTERRUPT 0x0200U
#define CPU_FLAG_DIRECTION 0x0400U

/* Change them freely between runs. In a hook, call it afresh and only read. */
emu16_registers *cpu_registers(cpu *c);

/* The upper half of EAX, ECX or EDX, which cpu_registers leaves alone. Not during a run. */
uint16_t cpu_upper_half(cpu *c, register_index name);
void cpu_set_upper_half(cpu *c, register_index name, uint16_t value);

static inline emu16_far code_pointer(const emu16_registers *r)
{
    return emu16_make_far(r->cs, r->ip);
}

static inline emu16_far stack_pointer(const emu16_registers *r)
{
    return emu16_make_far(r->ss, r->sp);
}

/* SS:SP, which in a code hook is cheaper than all the registers. */
emu16_far cpu_stack_pointer(cpu *c);

emu16_counts cpu_counts(const cpu *c);

/* Two of those counts alone, for a hook that asks at every block. */
uint64_t cpu_instructions(const cpu *c);
uint64_t cpu_cycles_8088(const cpu *c);

/* The time, in instructions: those that have run, and those that HLT has waited for. */
uint64_t cpu_clock(const cpu *c);

/* Moves the clock on, unless it is past `time` already. Not during a run. */
void cpu_wait_until(cpu *c, uint64_t time);

/* In an access hook: the instructions before the one that makes the access. */
uint64_t cpu_instructions_before_access(cpu *c);

typedef enum cpu_event_kind {
    CPU_EVENT_DEADLINE, /* the instruction count reached the deadline */
    CPU_EVENT_STOPPED,  /* by cpu_request_stop */
    CPU_EVENT_ALARM,
    CPU_EVENT_BREAKPOINT, /* before the instruction */
    CPU_EVENT_RETURN,     /* a RET or RETF reached the return watch */
    CPU_EVENT_INTERRUPT,  /* INT `vector`: IP is past it and nothing is pushed */
    CPU_EVENT_PORT,       /* at an IN or OUT, which is counted, but which the caller must execute */
    CPU_EVENT_FAULT       /* exception `vector`, described by `fault` */
} cpu_event_kind;

typedef struct cpu_port_access {
    uint16_t port;
    uint8_t size;
    uint8_t instruction_size;
    bool is_write;
    bool is_string; /* INS or OUTS */
} cpu_port_access;

typedef struct cpu_event {
    cpu_event_kind kind;
    uint8_t vector;
    bool is_from_x87;
    bool is_after_hlt; /* of an alarm */
    emu16_fault fault;
    cpu_port_access port;
} cpu_event;

/*
 * Deals with an interrupt or a port access as the caller of cpu_run would, but inside the run,
 * which saves stopping it. It may do all that is allowed between runs, except to run, to take or
 * restore a snapshot, or to set hooks. If it returns false, the run ends with CPU_EVENT_STOPPED.
 */
typedef bool cpu_server(void *context, const cpu_event *event);

/* NULL for none. Only busy instructions use it, and the others still end the run with their event.
 */
void cpu_set_server(cpu *c, cpu_server *server, void *context);

/* Runs until an event, or until exactly `deadline` instructions have been counted in all. */
cpu_event cpu_run(cpu *c, uint64_t deadline);

/*
 * After an invalid opcode. If an 8086 would run that instruction, this runs it alone and gives the
 * event, which is CPU_EVENT_DEADLINE if nothing else has happened.
 */
bool cpu_run_old_form(cpu *c, cpu_event *event);

/*
 * Whether the last event was an unmasked x87 exception. That is CPU_EVENT_INTERRUPT 2, with IP at
 * the next instruction that waits for the x87.
 */
bool cpu_x87_interrupted(const cpu *c);

/* Whether the last event was an alarm that has ended a HLT. */
bool cpu_was_halted(const cpu *c);

/* Clears the x87's exception flags. Returns them, with the unmasked ones again in the high byte. */
uint16_t cpu_x87_take_exceptions(cpu *c);

/* Between runs. The number of the register that is ST(0), which goes down with each push. */
uint8_t cpu_x87_top(const cpu *c);
void cpu_x87_push(cpu *c, double value);
long double cpu_x87_pop(cpu *c);

/* Ends runs at the next jump or sooner, until cpu_cancel_stop. Safe in a signal handler. */
void cpu_request_stop(cpu *c);
void cpu_cancel_stop(cpu *c);

/*
 * Asks for CPU_EVENT_ALARM after the first jump, call or return at or past this cpu_clock. Outside
 * protected mode, a HLT with interrupts enabled moves the clock on to it.
 */
void cpu_set_alarm(cpu *c, uint64_t time);

/* Breakpoints are counted: each add needs its remove. False if the host is out of memory. */
bool cpu_add_breakpoint(cpu *c, emu16_address address);
void cpu_remove_breakpoint(cpu *c, emu16_address address);

/* Lets the next run start with the instruction at CS:IP even if it has a breakpoint. */
void cpu_pass_breakpoint(cpu *c);

/* Asks for CPU_EVENT_RETURN at this code address; 0 ends the watch. */
void cpu_watch_return(cpu *c, emu16_far code);

/* ---- Observing ---- */

/* A call or a return that has just been made. */
typedef struct cpu_jump {
    emu16_far stack, code;
    emu16_address stack_base; /* of that segment, which lies in one piece */
    uint64_t moment;          /* the instruction count */
} cpu_jump;

typedef struct cpu_hooks {
    /* Before each run of instructions. */
    void (*code)(void *context, const emu16_code_run *run);
    void *code_context;
    /* After each call, return or indirect jump, with SS:SP and CS:IP as it left them. */
    void (*flow)(void *context, control_flow flow, unsigned instruction_size, emu16_far stack,
                 emu16_far code);
    /*
     * Both or neither. Busy code under the checker offers its calls and returns to these first, and
     * if one gives true, `flow` is not called. They must not call the CPU.
     */
    bool (*take_call)(void *context, const cpu_jump *jump, bool is_far, uint8_t instruction_size);
    bool (*take_return)(void *context, const cpu_jump *jump);
    void *context;
    void (*access)(void *context, const emu16_access *access);
    void *access_context;

    bool mutes_checks; /* nothing is checked, so the run must be taken back afterwards */
    /*
     * With that, if cpu_has_preview: as `access`, but told before each block runs. Setting it drops
     * no translation, and other runs are no slower for it. A store by the x87 has the value 0.
     */
    void (*previewed_access)(void *context, const emu16_access *access);
} cpu_hooks;

/* Only between runs. False if Unicorn refuses. */
bool cpu_set_hooks(cpu *c, const cpu_hooks *hooks);

/* In a flow hook: the instruction that has jumped, if it lies in this segment; otherwise 0. */
emu16_far cpu_jump_source(const cpu *c, uint16_t segment);

/* From a cache, so it is cheap enough for a hook. Its size is 0 if `code` is no valid pointer. */
instruction cpu_decode(cpu *c, emu16_far code);

/* The instruction as text, for people. False if `code` is not a valid pointer. */
bool cpu_disassemble(cpu *c, emu16_far code, emu16_instruction *listing);

/*
 * ---- Checking. These hooks are called before the block that holds the instruction runs. They see
 * memory and the registers as the instruction will find them, but for most arithmetic flags. ----
 */

/* The offsets that one instruction's operand is expected to stay within. */
typedef struct cpu_bounds {
    uint16_t first;
    uint16_t size;    /* 0 for any */
    bool is_in_frame; /* `first` counts from BP */
} cpu_bounds;

typedef enum cpu_oddity {
    CPU_ODDITY_NONE,
    CPU_ODDITY_WRAPPED,  /* a REP has just gone on at offset 0 from the end of the segment */
    CPU_ODDITY_OVERLAPS, /* a REP MOVS is starting, and its two ranges overlap */
    CPU_ODDITY_OUT_OF_BOUNDS,
    CPU_ODDITY_WALKED /* a pointer has come to one of the `marks_of_walks` in steady steps */
} cpu_oddity;

typedef struct cpu_mark_hooks {
    const uint8_t *marks;      /* a byte for each of the first `size` bytes of guest memory */
    uint32_t size;             /* on DOS, all memory; otherwise accesses beyond it are not seen */
    uint8_t marks_of_reads;    /* a read ignores the others */
    uint8_t marks_of_pointers; /* only an access through a pointer with no bounds heeds these */
    uint8_t excusable_marks;
    /*
     * For an access to a marked byte, for one that straddles offset FFFFh, and for an odd one. It
     * gives 0, or an SS:SP: the excusable marks are then ignored until a jump leaves that stack's
     * frame or the run ends.
     */
    emu16_far (*touched)(void *context, const emu16_access *access, emu16_far pointer,
                         cpu_oddity oddity);
    /* May be NULL. Asked at an instruction's first access through a pointer or an index. */
    cpu_bounds (*bounds_of)(void *context, emu16_far pointer);
    void *context;
    uint8_t marks_of_walks; /* these make CPU_ODDITY_WALKED, and count for nothing else */
} cpu_mark_hooks;

/* Whether cpu_watch_marks has been called. */
bool cpu_has_preview(const cpu *c);

/* As cpu_registers without the arithmetic flags, which makes it far faster in a hook. */
const emu16_registers *cpu_previewed_registers(cpu *c);

/* Between runs. Has `bounds_of` asked again. Walks are followed only if there are arrays. */
void cpu_watch_arrays(cpu *c, bool has_arrays);

typedef struct cpu_walk {
    uint32_t stride;
    uint64_t since; /* the instruction count two steps ago */
} cpu_walk;

/* For an access with CPU_ODDITY_WALKED. */
cpu_walk cpu_latest_walk(const cpu *c);

/* Once, between runs. False if the host is out of memory. */
bool cpu_watch_marks(cpu *c, const cpu_mark_hooks *hooks);

/* The caller's number for where undefined bits have come from. 0 means that there are none. */
typedef uint16_t cpu_origin;

typedef enum cpu_use {
    CPU_USE_BRANCH,
    CPU_USE_ADDRESS,
    CPU_USE_TARGET /* of a jump, a call or a return */
} cpu_use;

typedef struct cpu_undefined_hooks {
    /* Undefined bits decide something. The register or the flags that held them become defined. */
    void (*used)(void *context, cpu_use use, cpu_origin origin);
    /* For the stack frames that the code makes. The answer may be kept while the code is there. */
    cpu_origin (*origin_of_frame)(void *context, emu16_far code);
    void *context;
    /* May be NULL. For a PUSH of SI or DI. Unless this gives 0, the register becomes undefined. */
    cpu_origin (*origin_of_register)(void *context, emu16_far code);
} cpu_undefined_hooks;

/* After cpu_watch_marks, between runs. The first two hooks are both set, or neither. */
void cpu_watch_undefined(cpu *c, const cpu_undefined_hooks *hooks);

void cpu_make_undefined(cpu *c, emu16_address address, uint32_t size, cpu_origin origin);
void cpu_make_defined(cpu *c, emu16_address address, uint32_t size);

/* The origin of the first byte in the range that has undefined bits, and how far in it is; or 0. */
cpu_origin cpu_find_undefined(const cpu *c, emu16_address address, uint32_t size, uint32_t *offset);

/* ---- Snapshots ---- */

typedef struct cpu_snapshot cpu_snapshot;

/* NULL if the host is out of memory. */
cpu_snapshot *cpu_take_snapshot(cpu *c);
void cpu_restore(cpu *c, const cpu_snapshot *snapshot);
void cpu_free_snapshot(cpu_snapshot *snapshot);

/* The host memory in the pages of all snapshots together. */
size_t cpu_snapshot_memory(const cpu *c);

#endif
