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
#include <string.h>

#include <unicorn/unicorn.h>

#include "base/array.h"
#include "cpu/cpu.h"
#include "cpu/host_code.h"
#include "cpu/stand_ins.h"

/* Memory, in order: the guest's, the tables that the MMU reads, and the host's own state. */
#define TABLES_START CPU_GUEST_MEMORY_SIZE
#define TABLES_SIZE 0x00400000U
#define RESERVED_START (TABLES_START + TABLES_SIZE)
#define MEMORY_SIZE (RESERVED_START + 0x30000000U)
#define CHUNK_SIZE 0x00100000U /* the host maps memory in these */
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

/* With paging, Unicorn sees guest memory at three physical addresses. */
#define PLAIN_START 0x40000000U   /* for data */
#define WATCHED_START 0x80000000U /* for code: hazards.c hears of each store */
#define MIXED_START 0xC0000000U   /* for mixed pages: Unicorn cannot translate there */
#define VIEW_BITS 0xC0000000U

/* In virtual-8086 mode, the linear address of a second mapping in which mixed pages are data. */
#define DATA_ALIAS_START 0x1B680000U

#define NO_ADDRESS UINT32_MAX
#define SELECTOR_IN_LDT 4U

enum {
    VECTOR_DIVIDE = 0,
    VECTOR_STEP = 1,
    VECTOR_NMI = 2,
    VECTOR_OVERFLOW = 4,
    VECTOR_OPCODE = 6,
    VECTOR_NO_X87 = 7,
    VECTOR_NOT_PRESENT = 11,
    VECTOR_STACK = 12,
    VECTOR_PROTECTION = 13,
    VECTOR_PAGE = 14,
    VECTOR_X87 = 16
};

enum {
    PAGE_DIRTY = CPU_PAGE_CHANGED, /* differs, or may differ, from the base image */
    PAGE_HAS_CODE = 2,             /* Unicorn may hold translations of it */
    PAGE_IS_WATCHED = 4,           /* Unicorn may translate it: it has code, or this is real mode */
    PAGE_IS_MIXED = 8,             /* it has code, but is not watched */
    PAGE_NEVER_MIXES = 16
};

/* What a block needs at each run, besides counting. */
enum {
    DUTY_COUNT_DOWN = 1,  /* to its shortcut */
    DUTY_VERIFY = 2,      /* it lies in a mixed page */
    DUTY_CHECK_WRAP = 4,  /* it ends with a RETF that is left to Unicorn */
    DUTY_SKIP_TURNS = 8,  /* see tight_loops.c */
    DUTY_CHECK_COUNT = 16 /* it sets the flags, leaves CX alone, and ends with LOOPE or LOOPNE */
};

#define DUTY_SHIFT 16

/* A straight run of instructions as Unicorn translated it. */
typedef struct block {
    _Alignas(16) emu16_counts cost; /* with its conditional branch taken */
    uint32_t linear;
    /* `translated_size`, with `duties` above it; or 0 if the block may have to stop the run. */
    uint32_t plain_size;
    uint32_t falls_to; /* where that branch leads if not taken, or NO_ADDRESS */
    uint16_t size;
    uint16_t translated_size; /* more than `size` with a shortcut; 0 once the block is stale */
    uint16_t clear_run;       /* instructions before the first inner breakpoint, HLT, IN or OUT */
    uint16_t ending; /* the offset of its first HLT, IN or OUT, or else of its last instruction */
    uint16_t runs_to_shortcut; /* 0 if it is to have none */
    uint16_t wrapped_sp;       /* with DUTY_CHECK_WRAP: SP after a RETF across the stack's end */
    uint16_t hook_slot;        /* of its compiled hook, or 0 */
    uint8_t flow;              /* of the last instruction */
    uint8_t last_size;
    uint8_t repeated_opcode; /* if the last instruction has a REP, otherwise 0 */
    uint8_t duties;
    uint8_t shortcuts_made; /* for this address, ever */
    bool starts_with_breakpoint : 1;
    bool starts_with_trap : 1;
    bool risks_loop_flags : 1; /* see loop_flags.c */
    bool loads_selector : 1;   /* into DS or ES, in protected mode */
} block;

_Static_assert(sizeof(block) == 64, "a block fills one line of the host's cache");

/* Unicorn reads only the first byte of an x87 instruction that has not been swapped: see x87.h. */
static inline bool block_is_cut_at_x87(const block *b)
{
    return b->translated_size < b->size;
}

#define BLOCK_SLOTS 0x10000U
#define MAX_BLOCKS (BLOCK_SLOTS / 2)

/* An open-addressed table. The blocks lie apart from it, close together for the host's cache. */
typedef struct block_cache {
    block blocks[MAX_BLOCKS];
    uint16_t slots[BLOCK_SLOTS]; /* an index into `blocks`, whose first is never used */
    uint32_t last_used;
} block_cache;

typedef struct page_mixing {
    uint32_t due; /* a page that is to begin or end mixing, or NO_ADDRESS */
    uint16_t harmless_stores[LOW_PAGES];
    uint8_t *known_code; /* by address: each mixed page as it was when it was last watched */
} page_mixing;

/*
 * A compiled hook adds all its costs at once, to the fields of one word: from the top, the 8088's
 * cycles, the 286's, bus bytes and branches not taken. The word is unpacked when it turns negative.
 * No lower field can have overflowed by then, because each is narrower only where its cost is
 * lower.
 */
#define PACKED_8088_SHIFT 47
#define PACKED_286_SHIFT 30
#define PACKED_BUS_SHIFT 15
#define MOST_PACKED_CYCLES 0x8000U /* for one block */

typedef struct compiled_hooks {
    void **callback; /* in Unicorn's record of the block hook; NULL if it was not found */
    uint8_t *area;
    uint32_t latest_slot, overflow_used;
    bool are_spent; /* until compiled_hooks_recycle */
} compiled_hooks;

typedef struct tally {
    _Alignas(16) emu16_counts sum;
    uint64_t branches_not_taken;
    uint64_t packed; /* more of each, but for instructions */
    uint64_t idle;   /* the time spent in HLT */
} tally;

typedef struct hazard_page {
    uint32_t next_changed;               /* as `first_changed` */
    uint16_t changed_first, changed_end; /* what the host has written; the end is 0 for nothing */
    uint16_t fences;                     /* a bit for each stretch that has one */
    uint16_t lock_sites;
    int16_t new_pairs; /* those added since the last survey, less its margin */
} hazard_page;

typedef struct hazard_watch {
    hazard_page *pages;
    uint32_t first_changed; /* one more than the page's number, or 0 */
    uint32_t page_count;    /* of those with hazards */
    uint32_t lock_sites;
    uint32_t crossing; /* the linear address whose fence is down for one block, or NO_ADDRESS */
    ARRAY(uint64_t) exits;
    bool are_exits_stale, is_overwhelmed;
    bool has_refused_store; /* in this run, which must therefore end in a fault */
} hazard_watch;

typedef struct mapping {
    void *start;
    size_t size;
    emu16_address address; /* where it is part of the CPU's memory */
} mapping;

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
    HALT_TRAP,      /* the same, but the block goes on to change IP, so `registers` is right */
    HALT_EXCEPTION, /* `event.vector` needs explaining */
    HALT_SENTRY,    /* the next instruction is to fault with `event.vector` */
    HALT_STEP,      /* only `steps` instructions of the next block may run */
    HALT_SHORTCUT,  /* the next block is to have one */
    HALT_X87,       /* the next block is to have its x87 instructions swapped */
    HALT_RESUME
} halt;

#define EDITED_PAGES 32U
#define MAX_OPEN_PAGES 4
#define MAX_SENTRIES 256U

typedef struct memory_image memory_image;
typedef struct preview preview;
typedef struct preview_state preview_state;

struct cpu {
    /* What the block hook touches every time, together. */
    block_cache *cache;
    const block *last; /* the block that is running or has just run */
    tally tally;
    _Atomic uint64_t hook_horizon; /* the same limit, while there is a flow or code hook */
    _Atomic uint64_t horizon;      /* up to this count, a block needs only counting */
    uint32_t last_falls_to;        /* a copy, which spares a compiled hook a look at `last` */
    uint32_t runs_to_compiling;
    uint32_t return_linear;
    uint32_t shadowed_size; /* how much of guest memory may hold undefined bits */
    preview *preview;       /* NULL until cpu_watch_marks */

    unicorn_state *state;
    stand_in_unit *stand_ins;
    cpu_server *server;
    void *server_context;
    bool is_in_unicorn, has_stand_ins, has_data_alias;
    bool has_dropped_code; /* since traps.c cleared this */

    uc_engine *uc;
    compiled_hooks compiled_hooks;

    cpu_mode mode;
    register_file registers;

    uint64_t deadline, alarm;
    atomic_bool stop_requested;
    halt halt;
    cpu_event event;
    block lone_block;             /* stands in for `last` when that is not in the cache */
    timing_cost repeat_costs[16]; /* by the string opcode's low digit */

    unsigned steps; /* left to take with the trap flag */
    bool is_stepping;
    uint8_t halted_size; /* of a HLT that has just waited, and that IP has yet to pass */
    uint32_t open_pages[MAX_OPEN_PAGES]; /* mapped for the current instruction only */
    unsigned open_page_count;
    bool open_pages_used;
    uint64_t passing_count; /* with `passing_linear`: where a breakpoint is ignored */
    uint32_t passing_linear;

    bool blocks_are_stale;
    code_swap swap;
    ARRAY(emu16_address) breakpoints; /* sorted, with repeats */
    cpu_hooks hooks;
    uc_hook block_hook, access_hooks[2];
    unsigned access_hook_count;
    /* Unicorn keeps those until a run ends, and what it translates meanwhile stays slow. */
    bool has_deleted_hooks;

    const emu16_access *access; /* during the access hook */
    uint64_t access_block;      /* the count after the block that made the latest access */
    unsigned access_index;      /* among that block's accesses */

    uint8_t *memory; /* the guest's */
    uint32_t guest_size;
    uint32_t unbanked_size;   /* on DOS, a linear address below this is its own address */
    emu16_address bank_table; /* reserved: what each bank shows, as snapshots see it */
    uint32_t low_pages[LOW_PAGES + WRAP_PAGES]; /* on DOS, the page that each linear one shows */
    uint8_t *tables;
    uint8_t *chunks[MEMORY_SIZE / CHUNK_SIZE];
    ARRAY(mapping) mappings;
    uintptr_t edited_pages[EDITED_PAGES]; /* the host's numbers of reserved pages that are dirty */
    bool has_refused_reserve;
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

    uint64_t *translated; /* on DOS, a bit for each low byte that Unicorn may have translated */
    page_mixing mixing;
    hazard_watch hazards;
    uint32_t sentries[MAX_SENTRIES]; /* linear */
    unsigned sentry_count;

    uint32_t *pending_exception, *error_code; /* in Unicorn's state */
    uint8_t *stops_only_between_blocks;       /* in its engine; NULL if it was not found */

    decoder *decoder;

    x87_unit x87;
};

/* engine.c */
/* Unicorn takes every kind of callback as an object pointer, which ISO C cannot express. */
void *engine_callback(void (*function)(void));
/* For addresses from `first` up to `end`, or for all if that is 0. */
uc_err engine_add_hook(cpu *c, uc_hook *handle, int type, void (*callback)(void), uint64_t first,
                       uint64_t end);

/* space.c */
/* Zeros that last until space_release. NULL if the host refuses. */
void *space_map(cpu *c, size_t size);
/* The same, as the CPU's memory from `address`, which starts a chunk. */
uint8_t *space_map_at(cpu *c, emu16_address address, uint32_t size);
void space_release(cpu *c);
uc_err space_start_unicorn(cpu *c, uint32_t buffer_size);

static inline uint8_t *space_at(const cpu *c, emu16_address address)
{
    return c->chunks[address / CHUNK_SIZE] + address % CHUNK_SIZE;
}

/* banks.c. All are for DOS only. */
void banks_start(cpu *c);
uc_err banks_add_regions(cpu *c);
void banks_restored(cpu *c);
/* The lowest linear address that shows `address`, or NO_ADDRESS. */
uint32_t banks_linear_of(const cpu *c, emu16_address address);

/* `linear` is below CPU_HIGH_MEMORY_END. */
static inline emu16_address banks_address_of(const cpu *c, uint32_t linear)
{
    return c->low_pages[linear >> PAGE_SHIFT] << PAGE_SHIFT | (linear & PAGE_OFFSET_MASK);
}

/* hazards.c */
unsigned hazards_count_prefixes(const uint8_t *code);

/* The host has written these bytes, or will have by the next hazards_settle. */
void hazards_note_change(cpu *c, emu16_address address, uint32_t size);
/* Before Unicorn can translate again. False if there are too many hazards to let it. */
bool hazards_settle(cpu *c);
static inline bool hazards_are_settled(const cpu *c)
{
    return c->hazards.first_changed == 0 && !c->hazards.are_exits_stale;
}

/* Before an aligned store to a watched page. False if it would make too many hazards. */
bool hazards_allow_store(cpu *c, emu16_address address, unsigned size, uint64_t value);
bool hazards_on_store(uc_engine *uc, uc_mem_type type, uint64_t physical, int size, int64_t value,
                      void *context);
/* True if the instruction at `linear` is an invalid one that Unicorn must not translate. */
bool hazards_is_invalid(const cpu *c, uint32_t linear);
/* Lets one block start at the exit where Unicorn has stopped. False if that was tried already. */
bool hazards_cross(cpu *c, uint32_t linear);
void hazards_end_crossing(cpu *c);

/* mixed_pages.c */
/* Before the guest stores to a watched page. */
void mixed_pages_note_store(cpu *c, emu16_address address, unsigned size);
/* Deals with the page that is due, while Unicorn is stopped. */
void mixed_pages_settle(cpu *c);
/* Lets Unicorn translate a block at `linear`. */
void mixed_pages_prepare_translation(cpu *c, uint32_t linear);
bool mixed_pages_include(const cpu *c, uint32_t linear);
/* For a block with DUTY_VERIFY. True if the next function may be used on it. */
bool mixed_pages_describe(cpu *c, const block *b);

static inline bool mixed_pages_is_unchanged(const cpu *c, const block *b)
{
    const uint8_t *now = c->memory + b->linear;
    const uint8_t *known = c->mixing.known_code + b->linear;
    for (uint32_t at = 0;; at += sizeof(uint64_t)) {
        uint64_t words[2];
        memcpy(&words[0], now + at, sizeof *words);
        memcpy(&words[1], known + at, sizeof *words);
        if (b->size - at <= sizeof *words)
            return (words[0] ^ words[1]) << (64 - 8 * (b->size - at)) == 0;
        if (words[0] != words[1])
            return false;
    }
}

/* The general form. False, with its page due, if the block's code has changed. */
bool mixed_pages_verify(cpu *c, const block *b);

/* loop_flags.c: for a block that ends with LOOPE or LOOPNE. */
void loop_flags_describe(cpu *c, block *b);

static inline bool loop_flags_are_at_risk(const cpu *c, const block *b)
{
    return (b->duties & DUTY_CHECK_COUNT) && state_word(c->state, GENERAL_CX) == 1;
}

/* sentries.c: hooks a new translation's dangerous instructions. True if it must be made again. */
bool sentries_post(cpu *c, uint32_t linear, uint32_t size);

/* stack_wrap.c */
void stack_wrap_describe(const cpu *c, block *b);
/* True if the last block ended with a RETF that took CS from past the end of the stack. */
bool stack_wrap_has_happened(const cpu *c);
/* Gives CS the right value, and returns linear CS:IP. Unicorn must then be stopped. */
uint32_t stack_wrap_repair(cpu *c);

/* tight_loops.c */
void tight_loops_describe(const cpu *c, block *b);
/* For a block that has just been counted. Takes all its turns but one, as far as the horizon. */
void tight_loops_skip_turns(cpu *c, const block *b);

/* access.c */
/* Calls the access hook. */
static inline void access_report(cpu *c, const emu16_access *access)
{
    c->access_index = c->access_block == c->tally.sum.instructions ? c->access_index + 1 : 0;
    c->access_block = c->tally.sum.instructions;
    c->access = access;
    x87_release(&c->x87);
    c->hooks.access(c->hooks.access_context, access);
    c->access = NULL;
}

/* After the run, stopped at its first block, in which Unicorn has let go of deleted hooks. */
void access_note_hooks_gone(cpu *c);

/* In that hook, returns the IP of the instruction that makes the access. */
uint16_t access_find_instruction(cpu *c);

/* preview.c. These need `preview`. */
/* Makes the plan of a block that has just been described, and may shorten its clear run. */
void preview_plan_block(cpu *c, block *b);
/* Code that counts and previews that block, as a block hook; NULL until the plan is compiled. */
const uint8_t *preview_hook_of(const cpu *c, const block *b);
void preview_start_run(cpu *c);
void preview_forget_descriptor(cpu *c, uint32_t index);
/* Unicorn has not run all that was previewed. */
void preview_lose_step(cpu *c);
void preview_define_registers(cpu *c);
/* In one of its hooks, changes Unicorn's registers to those that the instruction will find. */
void preview_show_registers(cpu *c, emu16_registers *r);
/* Adds the shadow of each dirty page to the dirty pages. */
void preview_collect_dirty(cpu *c);
/* NULL if the host is out of memory. Free it with `free`. */
preview_state *preview_copy_state(const cpu *c);
void preview_restore_state(cpu *c, const preview_state *state);

/* quirks.c */
emu16_status quirks_calibrate(cpu *c, emu16_error *error);
uint32_t quirks_acknowledge_exception(cpu *c);
/* For the translations to come. Without this, a block that has started runs to its end. */
void quirks_allow_stops_in_blocks(cpu *c, bool allows);

/* memory.c */
/* The bytes that the guest sees there, copied to `spare` unless they are in one piece; zeros for
 * none. */
const uint8_t *memory_code_at(const cpu *c, uint32_t linear, uint32_t size, uint8_t *spare);
void memory_mark_dirty(cpu *c, uint32_t page);
/* As cpu_poke, for stores that are made on the guest's behalf and have been previewed. */
void *memory_edit(cpu *c, emu16_address address, uint32_t size);
void memory_note_translation(cpu *c, uint32_t linear, uint32_t size);
/* Whether Unicorn may hold a translation of any of these bytes. */
bool memory_holds_code(const cpu *c, emu16_address address, uint32_t size);
/* Unicorn is dropping its translations of these bytes by itself. */
void memory_note_code_gone(cpu *c, emu16_address address, uint32_t size);
void memory_forget_code(cpu *c, emu16_address address, uint32_t size);
/* Within one page, whether or not any of it is known to have run. */
void memory_drop_translations(cpu *c, emu16_address address, uint32_t size);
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
/* In virtual-8086 mode: maps a page anew wherever it shows, after its flags have changed. */
void paging_remap_low(cpu *c, uint32_t page);
void paging_add_data_alias(cpu *c);

/* Two directories in a row, and all tables in a row, so each level is one flat array. */
#define ROOT_ADDRESS (LDT_ADDRESS + LDT_SIZE)
#define DIRECTORIES_ADDRESS (ROOT_ADDRESS + CPU_PAGE_SIZE)
#define TABLES_ADDRESS (DIRECTORIES_ADDRESS + 2 * CPU_PAGE_SIZE)

static inline uint64_t *paging_entries_at(const cpu *c, emu16_address address)
{
    return (uint64_t *)(void *)(c->tables + (address - TABLES_START));
}

static inline uint32_t paging_page_of(uint64_t entry)
{
    return ((uint32_t)entry & ~VIEW_BITS) >> PAGE_SHIFT;
}

/* NO_ADDRESS if nothing is there. */
static inline emu16_address paging_address_of(const cpu *c, uint32_t linear)
{
    if (c->mode != CPU_PROTECTED)
        return linear < CPU_HIGH_MEMORY_END ? banks_address_of(c, linear) : NO_ADDRESS;
    if (linear >= DIRECT_START + c->guest_size)
        return NO_ADDRESS;
    const uint64_t entry = paging_entries_at(c, TABLES_ADDRESS)[linear >> PAGE_SHIFT];
    return entry != 0 ? paging_page_of(entry) << PAGE_SHIFT | (linear & PAGE_OFFSET_MASK)
                      : NO_ADDRESS;
}

/* These act as the guest's own accesses would, and are false where those would fault. */
static inline bool paging_read_word(const cpu *c, uint32_t linear, uint16_t *value)
{
    const emu16_address low = paging_address_of(c, linear);
    const emu16_address high =
        (linear + 1) & PAGE_OFFSET_MASK ? low + 1 : paging_address_of(c, linear + 1);
    if (low == NO_ADDRESS || high == NO_ADDRESS)
        return false;
    *value = (uint16_t)(c->memory[low] | c->memory[high] << 8);
    return true;
}

/* To a writable segment. */
bool paging_write_pointer(cpu *c, uint32_t linear, emu16_far value);

/* Marks a page as holding code or not, and returns whether that changed it. */
bool paging_set_code(cpu *c, uint32_t page, bool has_code);
/* Visits every linear page from which Unicorn can fetch. */
void paging_each_runnable_page(cpu *c, void (*visit)(cpu *c, uint32_t linear, uint32_t page));

/* Undoes the aliases in an address that Unicorn gives a memory hook. */
static inline emu16_address paging_address_of_physical(const cpu *c, uint64_t physical)
{
    return c->mode == CPU_REAL && physical < CPU_HIGH_MEMORY_END
               ? banks_address_of(c, (uint32_t)physical)
               : (uint32_t)physical & ~VIEW_BITS;
}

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
#define GUEST_FLAGS 0x0FD5U
#define ARITHMETIC_FLAGS 0x08D5U
#define EFLAGS_IOPL_3 0x3000U
#define EFLAGS_VIRTUAL_8086 0x20000U
/* Through Unicorn's API, for the flags and for what `unicorn_state` lacks. */
uint32_t registers_read(const cpu *c, int id);
void registers_write(const cpu *c, int id, uint64_t value);
uint16_t registers_read_flags(const cpu *c);
/* During a run: all but the arithmetic flags, which are slow to work out. */
void registers_glance(const cpu *c, emu16_registers *r);
/* `mask` has all of GUEST_FLAGS. */
void registers_set_flags(cpu *c, uint32_t flags, uint32_t mask);
bool registers_can_load(const cpu *c, uint16_t selector); /* into DS or ES */
bool registers_is_of_type(const cpu *c, uint16_t selector, cpu_segment_type type);
/* The caller has checked the selector. */
void registers_load_segment(cpu *c, segment_register name, uint16_t selector);
/* Gives Unicorn the changed registers. False, with `event` a fault, if a selector is bad. */
bool registers_flush(cpu *c);
emu16_far registers_code_pointer(cpu *c);
void registers_descriptor_changed(cpu *c, uint16_t selector);

/* blocks.c */
static inline uint32_t blocks_home_slot(uint32_t linear)
{
    return (linear >> 1) & (BLOCK_SLOTS - 1);
}

block *blocks_look_up(cpu *c, uint32_t linear); /* an unused block if there is none */
block *blocks_find(cpu *c, uint32_t linear, uint16_t size);
/* The same for a block that is not to be cached. It lasts until the next. */
block *blocks_alone(cpu *c, uint32_t linear, uint16_t size);
void blocks_describe(cpu *c, uint32_t linear, uint16_t size, block *b);
timing blocks_time_instruction(cpu *c, uint32_t linear, unsigned available, unsigned *size);
void blocks_make_stale(cpu *c, block *b);
void blocks_forget(cpu *c, uint32_t linear);
/* It has to scan the whole cache. */
void blocks_forget_within(cpu *c, emu16_address address, uint32_t size);
void blocks_clear(cpu *c);

/* compiled_hooks.c */
/* After the block hook is added. False if the host is out of memory. */
bool compiled_hooks_start(cpu *c);
/* Chooses the hook for the next translation. */
void compiled_hooks_offer_slot(cpu *c);
/* For a block that is plain, and whose translation has this slot. It may decline. */
void compiled_hooks_compile(cpu *c, block *b, uint32_t slot);
void compiled_hooks_drop(cpu *c, block *b);
/* Writes code that makes `b` the last block, and sets the carry if the last one's branch was not
 * taken. */
void compiled_hooks_write_arrival(host_code *code, const block *b);
/* Between runs. Drops every translation, which frees every slot. */
void compiled_hooks_recycle(cpu *c);

/* counting.c */
void counting_on_uncompiled_block(uc_engine *uc, uint64_t address, uint32_t size, void *context,
                                  uint32_t slot);
/* Empties `tally.packed`. A compiled hook ends with a jump here, so only `context` is of use. */
void counting_unpack(uc_engine *uc, uint64_t address, uint32_t size, void *context);
void counting_on_block(uc_engine *uc, uint64_t address, uint32_t size, void *context);
/* For a plan's own hook. Counts the block and gives the preview; or NULL for the general hook. */
preview *counting_admit_to_preview(block *b, uint32_t linear, uint32_t size, cpu *c);
void counting_on_translation(uc_engine *uc, uc_tb *fresh, uc_tb *previous, void *context);
void counting_set_horizon(cpu *c);
/* Safe in a signal handler. */
void counting_close_horizon(cpu *c);
/* Accounts for how the last block ended. True if that makes an event, which is then in `event`. */
bool counting_arrive(cpu *c, uint32_t linear);
/* Takes back the instructions from `linear` to the end of the last block, which did not run. */
void counting_rewind(cpu *c, uint32_t linear);
/* The same, but what did run stays the last block. */
void counting_cut_short(cpu *c, uint32_t linear);
void counting_forget_last(cpu *c);
/* Counts an instruction that the host runs for the guest. */
void counting_charge_alone(cpu *c, uint32_t linear, unsigned size);
/* Runs the HLT at `linear` until the alarm, which is the event. False if none would come. */
bool counting_wait(cpu *c, uint32_t linear, unsigned size);

/* strings.c */
/* Runs repeats of the REP at CS:IP on the host, and returns how many. */
uint32_t strings_repeat(cpu *c, uint32_t linear, unsigned size);

/* run.c */
void run_on_interrupt(uc_engine *uc, uint32_t vector, void *context);
void run_halt(cpu *c, halt reason);

/* faults.c */
/* Deals with `event.vector`. True if the run can go on, otherwise `event` is complete. */
bool faults_handle(cpu *c);
/* The same where Unicorn has stopped by itself, at one of hazards.c's exits. */
bool faults_handle_exit(cpu *c);
/* Makes the event for the instruction that a sentry has stopped. */
void faults_report_sentry(cpu *c);
void faults_report(cpu *c, uint8_t vector, emu16_fault_kind kind, emu16_far access);
/* Makes the event for the HLT, IN or OUT that starts the block. */
void faults_report_trap(cpu *c, const block *b);
void faults_close_pages(cpu *c);

/* operands.c */
typedef struct memory_operand {
    uint16_t segment;
    uint32_t offset;
    uint32_t size;
    bool in_stack_segment;
} memory_operand;

/* faults.c: reports an access that cpu_translate has refused for this reason. */
void faults_report_operand(cpu *c, emu16_fault_kind kind, const memory_operand *o, bool is_write);

/* The operand that covers `place`, a linear or a memory address, with the registers as they are. */
bool operands_find(cpu *c, const instruction *i, uint32_t place, bool is_linear, bool is_write,
                   memory_operand *found);

/* snapshot.c */
void snapshot_release_image(cpu *c, memory_image *image);

#endif
