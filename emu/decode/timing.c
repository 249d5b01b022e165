#include "decode/timing.h"

#include "decode/opcodes.h"

#define ANY 0xFF
#define CYCLES_PER_BUS_BYTE 4U

enum {
    MODRM = 1,
    SIZED = 2, /* bit 0 of the opcode chooses between bytes and words */
    TRAP = 4
};

typedef struct cycles {
    uint8_t plain, memory; /* without and with a memory operand */
} cycles;

/* One row of Intel's tables. The first row that matches counts. */
typedef struct form {
    uint8_t opcode, mask, group; /* `group` is ModR/M's middle field */
    uint8_t traits;
    cycles on_8086, on_286;
    uint8_t operand_transfers; /* made only with a memory operand */
    uint8_t other_transfers;   /* the stack, strings, direct addresses */
    uint8_t protected_extra;   /* for loading a descriptor on the 286 */
    control_flow flow;
} form;

/*
 * Multiplication and division take the middle of their range, a shift by a count is taken to move
 * four bits, and the 286's "m" (the next instruction's length) is 2. The 186's additions get its
 * own figures in the 8086's column, and ARPL gets the 286's.
 */
static const form forms[] = {
    {0x88, 0xFE, ANY, MODRM | SIZED, {2, 9}, {2, 3}, 1, 0, 0, FLOW_NEXT},    /* mov r/m, r */
    {0x8A, 0xFE, ANY, MODRM | SIZED, {2, 8}, {2, 5}, 1, 0, 0, FLOW_NEXT},    /* mov r, r/m */
    {0x50, 0xF8, ANY, 0, {11, 0}, {3, 0}, 0, 1, 0, FLOW_NEXT},               /* push r */
    {0x58, 0xF8, ANY, 0, {8, 0}, {5, 0}, 0, 1, 0, FLOW_NEXT},                /* pop r */
    {0x70, 0xF0, ANY, 0, {16, 0}, {9, 0}, 0, 0, 0, FLOW_BRANCH},             /* jcc */
    {0xB0, 0xF0, ANY, 0, {4, 0}, {2, 0}, 0, 0, 0, FLOW_NEXT},                /* mov r, imm */
    {0x38, 0xFC, ANY, MODRM | SIZED, {3, 9}, {2, 6}, 1, 0, 0, FLOW_NEXT},    /* cmp */
    {0x00, 0xC6, ANY, MODRM | SIZED, {3, 16}, {2, 7}, 2, 0, 0, FLOW_NEXT},   /* add r/m, r */
    {0x02, 0xC6, ANY, MODRM | SIZED, {3, 9}, {2, 7}, 1, 0, 0, FLOW_NEXT},    /* add r, r/m */
    {0x04, 0xC6, ANY, 0, {4, 0}, {3, 0}, 0, 0, 0, FLOW_NEXT},                /* add acc, imm */
    {0x80, 0xFC, 7, MODRM | SIZED, {4, 10}, {3, 6}, 1, 0, 0, FLOW_NEXT},     /* cmp r/m, imm */
    {0x80, 0xFC, ANY, MODRM | SIZED, {4, 17}, {3, 7}, 2, 0, 0, FLOW_NEXT},   /* add r/m, imm */
    {0x40, 0xF0, ANY, 0, {2, 0}, {2, 0}, 0, 0, 0, FLOW_NEXT},                /* inc, dec r */
    {0x8C, 0xFF, ANY, MODRM, {2, 9}, {2, 3}, 1, 0, 0, FLOW_NEXT},            /* mov r/m, seg */
    {0x8D, 0xFF, ANY, MODRM, {2, 2}, {3, 3}, 0, 0, 0, FLOW_NEXT},            /* lea */
    {0x8E, 0xFF, ANY, MODRM, {2, 8}, {2, 5}, 1, 0, 15, FLOW_NEXT},           /* mov seg, r/m */
    {0xC4, 0xFE, ANY, MODRM, {16, 16}, {7, 7}, 2, 0, 14, FLOW_NEXT},         /* les, lds */
    {0xC6, 0xFE, ANY, MODRM | SIZED, {4, 10}, {2, 3}, 1, 0, 0, FLOW_NEXT},   /* mov r/m, imm */
    {0x84, 0xFE, ANY, MODRM | SIZED, {3, 9}, {2, 6}, 1, 0, 0, FLOW_NEXT},    /* test */
    {0x86, 0xFE, ANY, MODRM | SIZED, {4, 17}, {3, 5}, 2, 0, 0, FLOW_NEXT},   /* xchg */
    {0x8F, 0xFF, ANY, MODRM, {8, 17}, {5, 5}, 1, 1, 0, FLOW_NEXT},           /* pop r/m */
    {0x06, 0xE7, ANY, 0, {10, 0}, {3, 0}, 0, 1, 0, FLOW_NEXT},               /* push seg */
    {0x07, 0xFF, ANY, 0, {8, 0}, {5, 0}, 0, 1, 15, FLOW_NEXT},               /* pop es */
    {0x17, 0xF7, ANY, 0, {8, 0}, {5, 0}, 0, 1, 15, FLOW_NEXT},               /* pop ss, ds */
    {0x90, 0xF8, ANY, 0, {3, 0}, {3, 0}, 0, 0, 0, FLOW_NEXT},                /* xchg ax, r */
    {0x99, 0xFF, ANY, 0, {5, 0}, {2, 0}, 0, 0, 0, FLOW_NEXT},                /* cwd */
    {0x9C, 0xFF, ANY, 0, {10, 0}, {3, 0}, 0, 1, 0, FLOW_NEXT},               /* pushf */
    {0x9D, 0xFF, ANY, 0, {8, 0}, {5, 0}, 0, 1, 0, FLOW_NEXT},                /* popf */
    {0x9E, 0xFE, ANY, 0, {4, 0}, {2, 0}, 0, 0, 0, FLOW_NEXT},                /* sahf, lahf */
    {0xA0, 0xFE, ANY, SIZED, {10, 0}, {5, 0}, 0, 1, 0, FLOW_NEXT},           /* mov acc, [n] */
    {0xA2, 0xFE, ANY, SIZED, {10, 0}, {3, 0}, 0, 1, 0, FLOW_NEXT},           /* mov [n], acc */
    {0xA4, 0xFE, ANY, SIZED, {18, 0}, {5, 0}, 0, 2, 0, FLOW_NEXT},           /* movs */
    {0xA6, 0xFE, ANY, SIZED, {22, 0}, {8, 0}, 0, 2, 0, FLOW_NEXT},           /* cmps */
    {0xA8, 0xFE, ANY, 0, {4, 0}, {3, 0}, 0, 0, 0, FLOW_NEXT},                /* test acc, imm */
    {0xAA, 0xFE, ANY, SIZED, {11, 0}, {3, 0}, 0, 1, 0, FLOW_NEXT},           /* stos */
    {0xAC, 0xFE, ANY, SIZED, {12, 0}, {5, 0}, 0, 1, 0, FLOW_NEXT},           /* lods */
    {0xAE, 0xFE, ANY, SIZED, {15, 0}, {7, 0}, 0, 1, 0, FLOW_NEXT},           /* scas */
    {0xD0, 0xFE, ANY, MODRM | SIZED, {2, 15}, {2, 7}, 2, 0, 0, FLOW_NEXT},   /* shift by 1 */
    {0xD2, 0xFE, ANY, MODRM | SIZED, {24, 36}, {9, 12}, 2, 0, 0, FLOW_NEXT}, /* shift by cl */
    {0xC0, 0xFE, ANY, MODRM | SIZED, {9, 21}, {9, 12}, 2, 0, 0, FLOW_NEXT},  /* shift by n */
    {0xE8, 0xFF, ANY, 0, {19, 0}, {9, 0}, 0, 1, 0, FLOW_NEAR_CALL},
    {0x9A, 0xFF, ANY, 0, {28, 0}, {15, 0}, 0, 2, 13, FLOW_FAR_CALL},
    {0xC2, 0xFF, ANY, 0, {20, 0}, {13, 0}, 0, 1, 0, FLOW_NEAR_RETURN},
    {0xC3, 0xFF, ANY, 0, {16, 0}, {13, 0}, 0, 1, 0, FLOW_NEAR_RETURN},
    {0xCA, 0xFE, ANY, 0, {26, 0}, {17, 0}, 0, 2, 10, FLOW_FAR_RETURN},
    {0xE9, 0xFD, ANY, 0, {15, 0}, {9, 0}, 0, 0, 0, FLOW_JUMP},
    {0xEA, 0xFF, ANY, 0, {15, 0}, {13, 0}, 0, 0, 12, FLOW_JUMP},
    {0xE0, 0xFC, ANY, 0, {17, 0}, {10, 0}, 0, 0, 0, FLOW_BRANCH}, /* loop, jcxz */
    {0xCC, 0xFE, ANY, 0, {51, 0}, {25, 0}, 0, 5, 17, FLOW_INTERRUPT},
    {0xCF, 0xFF, ANY, 0, {32, 0}, {19, 0}, 0, 3, 14, FLOW_INTERRUPT_RETURN},
    {0xFF, 0xFF, 2, MODRM, {16, 21}, {9, 13}, 1, 1, 0, FLOW_NEAR_CALL},
    {0xFF, 0xFF, 3, MODRM, {37, 37}, {18, 18}, 2, 2, 13, FLOW_FAR_CALL},
    {0xFF, 0xFF, 4, MODRM, {11, 18}, {9, 13}, 1, 0, 0, FLOW_INDIRECT_JUMP},
    {0xFF, 0xFF, 5, MODRM, {24, 24}, {17, 17}, 2, 0, 11, FLOW_INDIRECT_JUMP},
    {0xFF, 0xFF, 6, MODRM, {11, 16}, {3, 5}, 1, 1, 0, FLOW_NEXT},           /* push r/m */
    {0xFE, 0xFE, ANY, MODRM | SIZED, {3, 15}, {2, 7}, 2, 0, 0, FLOW_NEXT},  /* inc, dec r/m */
    {0xF6, 0xFE, 0, MODRM | SIZED, {5, 11}, {3, 6}, 1, 0, 0, FLOW_NEXT},    /* test r/m, imm */
    {0xF6, 0xFF, 4, MODRM | SIZED, {74, 80}, {13, 16}, 1, 0, 0, FLOW_NEXT}, /* mul */
    {0xF7, 0xFF, 4, MODRM, {126, 132}, {21, 24}, 1, 0, 0, FLOW_NEXT},
    {0xF6, 0xFF, 5, MODRM | SIZED, {89, 95}, {13, 16}, 1, 0, 0, FLOW_NEXT}, /* imul */
    {0xF7, 0xFF, 5, MODRM, {141, 147}, {21, 24}, 1, 0, 0, FLOW_NEXT},
    {0xF6, 0xFF, 6, MODRM | SIZED, {85, 91}, {14, 17}, 1, 0, 0, FLOW_NEXT}, /* div */
    {0xF7, 0xFF, 6, MODRM, {153, 159}, {22, 25}, 1, 0, 0, FLOW_NEXT},
    {0xF6, 0xFF, 7, MODRM | SIZED, {107, 113}, {17, 20}, 1, 0, 0, FLOW_NEXT}, /* idiv */
    {0xF7, 0xFF, 7, MODRM, {175, 181}, {25, 28}, 1, 0, 0, FLOW_NEXT},
    {0xF6, 0xFE, ANY, MODRM | SIZED, {3, 16}, {2, 7}, 2, 0, 0, FLOW_NEXT}, /* not, neg */
    {0x27, 0xE7, ANY, 0, {4, 0}, {3, 0}, 0, 0, 0, FLOW_NEXT},              /* daa to aas */
    {0xD4, 0xFF, ANY, 0, {83, 0}, {16, 0}, 0, 0, 0, FLOW_NEXT},            /* aam */
    {0xD5, 0xFF, ANY, 0, {60, 0}, {14, 0}, 0, 0, 0, FLOW_NEXT},            /* aad */
    {0xD7, 0xFF, ANY, SIZED, {11, 0}, {5, 0}, 0, 1, 0, FLOW_NEXT},         /* xlat */
    {0xD8, 0xF8, ANY, MODRM, {2, 8}, {9, 15}, 1, 0, 0, FLOW_NEXT},         /* x87 */
    {0x60, 0xFF, ANY, 0, {36, 0}, {17, 0}, 0, 8, 0, FLOW_NEXT},            /* pusha */
    {0x61, 0xFF, ANY, 0, {51, 0}, {19, 0}, 0, 8, 0, FLOW_NEXT},            /* popa */
    {0x68, 0xFD, ANY, 0, {10, 0}, {3, 0}, 0, 1, 0, FLOW_NEXT},             /* push imm */
    {0x69, 0xFD, ANY, MODRM, {24, 31}, {21, 24}, 1, 0, 0, FLOW_NEXT},      /* imul by imm */
    {0xC8, 0xFF, ANY, 0, {15, 0}, {11, 0}, 0, 1, 0, FLOW_NEXT},            /* enter */
    {0xC9, 0xFF, ANY, 0, {8, 0}, {5, 0}, 0, 1, 0, FLOW_NEXT},              /* leave */
    {0x62, 0xFF, ANY, MODRM, {34, 34}, {13, 13}, 2, 0, 0, FLOW_NEXT},      /* bound */
    {0x63, 0xFF, ANY, MODRM, {10, 11}, {10, 11}, 2, 0, 0, FLOW_NEXT},      /* arpl */
    {0xE4, 0xF4, ANY, TRAP, {10, 0}, {5, 0}, 0, 0, 0, FLOW_NEXT},          /* in, out */
    {0x6C, 0xFC, ANY, TRAP, {14, 0}, {5, 0}, 0, 0, 0, FLOW_NEXT},          /* ins, outs */
    {0xF4, 0xFF, ANY, TRAP, {2, 0}, {2, 0}, 0, 0, 0, FLOW_NEXT},           /* hlt */
    {0x00, 0x00, ANY, 0, {2, 0}, {2, 0}, 0, 0, 0, FLOW_NEXT},              /* all else */
};

static const form *form_of(uint8_t opcode, uint8_t next)
{
    if (opcode == OPCODE_ESCAPE && (next & 0xF0) == 0x80)
        opcode = OPCODE_JCC;
    const form *f = forms;
    while ((opcode & f->mask) != f->opcode || (f->group != ANY && f->group != (next >> 3 & 7)))
        f++;
    return f;
}

/* What the 8086 takes to work out an effective address. */
static unsigned address_cycles(uint8_t modrm)
{
    static const uint8_t by_registers[] = {7, 8, 8, 7, 5, 5, 5, 5};
    if ((modrm & 0xC7) == 0x06)
        return 6;
    return by_registers[modrm & 7] + (modrm >= 0x40 ? 4U : 0U);
}

/* The 8088 can be no faster than its bus, whatever the table says. */
static timing_cost cost_of(unsigned bus_bytes, unsigned cycles_8088, unsigned cycles_286)
{
    if (cycles_8088 < bus_bytes * CYCLES_PER_BUS_BYTE)
        cycles_8088 = bus_bytes * CYCLES_PER_BUS_BYTE;
    return (timing_cost){(uint16_t)bus_bytes, (uint16_t)cycles_8088, (uint16_t)cycles_286};
}

timing_cost timing_of_repeat(uint8_t opcode)
{
    static const struct {
        uint8_t on_8086, on_286, transfers;
    } repeats[] = {[OPCODE_MOVS >> 1 & 7] = {17, 4, 2},
                   [OPCODE_CMPS >> 1 & 7] = {22, 9, 2},
                   [OPCODE_STOS >> 1 & 7] = {10, 3, 1},
                   [OPCODE_LODS >> 1 & 7] = {13, 4, 1},
                   [OPCODE_SCAS >> 1 & 7] = {15, 8, 1}};
    const unsigned row = opcode >> 1 & 7;
    const unsigned second_bytes = opcode & 1 ? repeats[row].transfers : 0;
    return cost_of(repeats[row].transfers + second_bytes,
                   repeats[row].on_8086 + CYCLES_PER_BUS_BYTE * second_bytes, repeats[row].on_286);
}

static bool is_string(uint8_t opcode)
{
    return (opcode >= OPCODE_MOVS && opcode <= OPCODE_CMPS + 1) ||
           (opcode >= OPCODE_STOS && opcode <= OPCODE_SCAS + 1);
}

/* What the table leaves out: the rest of an 80-bit real, and the operand of a 386 instruction. */
static unsigned further_accesses(const uint8_t *code, unsigned size)
{
    if (code[0] == OPCODE_ESCAPE)
        return size > 2 && (code[1] & 0xF0) != 0x80 && code[2] < 0xC0;
    return code[0] == OPCODE_X87_EXTENDED && size > 1 && code[1] < 0xC0 && (code[1] & 0x28) == 0x28;
}

bool timing_is_prefix(uint8_t byte)
{
    return (byte & 0xE7) == 0x26 || (byte & 0xFC) == 0x64 ||
           ((byte & 0xFC) == 0xF0 && byte != 0xF1);
}

timing timing_of(const uint8_t *bytes, unsigned size, bool is_protected)
{
    unsigned at = 0;
    bool has_rep = false;
    for (; at + 1 < size && timing_is_prefix(bytes[at]); at++)
        has_rep |= bytes[at] >= 0xF2;
    const uint8_t opcode = bytes[at];
    const uint8_t modrm = at + 1 < size ? bytes[at + 1] : 0xC0;

    const form *f = form_of(opcode, modrm);
    const bool in_memory = (f->traits & MODRM) && modrm < 0xC0;
    const bool is_byte = (f->traits & SIZED) && (!(opcode & 1) || opcode == OPCODE_XLAT);
    const unsigned transfers = f->other_transfers + (in_memory ? f->operand_transfers : 0U);
    const unsigned data_bytes = is_byte ? transfers : 2 * transfers;
    const unsigned narrow_bus = is_byte ? 0 : CYCLES_PER_BUS_BYTE * transfers;

    timing t = {.flow = f->flow, .opcode = opcode, .is_trap = f->traits & TRAP};
    t.accesses = (uint8_t)(transfers + further_accesses(bytes + at, size - at));
    /* The other transfers of row A0h and of XLAT go through DS or ES. */
    t.uses_stack = f->other_transfers != 0 && (opcode & 0xF0) != 0xA0 && opcode != OPCODE_XLAT;
    t.repeats = has_rep && is_string(opcode);
    if (t.repeats) {
        t.once = cost_of(size, 7 + 2 * at, 5);
        return t;
    }
    const unsigned on_8086 =
        in_memory ? f->on_8086.memory + address_cycles(modrm) : f->on_8086.plain;
    const unsigned on_286 = in_memory ? f->on_286.memory : f->on_286.plain;
    t.once = cost_of(size + data_bytes, on_8086 + narrow_bus + 2 * at,
                     on_286 + (is_protected ? f->protected_extra : 0U));
    return t;
}
