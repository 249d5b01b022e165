/*
 * The CPU's parts, for each other.
 *
 * Unicorn checks no segment limit, so paging does it: each selector gets a window of linear pages
 * that ends where the segment ends. Data pages are not executable, which lets Unicorn store inline.
 * The page tables and the real LDT are derived from the descriptors and are in no snapshot.
 */
#ifndef EMU16_CPU_INTERNAL_H
#define EMU16_CPU_INTERNAL_H

#include <stdatomic.h>

#include <capstone.h>
#include <unicorn/unicorn.h>

#include "base/array.h"
#include "cpu/cpu.h"
#include "cpu/timing.h"

/* Memory, in order: the guest's, the tables that the MMU reads, and the host's own state. */
#define TABLES_START CPU_GUEST_MEMORY_SIZE
#define TABLES_SIZE 0x00400000U
#define RESERVED_START (TABLES_START + TABLES_SIZE)
#define MEMORY_SIZE (RESERVED_START + 0x20000000U)
#define PAGE_SHIFT 12
#define PAGE_OFFSET_MASK (CPU_PAGE_SIZE - 1)
#define MEMORY_PAGES (MEMORY_SIZE >> PAGE_SHIFT)
#define LOW_PAGES (CPU_LOW_MEMORY_SIZE >> PAGE_SHIFT)
#define WRAP_PAGES 16U /* FFFF:0010 and above, which are the bottom of memory again */
#define LDT_ADDRESS TABLES_START
#define LDT_SIZE (CPU_LDT_ENTRIES * 8)

/* Linear addresses in protected mode. The bottom is absent, which catches the null selector. */
#define WINDOWS_START 0x00100000U
#define WINDOW_PAGES 19U /* 64 KiB from anywhere in a page, and a guard; odd, to spread the TLB */
#define DIRECT_START 0x40000000U /* all guest memory, for huge blocks */
#define LDT_LINEAR (DIRECT_START + CPU_GUEST_MEMORY_SIZE)

/* In virtual-8086 mode, one page past all that a 16-bit pointer reaches. It is where the LDT would
 * be. */
#define SCRATCH_LINEAR 0x00120000U
#define SCRATCH_ADDRESS LDT_ADDRESS

#define NO_ADDRESS UINT32_MAX

enum {
    VECTOR_DIVIDE = 0,
    VECTOR_STEP = 1,
    VECTOR_NMI = 2,
    VECTOR_OPCODE = 6,
    VECTOR_NOT_PRESENT = 11,
    VECTOR_STACK = 12,
    VECTOR_PROTECTION = 13,
    VECTOR_PAGE = 14,
    VECTOR_X87 = 16
};

enum {
    PAGE_DIRTY = 1,   /* differs, or may differ, from the base image */
    PAGE_HAS_CODE = 2 /* Unicorn may hold translations of it */
};

/* A straight run of instructions as Unicorn translated it. */
typedef struct block {
    _Alignas(16) emu16_counts cost; /* with its conditional branch taken */
    uint32_t linear;
    uint32_t plain_size; /* `translated_size`, or 0 if the block needs more than counting */
    uint32_t falls_to;   /* where that branch leads if not taken, or NO_ADDRESS */
    uint16_t size;
    uint16_t translated_size; /* more than `size` with a shortcut; 0 once the block is stale */
    uint16_t clear_run;       /* instructions before the first inner breakpoint, HLT, IN or OUT */
    uint8_t flow;             /* of the last instruction */
    uint8_t last_size;
    uint8_t repeated_opcode;  /* if the last instruction has a REP, otherwise 0 */
    uint8_t runs_to_shortcut; /* 0 if it is to have none */
    bool starts_with_breakpoint;
    bool starts_with_trap;
} block;

#define BLOCK_SLOTS 0x10000U
#define MAX_BLOCKS (BLOCK_SLOTS / 2)

/* An open-addressed table. The blocks lie apart from it, close together for the host's cache. */
typedef struct block_cache {
    block blocks[MAX_BLOCKS];
    uint16_t slots[BLOCK_SLOTS]; /* an index into `blocks`, whose first is never used */
    uint32_t last_used;
} block_cache;

#define MAX_SHORTCUT_SIZE 28U

/* Guest code that is swapped for a shortcut while Unicorn translates it. */
typedef struct code_swap {
    const block *block;
    emu16_address block_address;
    uint32_t block_size; /* with the shortcut */
    emu16_address address;
    uint8_t original[MAX_SHORTCUT_SIZE];
    bool is_in, has_failed;
} code_swap;

typedef struct tally {
    _Alignas(16) emu16_counts sum;
    uint64_t branches_not_taken;
} tally;

typedef struct register_file {
    emu16_registers wanted; /* what cpu_registers hands out */
    emu16_registers loaded; /* what Unicorn holds */
    bool is_current;        /* false once the guest has run */
    bool reload_segments;   /* a descriptor changed under Unicorn's cached copy */
} register_file;

/* Why a hook stopped Unicorn. */
typedef enum halt {
    HALT_NONE,
    HALT_EVENT,     /* `event` is ready */
    HALT_EXCEPTION, /* `event.vector` needs explaining */
    HALT_STEP,      /* only `steps` instructions of the next block may run */
    HALT_SHORTCUT,  /* the next block is to have one */
    HALT_RESUME
} halt;

#define MAX_OPEN_PAGES 4

typedef struct memory_image memory_image;

struct cpu {
    /* What the block hook touches every time, together. */
    block_cache *cache;
    const block *last; /* the block that is running or has just run */
    tally tally;
    _Atomic uint64_t flow_horizon; /* the same for counting and the flow hook */
    _Atomic uint64_t horizon;      /* counting alone is enough up to this many instructions */
    uint32_t return_linear;

    uc_engine *uc;
    cpu_mode mode;
    register_file registers;

    uint64_t deadline, alarm;
    atomic_bool stop_requested;
    halt halt;
    cpu_event event;
    block lone_block;      /* stands in for `last` when that is not in the cache */
    cost repeat_costs[16]; /* by the string opcode's low digit */
    unsigned repeats;      /* of any REP, ever */
    unsigned steps;        /* left to take with the trap flag */
    bool is_stepping;
    uint32_t open_pages[MAX_OPEN_PAGES]; /* mapped for the current instruction only */
    unsigned open_page_count;
    bool open_pages_used;
    uint64_t passing_count; /* with `passing_linear`: where a breakpoint is ignored */
    uint32_t passing_linear;

    bool blocks_are_stale;
    code_swap swap;
    ARRAY(emu16_address) breakpoints; /* sorted, with repeats */
    cpu_hooks hooks;
    uc_hook access_hooks[4];
    unsigned access_hook_count;
    uint64_t repeat_moment;     /* the instruction count at the latest repeat */
    const emu16_access *access; /* during the access hook */
    uint64_t access_block;      /* the count after the block that made the latest access */
    unsigned access_index;      /* among that block's accesses */

    uint8_t *memory;
    uint8_t *page_flags;
    uint32_t *dirty_pages;
    uint32_t dirty_count;
    uint32_t code_page_limit; /* above every page that has held code */
    emu16_address reserved_end;
    emu16_address store_map;        /* reserved: which pages stores occupy */
    emu16_address descriptor_table; /* reserved: the descriptors as snapshots see them */
    cpu_descriptor *descriptors;    /* as the LDT and the page tables show them */
    uint32_t descriptor_limit;      /* above every entry ever used */
    uint32_t direct_page_limit;     /* the pages below it are mapped from DIRECT_START */
    ARRAY(uint16_t) page_tables;    /* those in use */
    bool tlb_is_stale;
    memory_image *base_image;
    size_t saved_pages;

    uc_context *scratch_context;
    size_t pending_exception_offset, error_code_offset;

    csh capstone;
    cs_insn *decoded;
};

/* engine.c */
/* For addresses from `first` up to `end`, or for all if that is 0. */
uc_err engine_add_hook(cpu *c, uc_hook *handle, int type, void (*callback)(void), uint64_t first,
                       uint64_t end);

/* access.c: the IP of the instruction that makes the access which is being hooked. */
uint16_t access_find_instruction(cpu *c);

/* quirks.c */
bool quirks_calibrate(cpu *c, emu16_error *error);
uint32_t quirks_acknowledge_exception(cpu *c);

/* memory.c */
void memory_mark_dirty(cpu *c, uint32_t page);
void memory_forget_code(cpu *c, emu16_address address, uint32_t size);
void memory_forget_all_code(cpu *c);

/* paging.c */
typedef enum page_access {
    PAGE_ABSENT,
    PAGE_READ_ONLY,
    PAGE_WRITABLE,
    PAGE_SYSTEM
} page_access;

bool paging_start(cpu *c);
/* The page is executable if it has PAGE_HAS_CODE. */
void paging_map(cpu *c, uint32_t linear, uint32_t page, page_access access);
/* NO_ADDRESS if nothing is there. */
emu16_address paging_address_of(const cpu *c, uint32_t linear);
/* Marks a page as holding code or not, and returns whether that is news. */
bool paging_set_code(cpu *c, uint32_t page, bool has_code);
uint32_t paging_linear_of_code(const cpu *c, emu16_address address);
void paging_collect_dirty(cpu *c);
void paging_flush(cpu *c);

/* descriptors.c */
#define DESCRIPTOR_TABLE_SIZE (CPU_LDT_ENTRIES * sizeof(cpu_descriptor))
uint32_t descriptors_linear_of(const cpu *c, emu16_far pointer);
/* Brings the LDT in line with this restored page, if it is part of the descriptor table. */
void descriptors_page_restored(cpu *c, uint32_t page);

/* store.c */
#define STORE_MAP_SIZE (sizeof(uint64_t) + (CPU_GUEST_MEMORY_SIZE >> PAGE_SHIFT) / 8)

/* registers.c */
#define EFLAGS_IOPL_3 0x3000U
#define EFLAGS_VIRTUAL_8086 0x20000U
uint32_t registers_read(const cpu *c, int id);
void registers_write(const cpu *c, int id, uint32_t value);
/* Gives Unicorn the changed registers. False, with `event` a fault, if a selector is bad. */
bool registers_flush(cpu *c);
emu16_far registers_code_pointer(cpu *c);
void registers_descriptor_changed(cpu *c, uint16_t selector);

/* blocks.c */
static inline uint32_t blocks_home_slot(uint32_t linear)
{
    return (linear >> 1) & (BLOCK_SLOTS - 1);
}

block *blocks_find(cpu *c, uint32_t linear, uint16_t size);
void blocks_describe(cpu *c, uint32_t linear, uint16_t size, block *b);
timing blocks_time_instruction(cpu *c, uint32_t linear, unsigned available, unsigned *size);
void blocks_forget(cpu *c, uint32_t linear);
void blocks_clear(cpu *c);

/* counting.c */
void counting_on_block(uc_engine *uc, uint64_t address, uint32_t size, void *context);
void counting_on_translation(uc_engine *uc, uc_tb *fresh, uc_tb *previous, void *context);
void counting_set_horizon(cpu *c);
/* Safe in a signal handler. */
void counting_close_horizon(cpu *c);
/* Accounts for how the last block ended. True if that makes an event, which is then in `event`. */
bool counting_arrive(cpu *c, uint32_t linear);
/* Takes back the instructions from `linear` to the end of the last block, which did not run. */
void counting_rewind(cpu *c, uint32_t linear);
void counting_forget_last(cpu *c);

/* shortcuts.c */
bool shortcuts_suit(const cpu *c, const block *b);
/* Before and after Unicorn translates the block at CS:IP again. */
void shortcuts_swap_in(cpu *c);
void shortcuts_swap_out(cpu *c, uint32_t translated_size);
/* Drops a translation that ended in the middle of its shortcut. */
void shortcuts_recover(cpu *c);

/* strings.c */
/* Does the rest of the REP at CS:IP on the host, if that is safe. Returns how many repeats. */
uint32_t strings_finish(cpu *c, unsigned size);

/* run.c */
void run_on_interrupt(uc_engine *uc, uint32_t vector, void *context);
void run_halt(cpu *c, halt reason);

/* faults.c */
/* Deals with `event.vector`. True if the run can go on, otherwise `event` is complete. */
bool faults_handle(cpu *c);
void faults_report(cpu *c, uint8_t vector, emu16_fault_kind kind, emu16_far access);
/* Makes the event for the HLT, IN or OUT that starts the block. */
void faults_report_trap(cpu *c, const block *b);
void faults_close_pages(cpu *c);

/* disassemble.c */
#define MAX_INSTRUCTION_SIZE 15U

typedef struct operand {
    uint16_t segment;
    uint32_t offset;
    uint32_t size;
    bool in_stack_segment;
} operand;

/* The instruction's length, or 0 if it is invalid. */
unsigned disassemble_length(cpu *c, const uint8_t *bytes, size_t available);
/* The operand of the instruction at CS:IP that covers `place`, a linear or a memory address. */
bool disassemble_operand_at(cpu *c, uint32_t place, bool is_linear, operand *found);

/* snapshot.c */
void snapshot_release_image(cpu *c, memory_image *image);

#endif
