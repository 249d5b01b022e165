/*
 * The preview: just before Unicorn runs a block, the host works out which bytes the block will
 * touch, and follows undefined bits through it. A memory hook would send every load and store down
 * Unicorn's slow path, and would say nothing of registers.
 *
 * The preview keeps its own copy of the registers, and reads Unicorn's again whenever it may have
 * lost track. Its stores are taken back before the block runs, so it cannot change what runs.
 *
 *   preview.c         starts it, and previews one block
 *   preview_plan.c    turns a block into steps, once
 *   preview_quick.c   the common steps, while nothing is marked and little is undefined
 *   preview_step.c    any step, with preview_memory.c, preview_strings.c and preview_x87.c
 *   definedness.c     which bits of a result are undefined
 */
#ifndef EMU16_PREVIEW_H
#define EMU16_PREVIEW_H

#include "cpu/definedness.h"
#include "cpu/internal.h"

typedef struct step step;

/* Each goes on to the next step by itself. */
typedef void step_function(preview *p, step *s);

typedef enum step_trait {
    STEP_PLAIN,
    STEP_GROWS_STACK,  /* arithmetic on SP */
    STEP_SIZES_FRAME,  /* a subtraction that works out a new SP in another register */
    STEP_INSERTS_FIELD /* the second XOR of `x ^= (x ^ new) & mask`, whose mask is `constant` */
} step_trait;

struct step {
    step_function *run;
    action action;
    uint32_t linear;
    uint8_t length;
    uint8_t trait;
    cpu_origin origin; /* of the frames that it makes, once that is known */
};

/* The offsets of a segment that need no care: they are within its limit, and within the shadow. */
typedef struct window {
    emu16_address base;
    uint32_t ends[2]; /* for reading and for writing */
    uint32_t unused;
} window;

_Static_assert(sizeof(datum) == SLOT_STRIDE && sizeof(window) == SLOT_STRIDE, "slots are offsets");

typedef struct saved_word {
    emu16_address address;
    uint16_t bytes;
} saved_word;

#define CONTROL_FLAGS (CPU_FLAG_DIRECTION | CPU_FLAG_INTERRUPT)

#define MAX_BLOCK_STEPS CPU_PAGE_SIZE
#define MAX_STEPS (MAX_BLOCKS * 8)
/* A quick step makes two stores at most, and never asks whether there is room. */
#define MAX_CAREFUL_STORES 0x10000U
#define MAX_STORES (MAX_CAREFUL_STORES + 2 * MAX_BLOCK_STEPS)

/* What a snapshot holds. */
struct preview_state {
    datum registers[SLOT_ZERO / SLOT_STRIDE + 1];
    outcome_flags flags;
    uint16_t control_flags; /* the direction and interrupt flags */
    uint16_t new_frame;     /* what the latest STEP_SIZES_FRAME has worked out */
    emu16_far last_call;
    struct x87_origins {
        cpu_origin registers[8], status; /* 0 for what is defined */
        uint8_t top;
    } x87;
};

struct preview {
    preview_state state;
    window windows[SLOT_ZERO / SLOT_STRIDE];
    uint8_t *memory;
    const uint8_t *marks;
    uint8_t *undefined;  /* a bit for each bit of memory */
    cpu_origin *origins; /* one for each two bytes; meaningless where those are defined */
    saved_word *next_saved;
    uint32_t marks_of_reads; /* in each byte */
    uint32_t code_base;      /* linear */
    uint32_t size;           /* of the memory that has a shadow */
    bool is_protected;
    bool is_in_step;  /* its registers are Unicorn's */
    bool has_stopped; /* at a fault, so the rest of the block will not run */
    uint64_t reached; /* the instruction count after the latest block */

    cpu *c;
    const step *current; /* in a hook; otherwise NULL */
    cpu_mark_hooks mark_hooks;
    cpu_undefined_hooks undefined_hooks;
    emu16_address undefined_address, origins_address;

    uint32_t step_count;
    step *plans[MAX_BLOCKS];
    step steps[MAX_STEPS];
    step lone_plan[MAX_BLOCK_STEPS + 1];
    saved_word saved[MAX_STORES];
};

static inline datum *preview_register(preview *p, unsigned slot)
{
    return (datum *)(void *)((uint8_t *)p->state.registers + (slot & ~1U));
}

static inline window *preview_window(preview *p, unsigned slot)
{
    return (window *)(void *)((uint8_t *)p->windows + slot);
}

static inline emu16_far preview_code(preview *p, const step *s)
{
    return emu16_make_far((uint16_t)preview_register(p, SLOT_CS)->value,
                          (uint16_t)(s->linear - p->code_base));
}

/* Saves two bytes that are about to be overwritten. */
static inline void preview_save(preview *p, emu16_address address)
{
    saved_word *saved = p->next_saved++;
    saved->address = address;
    memcpy(&saved->bytes, p->memory + address, sizeof saved->bytes);
}

/* Gives the window of a selector. False if loading it would fault. */
static inline bool preview_find_window(const preview *p, uint16_t selector, window *w)
{
    uint32_t end = UINT16_MAX + 1U;
    bool is_writable = true;
    w->base = selector * 16U;
    if (p->is_protected) {
        const cpu_descriptor *d = &p->c->descriptors[selector >> 3];
        if (!(selector & SELECTOR_IN_LDT) || d->type == CPU_SEGMENT_UNUSED || d->is_absent) {
            *w = (window){0};
            return selector < SELECTOR_IN_LDT;
        }
        w->base = d->base;
        end = d->limit < end ? d->limit + 1 : end;
        is_writable = d->type == CPU_SEGMENT_DATA;
    }
    /* The last byte is left out, because stores are saved two bytes at a time. */
    if ((uint64_t)w->base + end >= p->size)
        end = w->base < p->size ? p->size - w->base - 1 : 0;
    w->ends[false] = end;
    w->ends[true] = is_writable ? end : 0;
    return true;
}

/* preview.c */
/* Takes the stores back, and is the last step of every plan. */
step_function preview_finish;

/* preview_plan.c */
/* Gives how many instructions can be previewed before the registers must be read again. */
unsigned preview_make_plan(cpu *c, const block *b, step *plan);

/* preview_quick.c */
step_function *preview_choose_function(const step *s);

/* preview_step.c */
step_function preview_any_step;

/* preview_memory.c. After a fault these do nothing, and give zeros. */
typedef struct pointer {
    uint8_t segment; /* a slot */
    uint32_t offset;
    bool has_wrapped; /* a REP has come here from the end of the segment */
} pointer;

datum preview_get(preview *p, unsigned slot, unsigned size);
void preview_set(preview *p, unsigned slot, unsigned size, datum d);
/* Of up to four bytes. */
datum preview_load(preview *p, pointer at, unsigned size);
void preview_store(preview *p, pointer at, unsigned size, datum d);
/* For a value of any size that is defined either wholly or not at all. The origin is 0 if it is. */
cpu_origin preview_load_whole(preview *p, pointer at, unsigned size);
void preview_store_whole(preview *p, pointer at, unsigned size, cpu_origin origin);
/* Gives the value, after reporting any undefined bits. The register is then taken as defined. */
uint32_t preview_use(preview *p, unsigned slot, unsigned size, cpu_use use);
void preview_report(preview *p, cpu_use use, cpu_origin origin);
void preview_test_conditions(preview *p, uint8_t conditions);
void preview_make_undefined(preview *p, emu16_address address, uint32_t size, cpu_origin origin);

/* preview_strings.c, preview_x87.c */
void preview_string(preview *p, const action *a);
void preview_x87(preview *p, const action *a, pointer at);

#endif
