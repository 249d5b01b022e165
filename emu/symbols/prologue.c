#include "symbols/prologue.h"

#include "base/bytes.h"
#include "decode/length.h"
#include "decode/opcodes.h"

#define MAX_REGISTER_ARGUMENTS 8U
#define MAX_PROLOGUE_SIZE 64U
#define MAX_SEARCHED_LOCALS 256U

enum {
    /* The ModR/M byte, without its register. */
    MODE_MASK = 0xC7,
    MODE_BP_AND_BYTE = 0x46,
    MODE_BP_AND_WORD = 0x86
};

/* That of ENTER, or of PUSH BP and MOV BP,SP; or 0. */
static uint32_t usual_size(symbol_code code)
{
    if (code.size < 4)
        return 0;
    return code.bytes[0] == OPCODE_ENTER ? 4 : code.bytes[0] == OPCODE_PUSH_BP ? 3 : 0;
}

/* The size of an instruction that stores a register at `*offset` from BP; otherwise 0. */
static uint32_t size_of_store(symbol_code code, int32_t *offset)
{
    if (code.size < 4 ||
        (code.bytes[0] != OPCODE_STORE_BYTE && code.bytes[0] != OPCODE_STORE_WORD &&
         code.bytes[0] != OPCODE_STORE_SEGMENT))
        return 0;
    const uint8_t mode = code.bytes[1] & MODE_MASK;
    *offset = mode == MODE_BP_AND_BYTE ? (int8_t)code.bytes[2] : (int16_t)load16(code.bytes + 2);
    return mode == MODE_BP_AND_BYTE ? 3 : mode == MODE_BP_AND_WORD ? 4 : 0;
}

/* True if an argument is kept at `*offset` from BP; or if that is NULL, anywhere below BP. */
static bool keeps_argument(const symbol_table *table, const symbol_entry *function,
                           const int32_t *offset)
{
    size_t count;
    const symbol_local *locals = symbols_locals_of(table, function->position, &count);
    for (size_t i = 0; i < count && i < MAX_SEARCHED_LOCALS; i++) {
        const symbol_local *local = &locals[i];
        if (local->is_argument && local->place == PLACE_FRAME &&
            (offset != NULL ? (uint16_t)(*offset - local->offset) < local->type->size
                            : local->offset < 0))
            return true;
    }
    return false;
}

/* Open Watcom goes on to store the arguments that came in registers. */
static uint32_t after_stores(const symbol_table *table, const symbol_entry *function)
{
    uint32_t body = function->body_offset;
    for (unsigned count = 0; count < MAX_REGISTER_ARGUMENTS; count++) {
        int32_t offset = 0;
        const uint32_t size =
            size_of_store(symbols_code_at(table, function->position + body), &offset);
        if (size == 0 || !keeps_argument(table, function, &offset))
            break;
        body += size;
    }
    return body;
}

/* Turbo Pascal spends the rest of the first line copying strings and records into the frame. */
static uint32_t after_copies(const symbol_table *table, const symbol_entry *function)
{
    const symbol_line *first = symbols_line_at(table, function->position);
    if (!keeps_argument(table, function, NULL) || first == NULL ||
        first + 1 == table->lines.items + table->lines.count)
        return function->body_offset;
    const uint32_t second = first[1].position - function->position;
    return second < function->size ? larger(function->body_offset, second) : function->body_offset;
}

void prologue_measure(const symbol_table *table, symbol_entry *function)
{
    if (function->body_offset == 0 || function->body_offset >= function->size)
        function->body_offset = usual_size(symbols_code_at(table, function->position));
    if (function->size == 0)
        return;
    const uint32_t body = after_stores(table, function);
    function->body_offset = body != function->body_offset ? body : after_copies(table, function);
}

prologue_saves prologue_find_saves(const symbol_table *table, uint32_t position, uint32_t size)
{
    const symbol_code code = symbols_code_at(table, position);
    const uint32_t end = smaller(smaller(size, code.size), MAX_PROLOGUE_SIZE);
    prologue_saves saves = SAVES_NOTHING;
    for (uint32_t at = 0, length = 1; at < end && length != 0; at += length) {
        const uint8_t opcode = code.bytes[at];
        if (opcode >= OPCODE_PUSH_CX && opcode <= OPCODE_PUSH_BX)
            return SAVES_SCRATCH_REGISTER;
        if (opcode == OPCODE_PUSH_SI || opcode == OPCODE_PUSH_DI)
            saves = SAVES_SI_OR_DI;
        length = length_of_common(code.bytes + at, code.size - at);
    }
    return saves;
}
