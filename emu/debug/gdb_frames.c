/*
 * gdb cannot unwind 16-bit frames, so it is given ours. They appear as a table in memory that the
 * guest does not have, and the rules for unwinding say only to look them up there. FS, which is 0
 * in the innermost frame and one more in each caller, is the index.
 */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "debug/gdb.h"
#include "debug/gdb_dwarf.h"

/* The address that gdb is given for a value that is lost. Reading anywhere within 32 KiB of it
 * fails. */
#define NO_ADDRESS (GDB_OWN_MEMORY + 0x80000U)
/* What the outermost frame returns to. */
#define NO_CALLER (GDB_OWN_MEMORY + 0x90000U)

/* An entry of the table. */
enum {
    AT_IDENTITY = 0, /* DWARF's canonical frame address */
    AT_RETURN = 4,
    AT_BASE = 8,
    AT_REGISTER_ADDRESSES = 12,
    AT_REGISTERS = AT_REGISTER_ADDRESSES + 4 * FRAME_REGISTERS,
    ENTRY_SIZE = 64
};

/* DWARF's numbers for the 386's registers. */
enum {
    COLUMN_SP = 4,
    COLUMN_IP = 8,
    COLUMN_FS = 44
};

static uint32_t linear(emu16 *m, emu16_far pointer, uint32_t otherwise)
{
    emu16_address address;
    return pointer != 0 && emu16_resolve(m, pointer, &address) ? address : otherwise;
}

static void append_entry(gdb_session *s, const call_frame *frame, const call_frame *caller)
{
    emu16 *m = s->debugger->machine;
    const uint32_t address = GDB_OWN_MEMORY + (uint32_t)s->frame_table.size;
    const bool has_variables =
        !frame->is_leaving && frames_skip_prologue(m, frame->code) == frame->code;
    uint8_t entry[ENTRY_SIZE] = {0};
    store32(entry + AT_IDENTITY,
            linear(m, frame->entry != 0 ? frame->entry : frame->slot, GDB_OWN_MEMORY) + 2);
    store32(entry + AT_RETURN, NO_CALLER);
    if (caller != NULL)
        store32(entry + AT_RETURN,
                linear(m, caller->code, 0) + cpu_decode(machine_cpu(m), caller->code).size);
    store32(entry + AT_BASE, has_variables ? linear(m, frame->base, NO_ADDRESS) : NO_ADDRESS);
    for (size_t i = 0; i < FRAME_REGISTERS; i++) {
        const bool is_known = has_variables && (frame->known >> i & 1);
        store32(entry + AT_REGISTER_ADDRESSES + 4 * i,
                is_known ? address + AT_REGISTERS + 2 * (uint32_t)i : NO_ADDRESS);
        store16(entry + AT_REGISTERS + 2 * i, frame->registers[i]);
    }
    text_append(&s->frame_table, entry, sizeof entry);
}

const char *gdb_read_frames(gdb_session *s, uint32_t address, uint32_t size)
{
    call_frame *frames = s->frame_table.size == 0 ? malloc(MAX_FRAMES * sizeof *frames) : NULL;
    const size_t count =
        frames != NULL ? frames_unwind(s->debugger->machine, frames, MAX_FRAMES) : 0;
    for (size_t i = 0; i < count; i++)
        append_entry(s, &frames[i], i + 1 < count ? &frames[i + 1] : NULL);
    free(frames);
    const uint32_t offset = address - GDB_OWN_MEMORY;
    size = smaller(size, excess((uint32_t)s->frame_table.size, offset));
    if (size == 0)
        return GDB_BAD_ADDRESS;
    gdb_reply_hex(s, s->frame_table.bytes + offset, size);
    return "";
}

/* A DWARF expression, after its length, for one field of the frame's entry. */
static void put_lookup(text_buffer *to, uint32_t field)
{
    const uint8_t start[] = {13,         DW_OP_bregx, COLUMN_FS,    0, DW_OP_const1u,
                             ENTRY_SIZE, DW_OP_mul,   DW_OP_const4u};
    const uint8_t end[] = {DW_OP_plus, DW_OP_deref};
    text_append(to, start, sizeof start);
    put_number(to, GDB_OWN_MEMORY + field, 4);
    text_append(to, end, sizeof end);
}

void gdb_put_frame_base(text_buffer *to)
{
    put_lookup(to, AT_BASE);
}

void gdb_put_register_address(text_buffer *to, unsigned index)
{
    put_lookup(to, AT_REGISTER_ADDRESSES + 4 * index);
}

static void end_record(text_buffer *to, size_t start)
{
    while (to->size % 4 != 0 && !to->failed)
        put_number(to, DW_CFA_nop, 1);
    end_length(to, start);
}

static size_t begin_range(text_buffer *to, uint32_t address, uint32_t size)
{
    const size_t start = begin_length(to);
    put_number(to, 0, 4); /* where the common part is */
    put_number(to, address, 4);
    put_number(to, size, 4);
    return start;
}

void gdb_put_unwinding(text_buffer *to)
{
    /* The common part's mark, version 1, no augmentation, alignments of 1, the return column. */
    static const uint8_t common[] = {0xFF, 0xFF, 0xFF, 0xFF, 1, 0, 1, 1, COLUMN_IP};
    static const uint8_t next_index[] = {DW_CFA_val_expression, COLUMN_FS, 3,
                                         DW_OP_bregx,           COLUMN_FS, 1};
    static const uint8_t outermost[] = {DW_CFA_def_cfa, COLUMN_SP, 2, DW_CFA_undefined, COLUMN_IP};
    size_t start = begin_length(to);
    text_append(to, common, sizeof common);
    end_record(to, start);

    start = begin_range(to, 1, CPU_GUEST_MEMORY_SIZE);
    put_number(to, DW_CFA_def_cfa_expression, 1);
    put_lookup(to, AT_IDENTITY);
    put_number(to, DW_CFA_val_expression, 1);
    put_number(to, COLUMN_IP, 1);
    put_lookup(to, AT_RETURN);
    text_append(to, next_index, sizeof next_index);
    for (unsigned column = 0; column < COLUMN_IP; column++) {
        if (column != COLUMN_SP)
            text_append(to, (const uint8_t[]){DW_CFA_undefined, (uint8_t)column}, 2);
    }
    end_record(to, start);

    start = begin_range(to, NO_CALLER - 1, 2);
    text_append(to, outermost, sizeof outermost);
    end_record(to, start);
}
