/* What one instruction costs and how it passes control on. docs/cycles.md gives the method. */
#ifndef EMU16_TIMING_H
#define EMU16_TIMING_H

#include <stdbool.h>
#include <stdint.h>

/* What a conditional branch saves when it is not taken. */
#define TIMING_UNTAKEN_8088 8U
#define TIMING_UNTAKEN_286 6U

/* How an instruction passes control on. */
typedef enum control_flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_NEAR_CALL,
    FLOW_FAR_CALL,
    FLOW_NEAR_RETURN,
    FLOW_FAR_RETURN,
    FLOW_INTERRUPT,
    FLOW_INTERRUPT_RETURN,
    FLOW_INVALID
} control_flow;

typedef struct timing_cost {
    uint16_t bus_bytes, cycles_8088, cycles_286;
} timing_cost;

typedef struct timing {
    timing_cost once;
    control_flow flow;
    uint8_t opcode;   /* the first byte after the prefixes */
    uint8_t accesses; /* to memory; a guess for the x87 and the 386 */
    bool uses_stack;
    bool repeats; /* a string instruction with a REP */
    bool is_trap; /* HLT, IN or OUT */
} timing;

/* `size` is the length of the whole instruction. For a REP, `once` is only its set-up. */
timing timing_of(const uint8_t *bytes, unsigned size, bool is_protected);

/* What each repeat adds, for a string instruction. Only the opcode's low four bits count. */
timing_cost timing_of_repeat(uint8_t opcode);

/* A segment, a size, LOCK or REP. */
bool timing_is_prefix(uint8_t byte);

#endif
