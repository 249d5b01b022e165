/* DWARF 2's line programs, with Open Watcom's opcode that sets the segment. */
#include "symbols/dwarf.h"

#include <stdio.h>
#include <string.h>

#define MAX_FOLDERS 256

enum {
    EXTENDED,
    COPY,
    ADVANCE_PC,
    ADVANCE_LINE,
    SET_FILE,
    CONST_ADD_PC = 8,
    FIXED_ADVANCE_PC
};

enum {
    END_SEQUENCE = 1,
    SET_ADDRESS,
    DEFINE_FILE,
    SET_SEGMENT_OLD, /* later versions of DWARF gave this number another meaning */
    SET_SEGMENT = 0x80
};

typedef struct line_state {
    uint32_t segment, offset, file, line;
} line_state;

typedef struct line_program {
    cursor rest;
    uint32_t step, line_range, first_special;
    int32_t line_base;
    cursor argument_counts;
    const char *folders[MAX_FOLDERS];
    uint32_t first_file;
    line_state now;
} line_program;

static uint32_t take_leb128(cursor *c, bool is_signed)
{
    uint32_t value = 0;
    uint32_t byte;
    unsigned shift = 0;
    do {
        byte = take(c, 1);
        value |= shift < 32 ? (byte & 0x7F) << shift : 0;
        shift += shift < 32 ? 7 : 0;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 32 ? value | UINT32_MAX << shift : value;
}

uint32_t dwarf_take_unsigned(cursor *c)
{
    return take_leb128(c, false);
}

int32_t dwarf_take_signed(cursor *c)
{
    return (int32_t)take_leb128(c, true);
}

/* False at the empty name that ends the list. */
static bool take_file(const line_program *p, cursor *c)
{
    const char *name = take_ended_name(c);
    if (name == NULL)
        return false;
    const uint32_t index = dwarf_take_unsigned(c);
    dwarf_take_unsigned(c); /* its time */
    dwarf_take_unsigned(c); /* its size */
    const char *folder = index < MAX_FOLDERS && name[0] != '/' ? p->folders[index] : NULL;
    if (folder != NULL) {
        char path[2 * UINT8_MAX];
        const bool has_slash = strchr("/\\", folder[strlen(folder) - 1]) != NULL;
        (void)snprintf(path, sizeof path, "%s%s%s", folder, has_slash ? "" : "/", name);
        name = keep_name(c->in, path);
    }
    add_file(c->in, name);
    return true;
}

static void add_row(const line_program *p)
{
    if (p->now.file != 0)
        add_line(p->rest.in, p->first_file + p->now.file - 1, p->now.line,
                 emu16_make_far((uint16_t)p->now.segment, (uint16_t)p->now.offset));
}

static void run_extended(line_program *p)
{
    cursor operands = take_part(&p->rest, dwarf_take_unsigned(&p->rest));
    const uint32_t opcode = take(&operands, 1);
    if (opcode == END_SEQUENCE)
        p->now = (line_state){.file = 1, .line = 1};
    else if (opcode == SET_ADDRESS)
        p->now.offset = take(&operands, operands.size);
    else if (opcode == SET_SEGMENT || opcode == SET_SEGMENT_OLD)
        p->now.segment = take(&operands, operands.size);
    else if (opcode == DEFINE_FILE)
        take_file(p, &operands);
}

static void run_opcode(line_program *p, uint32_t opcode)
{
    if (opcode >= p->first_special) {
        p->now.offset += (opcode - p->first_special) / p->line_range * p->step;
        p->now.line += (uint32_t)p->line_base + (opcode - p->first_special) % p->line_range;
        add_row(p);
        return;
    }
    switch (opcode) {
    case EXTENDED:
        run_extended(p);
        break;
    case COPY:
        add_row(p);
        break;
    case ADVANCE_PC:
        p->now.offset += dwarf_take_unsigned(&p->rest) * p->step;
        break;
    case ADVANCE_LINE:
        p->now.line += (uint32_t)dwarf_take_signed(&p->rest);
        break;
    case SET_FILE:
        p->now.file = dwarf_take_unsigned(&p->rest);
        break;
    case CONST_ADD_PC:
        p->now.offset += (UINT8_MAX - p->first_special) / p->line_range * p->step;
        break;
    case FIXED_ADVANCE_PC:
        p->now.offset += take(&p->rest, 2);
        break;
    default:
        for (uint32_t n = peek(p->argument_counts, opcode - 1, 1); n > 0; n--)
            dwarf_take_unsigned(&p->rest);
    }
}

void dwarf_read_lines(cursor program)
{
    line_program p = {.rest = take_part(&program, take(&program, 4)),
                      .first_file = (uint32_t)program.in->table->files.count,
                      .now = {.file = 1, .line = 1}};
    take(&p.rest, 2); /* the version */
    cursor header = take_part(&p.rest, take(&p.rest, 4));
    p.step = take(&header, 1);
    take(&header, 1); /* whether rows are statements */
    p.line_base = take_signed(&header, 1);
    p.line_range = take(&header, 1);
    p.first_special = take(&header, 1);
    if (p.line_range == 0 || p.first_special == 0)
        reading_fail(program.in, "a table of lines has a wrong header");
    p.argument_counts = take_part(&header, p.first_special - 1);
    const char *folder;
    for (size_t i = 1; (folder = take_ended_name(&header)) != NULL; i++) {
        if (i < MAX_FOLDERS)
            p.folders[i] = folder;
    }
    while (has_more(&header) && take_file(&p, &header))
        continue;
    while (has_more(&p.rest))
        run_opcode(&p, take(&p.rest, 1));
}
