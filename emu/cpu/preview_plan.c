/* Turns a block into the steps that preview it. */
#include "cpu/preview.h"

#define DOUBTED_FLAGS 0x80000000U

/* What the steps so far have left to Unicorn to work out. */
typedef struct doubts {
    uint32_t registers; /* a bit for each, and DOUBTED_FLAGS */
    bool in_memory;
    bool at_end; /* the registers must be read again after the block */
} doubts;

/* The registers that decide where the action reads or writes, or whether it faults. */
static uint32_t steering_registers(const action *a)
{
    uint32_t used =
        action_uses_stack(a) ? slot_bit(SLOT_SP) | slot_bit(SLOT_BP) | slot_bit(SLOT_SS) : 0;
    if (action_has_memory_operand(a))
        used |= slot_bit(a->base) | slot_bit(a->index) | slot_bit(a->segment);
    if (action_is_string(a) || a->kind == ACTION_XLAT || a->kind == ACTION_DIV ||
        a->kind == ACTION_IDIV || action_sets_segment(a) || a->kind == ACTION_LOAD_FAR)
        used = UINT32_MAX;
    return used;
}

static bool is_in_doubt(const doubts *d, place at)
{
    return at.form == PLACE_MEMORY
               ? d->in_memory
               : at.form == PLACE_REGISTER && (d->registers & slot_bit(at.slot));
}

static void doubt(doubts *d, place at)
{
    d->in_memory |= at.form == PLACE_MEMORY;
    d->registers |= at.form == PLACE_REGISTER ? slot_bit(at.slot) : 0;
}

/* A real number that the x87 stores never becomes an address, unlike an integer or its status. */
static void doubt_x87(doubts *d, const action *a)
{
    const unsigned opcode = a->constant >> 8;
    const bool is_stored = a->target.form == PLACE_MEMORY;
    const bool is_status = action_stores_x87_status(a);
    d->in_memory |= is_stored && (opcode % 4 == 3 || a->source.size == 2) && a->source.size <= 8;
    d->registers |= is_status ? slot_bit(SLOT_AX) : 0;
    d->at_end |= is_stored || is_status;
}

static void follow_doubts(doubts *d, const action *a)
{
    const bool has_doubts = d->registers != 0 || d->in_memory;
    if (a->kind == ACTION_X87) {
        doubt_x87(d, a);
    } else if (a->kind == ACTION_PUSHF) {
        d->in_memory = d->at_end = true;
    } else if (a->kind >= ACTION_LAHF && a->kind != ACTION_NOTHING) {
        d->registers |= a->kind == ACTION_UNKNOWN ? UINT32_MAX : DOUBTED_FLAGS;
        d->at_end = true;
        if (a->kind != ACTION_PROBE)
            doubt(d, a->target);
    } else if (has_doubts && a->kind == ACTION_MOVE) {
        if (is_in_doubt(d, a->source))
            doubt(d, a->target);
    } else if (has_doubts && a->kind != ACTION_CMP && a->kind != ACTION_TEST) {
        doubt(d, a->target);
        if (a->kind == ACTION_XCHG)
            doubt(d, a->source);
        d->in_memory |= a->kind == ACTION_PUSH || a->kind == ACTION_PUSHA;
        d->registers |= a->kind == ACTION_POPA                            ? UINT8_MAX
                        : a->kind == ACTION_MUL || a->kind == ACTION_IMUL ? slot_bit(SLOT_DX)
                                                                          : 0;
    }
}

/* The latest of the earlier steps that has this register as its target, or NULL. */
static const step *last_to_set(const step *first, const step *s, place wanted)
{
    while (wanted.form == PLACE_REGISTER && s-- != first) {
        if (s->action.target.form == PLACE_REGISTER &&
            slot_bit(s->action.target.slot) == slot_bit(wanted.slot) &&
            s->action.kind != ACTION_CMP)
            return s;
    }
    return NULL;
}

static step_trait trait_of(const step *first, step *s)
{
    action *a = &s->action;
    if (place_is_register(a->target, SLOT_SP) && a->size != 1) {
        const bool adds_negative = (a->kind == ACTION_ADD || a->kind == ACTION_INCREMENT) &&
                                   a->source.form == PLACE_CONSTANT && (int32_t)a->constant < 0;
        return a->kind == ACTION_SUB || adds_negative ? STEP_GROWS_STACK : STEP_PLAIN;
    }
    if (a->kind == ACTION_SUB) {
        const step *setter = last_to_set(first, s, a->target);
        if (place_is_register(a->source, SLOT_SP) ||
            (setter != NULL && setter->action.kind == ACTION_MOVE &&
             place_is_register(setter->action.source, SLOT_SP)))
            return STEP_SIZES_FRAME;
    }
    const step *masking = a->kind == ACTION_XOR ? last_to_set(first, s, a->source) : NULL;
    if (masking == NULL || masking->action.kind != ACTION_AND ||
        masking->action.source.form != PLACE_CONSTANT)
        return STEP_PLAIN;
    const step *mixing = last_to_set(first, masking, a->source);
    if (mixing == NULL || mixing->action.kind != ACTION_XOR)
        return STEP_PLAIN;
    const place masked = masking->action.target;
    a->constant = (masking->action.constant & mask_of(masked.size)) << 8 * (masked.slot & 1) >>
                  8 * (a->source.slot & 1);
    return STEP_INSERTS_FIELD;
}

static action decode_at(cpu *c, uint32_t linear, unsigned length)
{
    uint8_t bytes[MAX_INSTRUCTION_SIZE + 16] = {0};
    for (unsigned i = 0; i < length && i < MAX_INSTRUCTION_SIZE; i++) {
        const emu16_address address = paging_address_of(c, linear + i);
        bytes[i] = address != NO_ADDRESS ? c->memory[address] : 0;
    }
    action a = action_decode(bytes);
    x87_instruction x87;
    if (a.kind != ACTION_X87 || a.source.form != PLACE_MEMORY)
        return a;
    if (!x87_decode_at(c, linear, &x87) || x87.operand_size == 0 || (x87.traits & X87_INVALID))
        return (action){.kind = ACTION_NOTHING};
    a.source.size = x87.operand_size;
    if (x87.traits & X87_STORES)
        a.target = a.source;
    return a;
}

unsigned preview_make_plan(cpu *c, const block *b, plan *steps)
{
    doubts d = {0};
    unsigned clear_run = (unsigned)b->cost.instructions;
    step *s = steps->first;
    for (unsigned at = 0, length = 0; s < steps->first + steps->count; at += length, s++) {
        (void)blocks_time_instruction(c, b->linear + at, b->size - at, &length);
        *s = (step){.action = decode_at(c, b->linear + at, length),
                    .linear = b->linear + at,
                    .length = (uint8_t)length};
        s->trait = (uint8_t)trait_of(steps->first, s);
        const uint32_t steering = steering_registers(&s->action);
        const bool loads_doubt = steering == UINT32_MAX && d.in_memory;
        if (((steering & d.registers) || loads_doubt) && (unsigned)(s - steps->first) < clear_run)
            clear_run = (unsigned)(s - steps->first);
        follow_doubts(&d, &s->action);
    }
    steps->ends_in_doubt = d.at_end;
    return clear_run;
}
