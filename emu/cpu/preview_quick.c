/*
 * The steps that nearly all code consists of, each compiled for one size and one form of operands.
 * Before it changes anything, each hands whatever is unusual over to preview_any_step.
 */
#include "cpu/preview.h"

#define QUICK static inline __attribute__((always_inline))
#define USUALLY(condition) __builtin_expect(condition, 1)

/* Every call between steps is a tail call, so a plan runs as one chain of jumps. */
#define GO_ON_IF(is_done)                                                                          \
    if (USUALLY(is_done))                                                                          \
        s[1].run(p, s + 1);                                                                        \
    else                                                                                           \
        preview_any_step(p, s)

QUICK uint32_t load(const void *from, unsigned size)
{
    uint16_t word;
    uint32_t both;
    if (size == 1)
        return *(const uint8_t *)from;
    memcpy(size == 2 ? (void *)&word : (void *)&both, from, size);
    return size == 2 ? word : both;
}

QUICK void store(void *to, unsigned size, uint32_t value)
{
    memcpy(to, &value, size);
}

QUICK uint8_t *value_in(preview *p, unsigned slot)
{
    return (uint8_t *)p->state.registers + slot;
}

QUICK uint8_t *undefined_in(preview *p, unsigned slot)
{
    return value_in(p, slot) + offsetof(datum, undefined);
}

QUICK uint32_t word_in(preview *p, unsigned slot)
{
    return load(value_in(p, slot), 2);
}

QUICK bool is_clear(preview *p, unsigned segment, uint32_t offset, unsigned size, bool is_write,
                    emu16_address *address)
{
    const window *w = preview_window(p, segment);
    *address = w->base + offset;
    return USUALLY(offset + size <= w->ends[is_write]) &&
           USUALLY((load(p->marks + *address, size) &
                    (is_write ? UINT32_MAX : p->marks_of_reads)) == 0);
}

QUICK bool find_offset(preview *p, const action *a, uint32_t *offset)
{
    *offset = (uint16_t)(word_in(p, a->base) + word_in(p, a->index) + a->displacement);
    return USUALLY((load(undefined_in(p, a->base), 2) | load(undefined_in(p, a->index), 2)) == 0);
}

QUICK bool find_operand(preview *p, const action *a, unsigned size, bool is_write,
                        emu16_address *address)
{
    uint32_t offset;
    return find_offset(p, a, &offset) && is_clear(p, a->segment, offset, size, is_write, address);
}

QUICK datum get(preview *p, const action *a, place_form form, unsigned slot, unsigned size,
                emu16_address address)
{
    if (form == PLACE_CONSTANT || form == PLACE_NONE)
        return datum_defined(a->constant & mask_of(size));
    datum d = {load(form == PLACE_MEMORY ? p->memory + address : value_in(p, slot), size),
               load(form == PLACE_MEMORY ? p->undefined + address : undefined_in(p, slot), size), 0,
               0};
    if (!USUALLY(d.undefined == 0))
        d.origin = form == PLACE_MEMORY ? p->origins[(address + ((uint8_t)d.undefined == 0)) / 2]
                                        : preview_register(p, slot)->origin;
    return d;
}

QUICK datum get_word(preview *p, emu16_address address)
{
    return get(p, NULL, PLACE_MEMORY, 0, 2, address);
}

QUICK void put_value(preview *p, place_form form, unsigned slot, unsigned size,
                     emu16_address address, uint32_t value)
{
    uint8_t *to = form == PLACE_MEMORY ? p->memory + address : value_in(p, slot);
    if (form == PLACE_MEMORY)
        preview_save(p, address);
    store(to, size, value);
}

QUICK void put(preview *p, place_form form, unsigned slot, unsigned size, emu16_address address,
               datum d)
{
    store(form == PLACE_MEMORY ? p->undefined + address : undefined_in(p, slot), size, d.undefined);
    put_value(p, form, slot, size, address, d.value);
    if (USUALLY(d.undefined == 0))
        return;
    if (form == PLACE_REGISTER) {
        preview_register(p, slot)->origin = d.origin;
        return;
    }
    if ((uint8_t)d.undefined != 0)
        p->origins[address / 2] = (cpu_origin)d.origin;
    if (d.undefined > UINT8_MAX)
        p->origins[(address + 1) / 2] = (cpu_origin)d.origin;
}

QUICK void put_word(preview *p, unsigned slot, datum d)
{
    put(p, PLACE_REGISTER, slot, 2, 0, d);
}

QUICK bool put_segment(preview *p, unsigned slot, datum d)
{
    window w;
    if (!USUALLY(preview_find_window(p, (uint16_t)d.value, &w)))
        return false;
    window *kept = preview_window(p, slot);
    kept->base = w.base;
    kept->ends[false] = d.undefined == 0 ? w.ends[false] : 0;
    kept->ends[true] = d.undefined == 0 ? w.ends[true] : 0;
    put_word(p, slot, d);
    return true;
}

/* ---- Moves and arithmetic ---- */

/* Gives the result, with the carry in the bit above it. */
QUICK uint32_t calculate(action_kind kind, unsigned size, uint32_t a, uint32_t b, uint32_t carry)
{
    const unsigned width = 8 * size;
    switch (kind) {
    case ACTION_ADD:
        return a + b;
    case ACTION_ADC:
        return a + b + carry;
    case ACTION_SUB:
    case ACTION_CMP:
        return a - b;
    case ACTION_SBB:
        return a - b - carry;
    case ACTION_OR:
        return a | b;
    case ACTION_XOR:
        return a ^ b;
    case ACTION_INCREMENT:
        return ((a + b) & mask_of(size)) | carry << width;
    case ACTION_NEG:
        return -a;
    case ACTION_NOT:
        return (a ^ mask_of(size)) | carry << width;
    case ACTION_SHL:
        return a << b;
    case ACTION_SHR:
        return a >> b | (a >> (b - 1)) << width;
    case ACTION_SAR:
        return ((uint32_t)(signed_value(a, size) >> b) & mask_of(size)) |
               (uint32_t)(signed_value(a, size) >> (b - 1)) << width;
    case ACTION_RCL:
        return a << 1 | carry;
    case ACTION_RCR:
        return a >> 1 | carry << (width - 1) | a << width;
    default:
        return a & b;
    }
}

QUICK bool operate(preview *p, const action *a, action_kind kind, unsigned size, place_form to,
                   place_form from)
{
    const bool writes = kind != ACTION_CMP && kind != ACTION_TEST;
    const bool shifts = kind >= ACTION_ROL && kind <= ACTION_SAR;
    const bool keeps_flags = kind == ACTION_ADC || kind == ACTION_SBB || kind == ACTION_RCL ||
                             kind == ACTION_RCR || kind == ACTION_INCREMENT || kind == ACTION_NOT;
    emu16_address address = 0;
    if ((to == PLACE_MEMORY || from == PLACE_MEMORY) &&
        !find_operand(p, a, size, writes && to == PLACE_MEMORY, &address))
        return false;
    const datum right = get(p, a, from, a->source.slot, shifts ? 1 : size, address);
    if (kind == ACTION_MOVE) {
        put(p, to, a->target.slot, size, address, right);
        return true;
    }
    const datum left = get(p, a, to, a->target.slot, size, address);
    outcome_flags *flags = &p->state.flags;
    if (!USUALLY((left.undefined | right.undefined | (keeps_flags ? flags->undefined : 0)) == 0) ||
        (shifts && right.value - 1 >= 8 * size))
        return false;
    const uint32_t result = calculate(kind, size, left.value, right.value, flags->carry);
    flags->carry = result >> 8 * size & 1;
    flags->undefined = 0;
    if (writes)
        put_value(p, to, a->target.slot, size, address, result);
    return true;
}

#define EACH_FORM(X, kind, size)                                                                   \
    X(kind, size, REGISTER, REGISTER)                                                              \
    X(kind, size, REGISTER, MEMORY)                                                                \
    X(kind, size, REGISTER, CONSTANT)                                                              \
    X(kind, size, MEMORY, REGISTER) X(kind, size, MEMORY, CONSTANT)
#define EACH_SIZE(X, kind) EACH_FORM(X, kind, 1) EACH_FORM(X, kind, 2)
#define EACH_OPERATION(X)                                                                          \
    EACH_SIZE(X, MOVE)                                                                             \
    EACH_SIZE(X, ADD)                                                                              \
    EACH_SIZE(X, ADC)                                                                              \
    EACH_SIZE(X, SUB)                                                                              \
    EACH_SIZE(X, SBB)                                                                              \
    EACH_SIZE(X, CMP)                                                                              \
    EACH_SIZE(X, AND)                                                                              \
    EACH_SIZE(X, OR)                                                                               \
    EACH_SIZE(X, XOR)                                                                              \
    EACH_SIZE(X, TEST)                                                                             \
    EACH_TARGET(X, INCREMENT, CONSTANT)                                                            \
    EACH_TARGET(X, NEG, NONE)                                                                      \
    EACH_TARGET(X, NOT, NONE)                                                                      \
    EACH_TARGET(X, RCL, CONSTANT)                                                                  \
    EACH_TARGET(X, RCR, CONSTANT)                                                                  \
    EACH_SHIFT(X, CONSTANT) EACH_SHIFT(X, REGISTER)
#define EACH_SHIFT(X, from)                                                                        \
    EACH_TARGET(X, SHL, from) EACH_TARGET(X, SHR, from) EACH_TARGET(X, SAR, from)
#define EACH_TARGET(X, kind, from)                                                                 \
    X(kind, 1, REGISTER, from)                                                                     \
    X(kind, 2, REGISTER, from) X(kind, 1, MEMORY, from) X(kind, 2, MEMORY, from)

#define DEFINE_OPERATION(kind, size, to, from)                                                     \
    static void do_##kind##size##to##from(preview *p, step *s)                                     \
    {                                                                                              \
        GO_ON_IF(operate(p, &s->action, ACTION_##kind, size, PLACE_##to, PLACE_##from));           \
    }
EACH_OPERATION(DEFINE_OPERATION)

#define LIST_OPERATION(kind, size, to, from)                                                       \
    [ACTION_##kind][(size)-1][PLACE_##to][PLACE_##from] = do_##kind##size##to##from,
static step_function *const operations[ACTION_MOVE + 1][2][PLACE_CONSTANT][PLACE_CONSTANT + 1] = {
    EACH_OPERATION(LIST_OPERATION)};

/* ---- The others. `name` does the work, and `do_name` is the step. ---- */

#define STEP(name)                                                                                 \
    QUICK bool name(preview *p, step *s, const action *a);                                         \
    static void do_##name(preview *p, step *s)                                                     \
    {                                                                                              \
        GO_ON_IF(name(p, s, &s->action));                                                          \
    }                                                                                              \
    QUICK bool name(__attribute__((unused)) preview *p, __attribute__((unused)) step *s,           \
                    __attribute__((unused)) const action *a)

STEP(nothing)
{
    return true;
}

STEP(branch)
{
    return (p->state.flags.undefined & a->conditions) == 0;
}

STEP(count_down)
{
    if (load(undefined_in(p, SLOT_CX), 2) != 0 || !branch(p, s, a))
        return false;
    store(value_in(p, SLOT_CX), 2, word_in(p, SLOT_CX) + a->constant);
    return true;
}

STEP(clear_register)
{
    put(p, PLACE_REGISTER, a->target.slot, a->size == 1 ? 1 : 2, 0, datum_defined(0));
    p->state.flags = (outcome_flags){0};
    return true;
}

STEP(extend_sign)
{
    const datum d = get(p, a, PLACE_REGISTER, SLOT_AX, 1, 0);
    put_word(p, SLOT_AX,
             (datum){(uint16_t)(int8_t)d.value, (uint16_t)(int8_t)d.undefined, d.origin, 0});
    return true;
}

STEP(spread_sign)
{
    const datum d = get(p, a, PLACE_REGISTER, SLOT_AX, 2, 0);
    put_word(p, SLOT_DX,
             (datum){(uint16_t) - (d.value >> 15), (uint16_t) - (d.undefined >> 15), d.origin, 0});
    return true;
}

STEP(exchange)
{
    const datum d = get(p, a, PLACE_REGISTER, a->target.slot, 2, 0);
    put_word(p, a->target.slot, get(p, a, PLACE_REGISTER, a->source.slot, 2, 0));
    put_word(p, a->source.slot, d);
    return true;
}

STEP(load_address)
{
    uint32_t offset;
    if (!find_offset(p, a, &offset))
        return false;
    put_word(p, a->target.slot, datum_defined(offset));
    return true;
}

STEP(segment_from_register)
{
    return put_segment(p, a->target.slot, get(p, a, PLACE_REGISTER, a->source.slot, 2, 0));
}

STEP(segment_from_memory)
{
    emu16_address address;
    return find_operand(p, a, 2, false, &address) &&
           put_segment(p, a->target.slot, get_word(p, address));
}

STEP(load_far)
{
    emu16_address address;
    if (!find_operand(p, a, 4, false, &address) ||
        !put_segment(p, a->constant, get_word(p, address + 2)))
        return false;
    put_word(p, a->target.slot, get_word(p, address));
    return true;
}

/* A load that moves SP may be a stack check's, which preview_any_step knows. */
STEP(set_stack_top)
{
    if (word_in(p, a->source.slot) == p->state.new_frame)
        return false;
    p->state.new_frame = 0;
    return operate(p, a, ACTION_MOVE, 2, PLACE_REGISTER, PLACE_REGISTER);
}

STEP(size_frame)
{
    if (!operate(p, a, ACTION_SUB, 2, PLACE_REGISTER, PLACE_REGISTER))
        return false;
    const uint32_t result = word_in(p, a->target.slot);
    p->state.new_frame = (uint16_t)(a->source.slot == SLOT_SP ? -result : result);
    return true;
}

/* Gives the source, a word in a register or in memory, if it is defined. */
QUICK bool find_source(preview *p, const action *a, uint32_t *value)
{
    emu16_address address = 0;
    const bool is_in_memory = a->source.form == PLACE_MEMORY;
    if (is_in_memory && !find_operand(p, a, 2, false, &address))
        return false;
    const datum d =
        is_in_memory ? get_word(p, address) : get(p, a, PLACE_REGISTER, a->source.slot, 2, 0);
    *value = d.value;
    return d.undefined == 0;
}

STEP(multiply)
{
    uint32_t by;
    if (!find_source(p, a, &by) ||
        (a->kind != ACTION_SCALE && load(undefined_in(p, SLOT_AX), 2) != 0))
        return false;
    const uint32_t other = a->kind == ACTION_SCALE ? a->constant : word_in(p, SLOT_AX);
    const uint32_t product =
        a->kind == ACTION_MUL ? by * other : (uint32_t)((int16_t)by * (int16_t)other);
    put_word(p, a->target.slot, datum_defined(product));
    if (a->kind != ACTION_SCALE)
        put_word(p, SLOT_DX, datum_defined(product >> 16));
    p->state.flags =
        (outcome_flags){.carry = (a->kind == ACTION_MUL ? product : product + 0x8000) > UINT16_MAX};
    return true;
}

STEP(open_frame)
{
    const uint32_t sp = word_in(p, SLOT_SP);
    const window *w = preview_window(p, SLOT_SS);
    if ((s->origin == 0 && p->undefined_hooks.used != NULL) || a->constant >= sp ||
        sp > w->ends[true] || !operate(p, a, ACTION_SUB, 2, PLACE_REGISTER, PLACE_CONSTANT))
        return false;
    preview_make_undefined(p, w->base + sp - a->constant, a->constant, s->origin);
    return true;
}

/* ---- Strings without a REP, going up ---- */

QUICK bool find_element(preview *p, unsigned segment, unsigned slot, unsigned size,
                        emu16_address *address)
{
    return !(p->state.control_flags & CPU_FLAG_DIRECTION) && load(undefined_in(p, slot), 2) == 0 &&
           is_clear(p, segment, word_in(p, slot), size, slot == SLOT_DI, address);
}

QUICK bool move_element(preview *p, const action *a, place_form to, place_form from, unsigned size)
{
    emu16_address source = 0;
    emu16_address target = 0;
    if ((from == PLACE_MEMORY && !find_element(p, a->segment, SLOT_SI, size, &source)) ||
        (to == PLACE_MEMORY && !find_element(p, SLOT_ES, SLOT_DI, size, &target)))
        return false;
    put(p, to, SLOT_AX, size, target, get(p, a, from, SLOT_AX, size, source));
    if (from == PLACE_MEMORY)
        store(value_in(p, SLOT_SI), 2, word_in(p, SLOT_SI) + size);
    if (to == PLACE_MEMORY)
        store(value_in(p, SLOT_DI), 2, word_in(p, SLOT_DI) + size);
    return true;
}

#define STRING_STEP(name, to, from)                                                                \
    STEP(name)                                                                                     \
    {                                                                                              \
        return a->size == 1 ? move_element(p, a, to, from, 1) : move_element(p, a, to, from, 2);   \
    }
STRING_STEP(copy_element, PLACE_MEMORY, PLACE_MEMORY)
STRING_STEP(load_element, PLACE_REGISTER, PLACE_MEMORY)
STRING_STEP(store_element, PLACE_MEMORY, PLACE_REGISTER)

/* ---- The stack ---- */

/* Finds the `size` bytes below SP, and takes them. */
QUICK bool grow(preview *p, unsigned size, emu16_address *address)
{
    const uint32_t sp = (uint16_t)(word_in(p, SLOT_SP) - size);
    if (!is_clear(p, SLOT_SS, sp, size, true, address))
        return false;
    store(value_in(p, SLOT_SP), 2, sp);
    return true;
}

QUICK bool find_top(preview *p, unsigned size, emu16_address *address)
{
    return is_clear(p, SLOT_SS, word_in(p, SLOT_SP), size, false, address);
}

QUICK void release(preview *p, uint32_t size)
{
    store(value_in(p, SLOT_SP), 2, word_in(p, SLOT_SP) + size);
}

QUICK bool push(preview *p, const action *a, place_form from)
{
    emu16_address address = 0;
    if (from == PLACE_MEMORY && !find_operand(p, a, 2, false, &address))
        return false;
    const datum d = get(p, a, from, a->source.slot, 2, address);
    if (!grow(p, 2, &address))
        return false;
    put(p, PLACE_MEMORY, 0, 2, address, d);
    return true;
}

STEP(push_register)
{
    return push(p, a, PLACE_REGISTER);
}

STEP(push_memory)
{
    return push(p, a, PLACE_MEMORY);
}

STEP(push_constant)
{
    return push(p, a, PLACE_CONSTANT);
}

STEP(pop_register)
{
    emu16_address address;
    if (!find_top(p, 2, &address))
        return false;
    release(p, 2);
    put_word(p, a->target.slot, get_word(p, address));
    return true;
}

STEP(pop_segment)
{
    emu16_address address;
    if (!find_top(p, 2, &address) || !put_segment(p, a->target.slot, get_word(p, address)))
        return false;
    release(p, 2);
    return true;
}

STEP(leave)
{
    emu16_address address;
    const uint32_t bp = word_in(p, SLOT_BP);
    if (load(undefined_in(p, SLOT_BP), 2) != 0 || !is_clear(p, SLOT_SS, bp, 2, false, &address))
        return false;
    put_word(p, SLOT_SP, datum_defined(bp + 2));
    put_word(p, SLOT_BP, get_word(p, address));
    return true;
}

/* A call ends its block, so only the shadow of its return address matters. */
QUICK bool call(preview *p, const step *s, unsigned size)
{
    emu16_address address;
    if (!grow(p, size, &address))
        return false;
    store(p->undefined + address, size, 0);
    p->state.last_call =
        emu16_make_far((uint16_t)word_in(p, SLOT_CS), (uint16_t)(s->linear - p->code_base));
    return true;
}

/* If the selector is bad, the instruction faults, and the registers are then read again. */
QUICK void go_to_segment(preview *p, uint32_t selector)
{
    selector |= p->is_protected ? 3 : 0;
    (void)put_segment(p, SLOT_CS, datum_defined(selector));
    p->code_base = p->is_protected
                       ? descriptors_linear_of(p->c, emu16_make_far((uint16_t)selector, 0))
                       : selector * 16;
}

STEP(call_near)
{
    return call(p, s, 2);
}

STEP(call_far)
{
    if (!call(p, s, 4))
        return false;
    go_to_segment(p, (uint16_t)a->constant);
    return true;
}

QUICK bool go_back(preview *p, const action *a, unsigned size)
{
    emu16_address address;
    if (!find_top(p, size, &address) || load(p->undefined + address, size) != 0)
        return false;
    release(p, size + a->constant);
    if (size == 4)
        go_to_segment(p, load(p->memory + address + 2, 2));
    return true;
}

STEP(return_near)
{
    return go_back(p, a, 2);
}

STEP(return_far)
{
    return go_back(p, a, 4);
}

STEP(jump_indirectly)
{
    uint32_t target;
    return find_source(p, a, &target);
}

/* ---- Choosing ---- */

static step_function *for_operation(const step *s)
{
    const action *a = &s->action;
    const bool is_to_register = a->target.form == PLACE_REGISTER;
    const bool is_from_register = a->source.form == PLACE_REGISTER;
    if (s->trait == STEP_GROWS_STACK && a->kind == ACTION_SUB && a->source.form == PLACE_CONSTANT)
        return do_open_frame;
    if (s->trait == STEP_SIZES_FRAME && is_to_register && is_from_register && a->size == 2)
        return do_size_frame;
    if (s->trait != STEP_PLAIN && s->trait != STEP_INSERTS_FIELD)
        return NULL;
    if (a->kind == ACTION_MOVE && a->source.size != a->size)
        return NULL;
    if (is_to_register && a->target.slot >= SLOT_ES)
        return is_from_register ? do_segment_from_register : do_segment_from_memory;
    if (is_to_register && is_from_register && a->target.slot == SLOT_SP && a->kind == ACTION_MOVE)
        return do_set_stack_top;
    if (is_to_register && is_from_register && a->target.slot == a->source.slot &&
        (a->kind == ACTION_XOR || a->kind == ACTION_SUB))
        return do_clear_register;
    if ((a->kind == ACTION_RCL || a->kind == ACTION_RCR) && a->constant != 1)
        return NULL;
    return operations[a->kind][a->size - 1][a->target.form][a->source.form];
}

static step_function *for_other(const action *a)
{
    static step_function *const pushes[] = {[PLACE_REGISTER] = do_push_register,
                                            [PLACE_MEMORY] = do_push_memory,
                                            [PLACE_CONSTANT] = do_push_constant};
    const bool is_to_register = a->target.form == PLACE_REGISTER;
    switch (a->kind) {
    case ACTION_PUSH:
        return pushes[a->source.form];
    case ACTION_POP:
        return !is_to_register             ? NULL
               : a->target.slot >= SLOT_ES ? do_pop_segment
                                           : do_pop_register;
    case ACTION_MOVE_SIGNED:
        return a->target.slot == SLOT_AX && a->source.form == PLACE_REGISTER &&
                       a->source.slot == SLOT_AX && a->source.size == 1
                   ? do_extend_sign
                   : NULL;
    case ACTION_XCHG:
        return is_to_register && a->size == 2 ? do_exchange : NULL;
    case ACTION_CALL:
        return a->source.form == PLACE_NONE ? do_call_near : NULL;
    case ACTION_CALL_FAR:
        return a->source.form == PLACE_CONSTANT ? do_call_far : NULL;
    case ACTION_JUMP:
        return do_jump_indirectly;
    case ACTION_MUL:
    case ACTION_IMUL:
    case ACTION_SCALE:
        return a->size == 2 ? do_multiply : NULL;
    default:
        break;
    }
    static step_function *const by_kind[ACTION_UNKNOWN + 1] = {
        [ACTION_SPREAD_SIGN] = do_spread_sign, [ACTION_LEA] = do_load_address,
        [ACTION_LOAD_FAR] = do_load_far,       [ACTION_LEAVE] = do_leave,
        [ACTION_RETURN] = do_return_near,      [ACTION_RETURN_FAR] = do_return_far,
        [ACTION_BRANCH] = do_branch,           [ACTION_LOOP] = do_count_down,
        [ACTION_MOVS] = do_copy_element,       [ACTION_LODS] = do_load_element,
        [ACTION_STOS] = do_store_element,      [ACTION_NOTHING] = do_nothing};
    return a->repeat == 0 ? by_kind[a->kind] : NULL;
}

step_function *preview_choose_function(const step *s)
{
    const action *a = &s->action;
    step_function *quick = a->size > 2 || a->has_wide_address ? NULL
                           : a->kind <= ACTION_MOVE           ? for_operation(s)
                                                              : for_other(a);
    return quick != NULL ? quick : preview_any_step;
}
