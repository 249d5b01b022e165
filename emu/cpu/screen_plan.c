/* Follows a block's steps with terms for values, to find what its addresses are made from. */
#include "cpu/screen.h"

/* Reads of variables share a range across a gap of this many bytes, which seldom have marks. */
#define VARIABLE_GAP 2

typedef struct held_value {
    term word, halves[2];
    bool is_split; /* it is in `halves` */
} held_value;

typedef enum direction {
    DIRECTION_AT_ENTRY,
    DIRECTION_UP,
    DIRECTION_UNKNOWN
} direction;

typedef struct planner {
    screen *made;
    preview *p;
    const step *s;
    held_value registers[SLOT_ZERO / SLOT_STRIDE + 1];
    uint16_t operand; /* the address of the step's operand in memory */
    direction direction;
    bool has_failed;
} planner;

static const term unknown = {NODE_UNKNOWN, 0};

/* ---- Terms ---- */

static term constant(uint32_t value)
{
    return (term){NODE_ZERO, (uint16_t)value};
}

static term plus(term t, uint32_t addend)
{
    return (term){t.node, (uint16_t)(t.addend + addend)};
}

static bool is_same(term a, term b)
{
    return a.node == b.node && a.addend == b.addend;
}

static term add_node(planner *k, node fresh)
{
    screen *made = k->made;
    if (fresh.left.node == NODE_UNKNOWN || fresh.right.node == NODE_UNKNOWN)
        return unknown;
    for (unsigned i = made->node_count; i-- > 0;) {
        const node *old = &made->nodes[i];
        if (old->kind == fresh.kind && old->detail == fresh.detail && old->rivals == fresh.rivals &&
            is_same(old->left, fresh.left) && is_same(old->right, fresh.right))
            return (term){(uint16_t)i, 0};
    }
    if (made->node_count == MAX_SCREEN_NODES)
        return unknown;
    made->nodes[made->node_count] = fresh;
    return (term){(uint16_t)made->node_count++, 0};
}

static term combine(planner *k, action_kind kind, term left, term right)
{
    if (kind == ACTION_ADD && left.node == NODE_ZERO)
        return plus(right, left.addend);
    if ((kind == ACTION_ADD || kind == ACTION_SUB) && right.node == NODE_ZERO)
        return plus(left, kind == ACTION_ADD ? right.addend : -right.addend);
    if ((kind == ACTION_XOR || kind == ACTION_SUB) && is_same(left, right) &&
        left.node != NODE_UNKNOWN)
        return constant(0);
    if (is_same(left, constant(0)) && (kind == ACTION_AND || kind == ACTION_SHL))
        return left;
    return add_node(k, (node){NODE_OPERATION, (uint8_t)kind, left, right, 0});
}

static term cut_to(planner *k, term t, unsigned size)
{
    return size == 1 ? combine(k, ACTION_AND, t, constant(UINT8_MAX)) : t;
}

/* ---- Registers ---- */

static held_value *split(planner *k, unsigned slot)
{
    held_value *r = &k->registers[slot / SLOT_STRIDE];
    if (!r->is_split)
        *r = (held_value){
            .halves = {cut_to(k, r->word, 1), combine(k, ACTION_SHR, r->word, constant(8))},
            .is_split = true};
    return r;
}

static term word_in(planner *k, unsigned slot)
{
    const held_value *r = &k->registers[slot / SLOT_STRIDE];
    return r->is_split ? combine(k, ACTION_ADD, r->halves[0],
                                 combine(k, ACTION_SHL, r->halves[1], constant(8)))
                       : r->word;
}

static void set_word(planner *k, unsigned slot, term value)
{
    k->registers[slot / SLOT_STRIDE] = (held_value){.word = value};
}

/* ---- Memory ---- */

static uint16_t address_of(planner *k, unsigned segment, term offset)
{
    const term base = add_node(k, (node){.kind = NODE_BASE, .left = word_in(k, segment)});
    const term address = add_node(k, (node){.kind = NODE_ADDRESS, .left = base, .right = offset});
    k->has_failed |= address.node == NODE_UNKNOWN;
    return address.node;
}

static bool joins(screened_range *old, const screened_range *fresh)
{
    if (old->base != fresh->base || old->offset.node != fresh->offset.node ||
        old->is_write != fresh->is_write || old->is_by_pointer != fresh->is_by_pointer ||
        old->bound != 0 || fresh->bound != 0 || old->walk != NULL || fresh->walk != NULL)
        return false;
    const int gap = old->is_write || old->is_by_pointer ? 0 : VARIABLE_GAP;
    const int start = (int16_t)(fresh->offset.addend - old->offset.addend);
    const int end = start + fresh->size;
    if (start > old->size + gap || end < -gap)
        return false;
    const int first = start < 0 ? start : 0;
    old->offset = plus(old->offset, (uint32_t)first);
    old->size = (uint16_t)((end > old->size ? end : old->size) - first);
    return true;
}

static void test_marks(planner *k, uint16_t address, screened_range fresh)
{
    screen *made = k->made;
    fresh.base = made->nodes[address].left.node;
    fresh.offset = made->nodes[address].right;
    for (unsigned i = 0; i < made->range_count; i++) {
        if (joins(&made->ranges[i], &fresh))
            return;
    }
    k->has_failed |= made->range_count == MAX_SCREEN_ACCESSES || fresh.index.node == NODE_UNKNOWN;
    if (!k->has_failed)
        made->ranges[made->range_count++] = fresh;
}

static void store(planner *k, uint16_t address, unsigned size, term value)
{
    screen *made = k->made;
    k->has_failed |= made->store_count == MAX_SCREEN_ACCESSES;
    if (!k->has_failed)
        made->stores[made->store_count++] = (screened_store){address, (uint8_t)size, value};
}

/* Memory is still as the block finds it, so the block's own stores must be allowed for. */
static term load(planner *k, uint16_t address, unsigned size)
{
    const screen *made = k->made;
    const node *from = &made->nodes[address];
    node loaded = {.kind = NODE_LOAD, .detail = (uint8_t)size, .left = {address, 0}};
    for (unsigned i = made->store_count; i-- > 0;) {
        const screened_store *earlier = &made->stores[i];
        const node *to = &made->nodes[earlier->address];
        const int distance = (int16_t)(from->right.addend - to->right.addend);
        if (from->left.node != to->left.node || from->right.node != to->right.node) {
            loaded.rivals |= UINT64_C(1) << i;
        } else if (distance == 0 && size == earlier->size) {
            loaded.kind = NODE_RELOAD;
            loaded.right = earlier->value;
            return loaded.rivals == 0 ? earlier->value : add_node(k, loaded);
        } else if (distance < earlier->size && -distance < (int)size) {
            return unknown;
        }
    }
    return add_node(k, loaded);
}

static term offset_of(planner *k, const action *a)
{
    const term index = a->kind == ACTION_XLAT ? split(k, SLOT_AX)->halves[0] : word_in(k, a->index);
    return plus(combine(k, ACTION_ADD, word_in(k, a->base), index), a->displacement);
}

static void find_operand(planner *k, const action *a)
{
    const cpu_bounds *bounds = &k->s->bounds;
    const bool is_target = a->target.form == PLACE_MEMORY;
    const bool has_selector =
        a->kind == ACTION_LOAD_FAR || a->kind == ACTION_CALL_FAR || a->kind == ACTION_JUMP_FAR;
    const term offset = offset_of(k, a);
    screened_range range = {.size = has_selector ? a->size + 2
                                    : is_target  ? a->target.size
                                                 : a->source.size,
                            .is_write = is_target && a->kind != ACTION_CMP &&
                                        a->kind != ACTION_TEST && a->kind != ACTION_PROBE,
                            .is_by_pointer = action_goes_by_pointer(a) && bounds->size == 0,
                            .bound = bounds->size};
    if (range.is_by_pointer)
        range.walk = preview_walk_of(k->p, k->s);
    if (bounds->size != 0)
        range.index = combine(k, ACTION_SUB, plus(offset, -bounds->first),
                              word_in(k, bounds->is_in_frame ? SLOT_BP : SLOT_ZERO));
    k->operand = address_of(k, a->segment, offset);
    test_marks(k, k->operand, range);
}

static term get(planner *k, place from)
{
    if (from.form == PLACE_CONSTANT)
        return constant(k->s->action.constant & mask_of(from.size));
    if (from.form == PLACE_NONE || from.size > 2)
        return unknown;
    if (from.form == PLACE_MEMORY)
        return load(k, k->operand, from.size);
    return from.size == 1 ? split(k, from.slot)->halves[from.slot % 2] : word_in(k, from.slot);
}

static void put(planner *k, place to, term value)
{
    value = to.size > 2 ? unknown : value;
    if (to.form == PLACE_MEMORY)
        store(k, k->operand, to.size, value);
    else if (to.form == PLACE_REGISTER && to.size == 1)
        split(k, to.slot)->halves[to.slot % 2] = value;
    else if (to.form == PLACE_REGISTER)
        set_word(k, to.slot, value);
}

/* ---- The stack ---- */

static void push(planner *k, term value)
{
    set_word(k, SLOT_SP, plus(word_in(k, SLOT_SP), -2U));
    const uint16_t top = address_of(k, SLOT_SS, word_in(k, SLOT_SP));
    test_marks(k, top, (screened_range){.size = 2, .is_write = true});
    store(k, top, 2, value);
}

/* The marks of what is popped were tested when it was pushed. */
static term pop(planner *k)
{
    const uint16_t top = address_of(k, SLOT_SS, word_in(k, SLOT_SP));
    set_word(k, SLOT_SP, plus(word_in(k, SLOT_SP), 2));
    return load(k, top, 2);
}

/* Nothing follows a call or a return in its block. */
static void use_stack(planner *k, const action *a)
{
    k->has_failed |= a->size != 2;
    switch (a->kind) {
    case ACTION_CALL_FAR:
        push(k, unknown);
        push(k, unknown);
        break;
    case ACTION_CALL:
    case ACTION_PUSH:
    case ACTION_PUSHF:
        push(k, get(k, a->source));
        break;
    case ACTION_POP:
        put(k, a->target, pop(k));
        break;
    case ACTION_POPF:
        (void)pop(k);
        k->direction = DIRECTION_UNKNOWN;
        break;
    case ACTION_ENTER:
        k->has_failed |= a->displacement != 0;
        push(k, word_in(k, SLOT_BP));
        set_word(k, SLOT_BP, word_in(k, SLOT_SP));
        set_word(k, SLOT_SP, plus(word_in(k, SLOT_SP), -a->constant));
        break;
    case ACTION_LEAVE:
        set_word(k, SLOT_SP, word_in(k, SLOT_BP));
        set_word(k, SLOT_BP, pop(k));
        break;
    default:
        k->has_failed |= a->kind == ACTION_PUSHA || a->kind == ACTION_POPA;
    }
}

/* ---- Other steps ---- */

static uint16_t take_element(planner *k, const action *a, unsigned slot)
{
    const bool is_target = slot == SLOT_DI;
    const uint16_t address = address_of(k, is_target ? SLOT_ES : a->segment, word_in(k, slot));
    test_marks(k, address,
               (screened_range){
                   .size = a->size,
                   .is_write = is_target && (a->kind == ACTION_MOVS || a->kind == ACTION_STOS),
                   .is_by_pointer = true,
                   .walk = slot == string_walker(a) ? preview_walk_of(k->p, k->s) : NULL});
    set_word(k, slot, plus(word_in(k, slot), a->size));
    return address;
}

static void use_string(planner *k, const action *a)
{
    k->has_failed |= a->repeat != 0 || a->size > 2 || k->direction == DIRECTION_UNKNOWN;
    k->made->needs_direction_up |= k->direction == DIRECTION_AT_ENTRY;
    const place accumulator = {PLACE_REGISTER, SLOT_AX, a->size};
    const term element = a->kind == ACTION_STOS || a->kind == ACTION_SCAS
                             ? get(k, accumulator)
                             : load(k, take_element(k, a, SLOT_SI), a->size);
    if (a->kind == ACTION_LODS) {
        put(k, accumulator, element);
        return;
    }
    const uint16_t target = take_element(k, a, SLOT_DI);
    if (a->kind == ACTION_MOVS || a->kind == ACTION_STOS)
        store(k, target, a->size, element);
}

static term sign_of(planner *k, term t, unsigned size)
{
    return combine(k, ACTION_SUB, constant(0), combine(k, ACTION_SHR, t, constant(8 * size - 1)));
}

/* What the step leaves in its target. */
static term result_of(planner *k, const action *a)
{
    const term source = get(k, a->source);
    switch (a->kind) {
    case ACTION_MOVE:
    case ACTION_XLAT:
        return source;
    case ACTION_MOVE_SIGNED:
        return a->source.size == 1 ? plus(combine(k, ACTION_XOR, source, constant(0x80)), -0x80U)
                                   : source;
    case ACTION_SPREAD_SIGN:
        return sign_of(k, source, a->source.size);
    case ACTION_LEA:
        return offset_of(k, a);
    case ACTION_SCALE:
        return combine(k, ACTION_TIMES, source, constant(a->constant));
    case ACTION_TIMES:
    case ACTION_MUL:
    case ACTION_IMUL:
        return a->size == 2 ? combine(k, ACTION_TIMES, get(k, a->target), source) : unknown;
    case ACTION_NEG:
    case ACTION_NOT:
        return cut_to(k,
                      combine(k, ACTION_SUB, constant(-(a->kind == ACTION_NOT)), get(k, a->target)),
                      a->size);
    case ACTION_INCREMENT:
        return cut_to(k, combine(k, ACTION_ADD, get(k, a->target), source), a->size);
    case ACTION_ADD:
    case ACTION_OR:
    case ACTION_AND:
    case ACTION_SUB:
    case ACTION_XOR:
    case ACTION_SHL:
    case ACTION_SHR:
        return cut_to(k, combine(k, (action_kind)a->kind, get(k, a->target), source), a->size);
    default:
        return unknown;
    }
}

static void load_far(planner *k, const action *a)
{
    const term offset = load(k, k->operand, 2);
    const uint16_t second = address_of(k, a->segment, plus(offset_of(k, a), a->size));
    set_word(k, a->constant, load(k, second, 2));
    put(k, a->target, offset);
}

static void follow(planner *k, const action *a)
{
    if (action_is_string(a)) {
        use_string(k, a);
        return;
    }
    if (action_has_memory_operand(a))
        find_operand(k, a);
    if (action_uses_stack(a)) {
        use_stack(k, a);
    } else if (a->kind == ACTION_LOAD_FAR) {
        load_far(k, a);
    } else if (a->kind == ACTION_XCHG) {
        const term first = get(k, a->target);
        put(k, a->target, get(k, a->source));
        put(k, a->source, first);
    } else if (a->kind == ACTION_SET_FLAG) {
        if (a->displacement == CPU_FLAG_DIRECTION)
            k->direction = a->constant == 0 ? DIRECTION_UP : DIRECTION_UNKNOWN;
    } else if (a->kind != ACTION_CMP && a->kind != ACTION_TEST && a->kind != ACTION_PROBE) {
        put(k, a->target, result_of(k, a));
    }
    if (a->kind >= ACTION_MUL && a->kind <= ACTION_IDIV)
        set_word(k, a->size == 1 ? SLOT_AX : SLOT_DX, unknown);
    if (a->kind == ACTION_DIV || a->kind == ACTION_IDIV || action_stores_x87_status(a))
        set_word(k, SLOT_AX, unknown);
}

bool screen_make(screen *made, preview *p, const plan *steps)
{
    made->nodes[NODE_ZERO] = (node){.kind = NODE_ZERO};
    made->nodes[NODE_UNKNOWN] = (node){.kind = NODE_UNKNOWN};
    made->node_count = NODE_UNKNOWN + 1;
    made->store_count = made->range_count = 0;
    made->needs_direction_up = false;
    planner k = {.made = made, .p = p};
    for (unsigned slot = 0; slot < SLOT_ZERO; slot += SLOT_STRIDE)
        set_word(&k, slot, add_node(&k, (node){.kind = NODE_REGISTER, .detail = (uint8_t)slot}));
    for (k.s = steps->first; k.s < steps->first + steps->count && !k.has_failed; k.s++) {
        const action *a = &k.s->action;
        k.has_failed = a->has_wide_address || a->kind == ACTION_UNKNOWN;
        follow(&k, a);
    }
    return !k.has_failed;
}
