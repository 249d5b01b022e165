/* Writing what is known of the loaded programs as the 32-bit DWARF 3 that gdb reads. */
#ifndef EMU16_GDB_DWARF_H
#define EMU16_GDB_DWARF_H

#include "base/bytes.h"
#include "base/text.h"
#include "debug/debugger.h"
#include "debug/frames.h"

/* The standard's names and numbers. */
enum {
    DW_OP_addr = 0x03,
    DW_OP_deref = 0x06,
    DW_OP_const1u = 0x08,
    DW_OP_const4u = 0x0C,
    DW_OP_mul = 0x1E,
    DW_OP_plus = 0x22,
    DW_OP_fbreg = 0x91,
    DW_OP_bregx = 0x92,
    DW_CFA_nop = 0x00,
    DW_CFA_undefined = 0x07,
    DW_CFA_def_cfa = 0x0C,
    DW_CFA_def_cfa_expression = 0x0F,
    DW_CFA_val_expression = 0x16
};

static inline void put_number(text_buffer *to, uint32_t number, size_t size)
{
    uint8_t bytes[4];
    store32(bytes, number);
    text_append(to, bytes, size);
}

/* Leaves room for the length of what follows, which end_length fills in. */
static inline size_t begin_length(text_buffer *to)
{
    put_number(to, 0, 4);
    return to->size;
}

static inline void end_length(text_buffer *to, size_t start)
{
    if (!to->failed)
        store32(to->bytes + start - 4, (uint32_t)(to->size - start));
}

/* gdb_frames.c. The first two write an expression, after its length. */
void gdb_put_frame_base(text_buffer *to);
void gdb_put_register_address(text_buffer *to, unsigned index);
void gdb_put_unwinding(text_buffer *to);

/* gdb_dwarf.c */
void gdb_put_debug_info(const emu16_debugger *d, text_buffer *info, text_buffer *abbreviations,
                        text_buffer *lines);

#endif
