/* A shadow of the guest's stack. It goes by SP rather than by pairs, so longjmp cannot upset it. */
#include "report/call_graph.h"

#include <stdlib.h>
#include <string.h>

/* More than a 64 KiB stack holds. Only a guest that keeps leaving its stacks gets there. */
#define MAX_FRAMES 100000U
/* The slot of the code that was running when the graph began, whose callers are unknown. */
#define BOTTOM 0U

static graph_frame *top_of(const call_graph *g)
{
    return &g->frames.items[g->frames.count - 1];
}

static void charge(const graph_frame *frame, uint32_t level, graph_cost now, graph_arc *arcs)
{
    if (frame->routine == GRAPH_NO_ROUTINE || frame->outer_level == level)
        return;
    arcs[frame->arc].cost.cycles += now.cycles - frame->start.cycles;
    arcs[frame->arc].cost.instructions += now.instructions - frame->start.instructions;
}

static void pop_to(call_graph *g, size_t count)
{
    while (g->frames.count > count) {
        const graph_frame *frame = &g->frames.items[--g->frames.count];
        charge(frame, g->level, g->clock, g->arcs.items);
        if (frame->routine != GRAPH_NO_ROUTINE)
            g->levels.items[frame->routine] = frame->outer_level;
        if (frame->from == GRAPH_OUTSIDE) {
            g->clock = frame->start;
            g->level--;
        }
    }
    g->running = count != 0 ? top_of(g)->routine + 1 : 0;
}

void graph_end_all(call_graph *g)
{
    pop_to(g, 0);
}

/* How many frames are left without those at or below `last`, and any since on other stacks. */
static size_t count_above(const call_graph *g, emu16_far last)
{
    size_t kept = g->frames.count;
    for (size_t i = kept; i-- > 0 && g->frames.items[i].slot != BOTTOM;) {
        const emu16_far slot = g->frames.items[i].slot;
        if (emu16_segment_of(slot) != emu16_segment_of(last))
            continue;
        if (slot > last)
            break;
        kept = i;
    }
    return kept;
}

static void push(call_graph *g, uint32_t from, emu16_far slot, emu16_address returns_to)
{
    if (!ARRAY_PUSH(&g->frames, (graph_frame){.slot = slot,
                                              .returns_to = returns_to,
                                              .from = from,
                                              .routine = GRAPH_NO_ROUTINE,
                                              .start = g->clock})) {
        g->is_out_of_memory = true;
        return;
    }
    g->level += from == GRAPH_OUTSIDE;
    g->running = 0;
}

void graph_call(call_graph *g, uint32_t from, emu16_far slot, emu16_address returns_to)
{
    pop_to(g, g->frames.count < MAX_FRAMES ? count_above(g, slot) : 1);
    push(g, from, slot, returns_to);
}

/* The first of the frames that share the top one's slot. */
static size_t first_of_top_call(const call_graph *g)
{
    size_t first = g->frames.count - 1;
    while (first > 0 && g->frames.items[first - 1].slot == top_of(g)->slot)
        first--;
    return first;
}

bool graph_return(call_graph *g, emu16_far stack, emu16_address address)
{
    const size_t count = g->frames.count;
    size_t kept = count_above(g, emu16_far_add(stack, -1));
    /* A stack check, such as Microsoft's, returns with SP lower than it found it. */
    if (kept == count && count != 0 && address != 0 && top_of(g)->returns_to == address)
        kept = first_of_top_call(g);
    pop_to(g, kept);
    return kept != count;
}

/* Returns the arc's index plus one, or 0 if the host is out of memory. */
static uint32_t count_arc(call_graph *g, uint32_t from, uint32_t to)
{
    const uint64_t key = (uint64_t)from << 32 | to;
    uint32_t number = number_map_get(&g->arc_index, key);
    if (number == 0) {
        number = (uint32_t)g->arcs.count + 1;
        if (!ARRAY_PUSH(&g->arcs, (graph_arc){.from = from, .to = to}) ||
            !number_map_put(&g->arc_index, key, number))
            return 0;
    }
    g->arcs.items[number - 1].count++;
    return number;
}

/* A jump to another routine is a call that ends with its caller's. False if it needs no frame. */
static bool jump(call_graph *g, uint32_t from, uint32_t to, uint32_t routine)
{
    /* Routines that jump to each other in a loop must not pile up. */
    for (size_t i = first_of_top_call(g); i < g->frames.count; i++) {
        if (g->frames.items[i].routine == routine) {
            g->is_out_of_memory |= count_arc(g, from, to) == 0;
            pop_to(g, i + 1);
            return false;
        }
    }
    push(g, from, top_of(g)->slot, top_of(g)->returns_to);
    return true;
}

void graph_enter(call_graph *g, uint32_t from, uint32_t to, uint32_t routine)
{
    if (g->running != 0 && g->has_returned && top_of(g)->slot == BOTTOM)
        graph_end_all(g);
    if (g->frames.count == 0)
        push(g, GRAPH_OUTSIDE, BOTTOM, 0);
    else if (g->running != 0 && !jump(g, from, to, routine))
        return;
    while (g->levels.count <= routine && !g->is_out_of_memory)
        g->is_out_of_memory = !ARRAY_PUSH(&g->levels, 0);
    const uint32_t number = g->is_out_of_memory ? 0 : count_arc(g, top_of(g)->from, to);
    g->is_out_of_memory = number == 0;
    if (number == 0)
        return;
    graph_frame *frame = top_of(g);
    frame->routine = routine;
    frame->arc = number - 1;
    frame->outer_level = g->levels.items[routine];
    g->levels.items[routine] = g->level;
    g->running = routine + 1;
}

graph_arc *graph_copy_arcs(const call_graph *g)
{
    graph_arc *arcs = g->is_out_of_memory ? NULL : calloc(g->arcs.count + 1, sizeof *arcs);
    if (arcs == NULL || g->arcs.count == 0)
        return arcs;
    memcpy(arcs, g->arcs.items, g->arcs.count * sizeof *arcs);
    graph_cost now = g->clock;
    uint32_t level = g->level;
    for (size_t i = g->frames.count; i-- > 0;) {
        const graph_frame *frame = &g->frames.items[i];
        charge(frame, level, now, arcs);
        if (frame->from == GRAPH_OUTSIDE) {
            now = frame->start;
            level--;
        }
    }
    return arcs;
}

void graph_free(call_graph *g)
{
    free(g->frames.items);
    free(g->levels.items);
    free(g->arcs.items);
    free(g->arc_index.entries);
    *g = (call_graph){0};
}
