/*
 * Holding freed blocks back from their heap. That shifts later blocks, and the holes stay when the
 * blocks are let go. So a heap lends an eighth of its room while it is empty, and less as it fills.
 */
#include "check/checker.h"

#define SHARE 8U
#define LEAST_SHARE 64U
#define BLOCK_OVERHEAD 4U

static uint32_t cost_of(uint32_t size)
{
    return size + BLOCK_OVERHEAD;
}

static uint32_t excess(uint32_t a, uint32_t b)
{
    return a > b ? a - b : 0;
}

static bool serves(const hold_queue *queue, const allocator *function)
{
    return queue->data_segment == function->data_segment && queue->heap == function->heap &&
           queue->family == function->family;
}

void hold_count(checker *c, const region *r, uint32_t capacity)
{
    const allocator *function = &c->functions.items[r->function].is;
    check_state *state = checker_edit(c);
    hold_queue *queue = NULL;
    for (uint32_t i = 0; i < MAX_QUEUES && (queue == NULL || !serves(queue, function)); i++) {
        hold_queue *other = &state->queues[i];
        if (serves(other, function) ||
            (queue == NULL && other->live_bytes == 0 && other->count == 0))
            queue = other;
    }
    if (queue == NULL)
        return;
    if (!serves(queue, function))
        *queue = (hold_queue){.data_segment = function->data_segment,
                              .heap = (uint8_t)function->heap,
                              .family = (uint8_t)function->family};
    queue->live_bytes += cost_of(r->size);
    queue->capacity = capacity > queue->capacity ? capacity : queue->capacity;
    catalog_edit(&c->catalog, r)->queue = (uint8_t)(queue - state->queues + 1);
}

void hold_uncount(checker *c, const region *r)
{
    if (r->queue == 0)
        return;
    checker_edit(c)->queues[r->queue - 1].live_bytes -= cost_of(r->size);
    catalog_edit(&c->catalog, r)->queue = 0;
}

/* A huge block is a system block, which the system itself is slow to reuse. */
static uint32_t room_of(const checker *c, const hold_queue *queue)
{
    if (queue->family == ALLOCATOR_HUGE)
        return 0;
    const uint32_t unclaimed = c->is_dos ? c->state->free_dos_bytes
                                         : excess(c->memory_limit, emu16_get_holdings(c->m).bytes);
    if (queue->capacity != 0)
        return excess(queue->capacity, queue->live_bytes);
    return unclaimed + excess(c->state->arena_bytes, queue->live_bytes);
}

static uint32_t budget_of(uint32_t room, uint32_t live_bytes)
{
    const uint32_t budget = excess(room, live_bytes) / SHARE;
    return budget > room / LEAST_SHARE ? budget : room / LEAST_SHARE;
}

/* At worst each block keeps a selector in use. */
static uint32_t most_blocks(const checker *c, const hold_queue *queue)
{
    if (c->is_dos || queue->capacity != 0)
        return MAX_HELD - 1;
    return excess(c->selector_limit, emu16_get_holdings(c->m).selectors) / SHARE;
}

bool hold_has_room_for(const checker *c, const region *r)
{
    if (r->queue == 0 || c->keeps_layout)
        return false;
    const hold_queue *queue = &c->state->queues[r->queue - 1];
    const uint32_t cost = cost_of(r->size);
    return cost <= budget_of(room_of(c, queue) + cost, queue->live_bytes - cost) &&
           most_blocks(c, queue) != 0;
}

static const held_block *slot(const checker *c, const hold_queue *queue, uint32_t index)
{
    return &c->held[(queue - c->state->queues) * MAX_HELD + (queue->first + index) % MAX_HELD];
}

bool hold_block(checker *c, const region *r, uint16_t release)
{
    hold_queue *queue = r->queue != 0 ? &checker_edit(c)->queues[r->queue - 1] : NULL;
    if (queue == NULL || queue->count == MAX_HELD)
        return false;
    *(held_block *)checker_poke(c, slot(c, queue, queue->count++), sizeof(held_block)) =
        (held_block){r->pointer, r->size, r->serial, release};
    queue->held_bytes += cost_of(r->size);
    return true;
}

/* False if its heap, or the memory that it lay in, has gone since. */
static bool is_still_held(const checker *c, const held_block *block)
{
    const known_function *release = &c->functions.items[block->release];
    const location at = location_of(c, block->pointer);
    const region_level level = level_of(&release->is);
    const region *r = catalog_at(&c->catalog, level, at);
    if (!release->is_loaded || r == NULL || r->serial != block->serial || r->start != at)
        return false;
    for (region_level outer = LEVEL_SYSTEM; outer < level; outer++) {
        r = catalog_at(&c->catalog, outer, at);
        if (r != NULL && r->state != REGION_LIVE)
            return false;
    }
    return true;
}

/* Takes the oldest block. Gives the function that frees it, with its arguments; or NULL. */
static const allocator *take_oldest(checker *c, uint32_t index, uint32_t *arguments)
{
    hold_queue *queue = &checker_edit(c)->queues[index];
    const held_block *block = slot(c, queue, 0);
    queue->first = (queue->first + 1) % MAX_HELD;
    queue->count--;
    queue->held_bytes -= cost_of(block->size);
    if (!is_still_held(c, block))
        return NULL;
    const allocator *release = &c->functions.items[block->release].is;
    const char *parameters = release->form->parameters;
    for (size_t i = 0; parameters[i] != '\0'; i++)
        arguments[i] = parameters[i] == 's' ? block->size : 0;
    allocator_set_block(release, arguments, block->pointer);
    return release;
}

/* The user's allocator may be in mid-change while it calls malloc, but never the other way. */
static bool may_release(const hold_queue *queue, const allocator *function)
{
    return queue->count != 0 && queue->data_segment == function->data_segment &&
           (queue->heap == ALLOCATOR_OWN) == (function->heap == ALLOCATOR_OWN);
}

bool hold_is_holding(const checker *c, const allocator *function)
{
    for (uint32_t i = 0; i < MAX_QUEUES; i++) {
        if (may_release(&c->state->queues[i], function))
            return true;
    }
    return false;
}

static bool holds_too_much(const checker *c, const hold_queue *queue, const allocator *function,
                           uint32_t needed)
{
    /* Heaps without fixed bounds all draw on the system. */
    const bool competes =
        serves(queue, function) || (queue->capacity == 0 && function->family != ALLOCATOR_NEAR);
    const uint32_t room = excess(room_of(c, queue), competes ? needed : 0);
    return needed == HOLD_NOTHING || queue->count > most_blocks(c, queue) ||
           queue->held_bytes > budget_of(room, queue->live_bytes);
}

bool hold_release_one(checker *c, const allocator *function, uint32_t needed,
                      emu16_activation *call)
{
    for (uint32_t i = 0; i < MAX_QUEUES; i++) {
        const hold_queue *queue = &c->state->queues[i];
        while (may_release(queue, function) && holds_too_much(c, queue, function, needed)) {
            const allocator *release = take_oldest(c, i, call->arguments);
            if (release != NULL) {
                call->detour = &release->interceptor;
                return true;
            }
        }
    }
    return false;
}

static emu16_status release_oldest(checker *c, uint32_t index)
{
    uint32_t values[COUNT_OF(((emu16_activation *)NULL)->arguments)] = {0};
    const allocator *release = take_oldest(c, index, values);
    if (release == NULL)
        return EMU16_OK;
    emu16_argument arguments[COUNT_OF(values) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        arguments[i] = (emu16_argument){release->interceptor.parameters[i], values[i]};
    return emu16_invoke_list(c->m, &release->interceptor.function, arguments).status;
}

emu16_status emu16_release_held_blocks(emu16 *m)
{
    if (!emu16_check_totals_of(m).is_checked)
        return EMU16_OK;
    checker *c = checker_of(m);
    emu16_status status = EMU16_OK;
    c->is_releasing = true;
    for (uint32_t i = 0; i < MAX_QUEUES; i++) {
        while (status == EMU16_OK && c->state->queues[i].count != 0)
            status = release_oldest(c, i);
    }
    c->is_releasing = false;
    return status;
}
