/* Who calls whom, and what each call costs with all that it calls in turn. */
#ifndef EMU16_CALL_GRAPH_H
#define EMU16_CALL_GRAPH_H

#include "base/array.h"
#include "base/number_map.h"
#include "emu16/base.h"

/* As a caller: the host, the loader or a hardware interrupt. */
#define GRAPH_OUTSIDE UINT32_MAX
#define GRAPH_NO_ROUTINE UINT32_MAX

typedef struct graph_cost {
    uint64_t cycles, instructions;
} graph_cost;

/*
 * The calls, or jumps between routines, from one instruction to another. A call to a routine that
 * is already running costs nothing here, so the arcs into a routine add up to its inclusive cost.
 */
typedef struct graph_arc {
    uint32_t from, to; /* the numbers of the two instructions */
    uint64_t count;
    graph_cost cost;
} graph_arc;

typedef struct graph_frame {
    emu16_far slot; /* of its return address; a routine that is jumped to shares it */
    emu16_address returns_to;
    uint32_t from, routine, arc;
    uint32_t outer_level; /* the routine's entry in `levels` before this frame */
    graph_cost start;
} graph_frame;

/* Start from {0}. */
typedef struct call_graph {
    graph_cost clock; /* the owner adds to it. It goes back when a call from outside ends. */
    uint32_t running; /* the top frame's routine plus one; 0 if there is none yet */
    uint32_t level;   /* how many of the frames were called from outside */
    ARRAY(graph_frame) frames;
    ARRAY(uint32_t) levels; /* for each routine, the level of its latest frame; or 0 */
    ARRAY(graph_arc) arcs;
    number_map arc_index;
    bool has_returned; /* the owner sets it if the last instruction was a return */
    bool is_out_of_memory;
} call_graph;

/* A call has stored its return address at `slot`. The next graph_enter says where it has led. */
void graph_call(call_graph *g, uint32_t from, emu16_far slot, emu16_address returns_to);

/* Ends the calls that SS:SP has left, or else the one that returns to `address`. False if none. */
bool graph_return(call_graph *g, emu16_far stack, emu16_address address);

/* Instruction `to` is about to run after `from`, and its routine is not `running`. */
void graph_enter(call_graph *g, uint32_t from, uint32_t to, uint32_t routine);

void graph_end_all(call_graph *g);

/* A copy of the arcs, with the costs so far of the calls under way. NULL without memory. */
graph_arc *graph_copy_arcs(const call_graph *g);

/* Leaves it as {0}. */
void graph_free(call_graph *g);

#endif
