/* The preview of a string instruction, with all its repeats at once. */
#include <stdlib.h>

#include "cpu/preview.h"
#include "decode/opcodes.h"

typedef struct cursor {
    unsigned slot;
    pointer at;
} cursor;

static bool has_source(const action *a)
{
    return a->kind != ACTION_STOS && a->kind != ACTION_SCAS;
}

static cursor start_at(preview *p, const action *a, unsigned slot, bool is_used)
{
    const unsigned size = a->has_wide_address ? 4 : 2;
    return (cursor){slot,
                    {slot == SLOT_DI ? SLOT_ES : a->segment,
                     is_used ? preview_use(p, slot, size, CPU_USE_ADDRESS) : 0, CPU_ODDITY_NONE,
                     true, slot == string_walker(a) ? preview_walk_of(p, p->current) : NULL}};
}

static void advance(preview *p, const action *a, cursor *c, uint32_t count)
{
    const unsigned size = a->has_wide_address ? 4 : 2;
    const bool is_backwards = p->state.control_flags & CPU_FLAG_DIRECTION;
    const uint32_t distance = count * a->size;
    c->at.offset = (c->at.offset + (is_backwards ? -distance : distance)) & mask_of(size);
    c->at.oddity = !is_backwards && c->at.offset == 0 ? CPU_ODDITY_WRAPPED : CPU_ODDITY_NONE;
    preview_set(p, c->slot, size, datum_defined(c->at.offset));
}

/* Where the bytes are, if they need no care and have no marks; otherwise NO_ADDRESS. */
static emu16_address clear_span(preview *p, pointer at, uint32_t size, bool is_write)
{
    const window *w = preview_window(p, at.segment);
    if ((uint64_t)at.offset + size > w->ends[is_write])
        return NO_ADDRESS;
    const uint8_t *marks = p->marks + w->base + at.offset;
    uint8_t any = 0;
    for (uint32_t i = 0; i < size; i++)
        any |= marks[i];
    const bool leaves_array = at.walk != NULL && (any & p->mark_hooks.marks_of_walks) &&
                              walks_bytes_before_end(p, w->base + at.offset, size) < size;
    return (any & p->heeded.marks[true][is_write]) == 0 && !leaves_array ? w->base + at.offset
                                                                         : NO_ADDRESS;
}

/* A REP ends its block, so only the shadow of what it stores matters. False if it needs care. */
static bool store_at_once(preview *p, const action *a, cursor *from, cursor *to, uint32_t count)
{
    const uint32_t size = count * a->size;
    if (count > UINT16_MAX || p->has_stopped || (p->state.control_flags & CPU_FLAG_DIRECTION))
        return false;
    const emu16_address target = clear_span(p, to->at, size, true);
    if (target == NO_ADDRESS)
        return false;
    if (a->kind == ACTION_STOS) {
        if (preview_get(p, SLOT_AX, a->size).undefined != 0)
            return false;
        memset(p->undefined + target, 0, size);
    } else {
        const emu16_address source = clear_span(p, from->at, size, false);
        if (source == NO_ADDRESS)
            return false;
        uint8_t *undefined = p->undefined;
        for (uint32_t i = 0; i < size; i++) {
            undefined[target + i] = undefined[source + i];
            if (undefined[target + i] != 0)
                p->origins[(target + i) / 2] = p->origins[(source + i) / 2];
        }
        advance(p, a, from, count);
    }
    advance(p, a, to, count);
    return true;
}

/* Does one repeat. False if a comparison ends the REP. */
static bool repeat_once(preview *p, const action *a, const cursor *from, const cursor *to)
{
    const datum d =
        has_source(a) ? preview_load(p, from->at, a->size) : preview_get(p, SLOT_AX, a->size);
    if (a->kind == ACTION_LODS) {
        preview_set(p, SLOT_AX, a->size, d);
    } else if (a->kind == ACTION_MOVS || a->kind == ACTION_STOS) {
        preview_store(p, to->at, a->size, d);
    } else {
        const datum other = preview_load(p, to->at, a->size);
        (void)definedness_compute(ACTION_CMP, a->size, d, other, &p->state.flags);
        if (a->size == 2 && a->repeat == 0 && both_end_strings(d, other))
            p->state.flags.undefined = 0;
        if (a->repeat != 0)
            preview_test_conditions(p, CONDITION_ZERO);
        return (d.value == other.value) == (a->repeat == PREFIX_REPE);
    }
    return true;
}

static bool repeat_and_advance(preview *p, const action *a, cursor *from, cursor *to)
{
    const bool goes_on = repeat_once(p, a, from, to);
    if (has_source(a))
        advance(p, a, from, 1);
    if (a->kind != ACTION_LODS)
        advance(p, a, to, 1);
    return goes_on;
}

/* Passes over the bytes of a REPNE SCASB that are defined, unmarked and not the one sought. */
static uint32_t scan_at_once(preview *p, const action *a, cursor *to, uint32_t count)
{
    const window *w = preview_window(p, SLOT_ES);
    const datum sought = preview_get(p, SLOT_AX, 1);
    if (a->size != 1 || a->repeat == PREFIX_REPE || sought.undefined != 0 ||
        (p->state.control_flags & CPU_FLAG_DIRECTION))
        return 0;
    uint32_t passed = 0;
    for (uint32_t offset = to->at.offset; passed + 1 < count && offset < w->ends[false]; offset++) {
        const emu16_address byte = w->base + offset;
        if (p->memory[byte] == sought.value || p->undefined[byte] != 0 ||
            (p->marks[byte] & p->heeded.marks[true][false]))
            break;
        passed++;
    }
    /* The last two bytes of an array show the walk. */
    const uint32_t inside =
        passed != 0 ? walks_bytes_before_end(p, w->base + to->at.offset, passed + 1) : 1;
    passed = inside <= passed ? excess(inside, 2) : passed;
    if (passed != 0)
        advance(p, a, to, passed);
    return passed;
}

/* The same for the defined, unmarked and equal elements of a REPE CMPS. It sees no walk. */
static uint32_t compare_at_once(preview *p, const action *a, cursor *from, cursor *to,
                                uint32_t count)
{
    const window *left = preview_window(p, from->at.segment);
    const window *right = preview_window(p, SLOT_ES);
    if (a->repeat != PREFIX_REPE || (p->state.control_flags & CPU_FLAG_DIRECTION))
        return 0;
    const uint32_t room = smaller(excess(left->ends[false], from->at.offset),
                                  excess(right->ends[false], to->at.offset));
    const uint32_t most = smaller(room / a->size, count - 1) * a->size;
    const uint8_t heeded = (uint8_t)p->heeded.marks[true][false];
    uint32_t size = 0;
    for (; size < most; size++) {
        const emu16_address one = left->base + from->at.offset + size;
        const emu16_address other = right->base + to->at.offset + size;
        if (p->memory[one] != p->memory[other] || (p->undefined[one] | p->undefined[other]) != 0 ||
            ((p->marks[one] | p->marks[other]) & heeded))
            break;
    }
    const uint32_t passed = size / a->size;
    if (passed != 0) {
        advance(p, a, from, passed);
        advance(p, a, to, passed);
    }
    return passed;
}

void preview_string(preview *p, const action *a)
{
    const unsigned count_size = a->has_wide_address ? 4 : 2;
    uint32_t count = a->repeat != 0 ? preview_use(p, SLOT_CX, count_size, CPU_USE_BRANCH) : 1;
    if (count == 0)
        return;
    cursor from = start_at(p, a, SLOT_SI, has_source(a));
    cursor to = start_at(p, a, SLOT_DI, a->kind != ACTION_LODS);
    const bool stores = a->kind == ACTION_MOVS || a->kind == ACTION_STOS;
    const int32_t distance = (int32_t)(preview_window(p, SLOT_ES)->base + to.at.offset -
                                       preview_window(p, a->segment)->base - from.at.offset);
    const bool overlaps = a->kind == ACTION_MOVS &&
                          !(p->state.control_flags & CPU_FLAG_DIRECTION) && count > 1 &&
                          distance != 0 && (uint32_t)abs(distance) / a->size < count;
    /* The first repeat tells the hook. A copy downwards reads nothing that it has written. */
    if (overlaps) {
        to.at.oddity = CPU_ODDITY_OVERLAPS;
        (void)repeat_and_advance(p, a, &from, &to);
        count--;
    }
    const bool may_hurry = a->repeat != 0 && !preview_lists_accesses(p);
    if (may_hurry && stores && !(overlaps && distance > 0) &&
        store_at_once(p, a, &from, &to, count))
        count = 0;
    else if (may_hurry && a->kind == ACTION_SCAS)
        count -= scan_at_once(p, a, &to, count);
    else if (may_hurry && a->kind == ACTION_CMPS && !p->follows_walks)
        count -= compare_at_once(p, a, &from, &to, count);
    for (bool goes_on = true;; count--) {
        if (a->repeat != 0)
            preview_set(p, SLOT_CX, count_size, datum_defined(count));
        if (count == 0 || !goes_on || p->has_stopped)
            return;
        goes_on = repeat_and_advance(p, a, &from, &to);
    }
}
