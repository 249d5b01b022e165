/*
 * Open Watcom's C library gives a plain `main` a window for its standard streams. When it cannot
 * have that window, its streams use DOS's handles, which are the host's. But <conio.h> then does
 * nothing, so its functions are replaced by calls to DOS.
 */
#include "decode/opcodes.h"
#include "os/win16/user/user.h"

/* mov ah, function; int 21h; and ax, mask */
#define ASK_DOS(function, mask)                                                                    \
    {                                                                                              \
        0xB4, (function), 0xCD, 0x21, 0x25, (mask), 0                                              \
    }

/*
 * The library reaches its console through 17 pointers that lie side by side, and one function does
 * nothing but fill them in. Those for <conio.h> come third to sixth, in the order below.
 */
#define CONSOLE_POINTERS 17U
#define FIRST_REPLACED 2U

/*
 * While the eleventh by address is set, `cgets` takes all that one read gives, which from a pipe is
 * more than a line. Without it, it asks DOS for a line.
 */
#define INPUT_POINTER 10U

typedef struct console_table {
    emu16_far input_value; /* where the function has the constant for that pointer */
    uint16_t pointers[CONSOLE_POINTERS];
} console_table;

/* Each is followed by a return. The last gets the window in DX:AX, and the character in BX. */
static const struct {
    const char *name;
    uint8_t size, code[8];
} replacements[] = {{"_DoKbhit_", 7, ASK_DOS(0x0B, 0x01)},
                    {"_DoGetch_", 7, ASK_DOS(0x08, 0xFF)},
                    {"_DoGetche_", 7, ASK_DOS(0x01, 0xFF)},
                    /* push dx; mov dx, bx; mov ah, 2; int 21h; pop dx */
                    {"_DoPutch_", 8, {0x52, 0x89, 0xDA, 0xB4, 0x02, 0xCD, 0x21, 0x5A}}};

bool console_has_class(user *u, const window_class *class)
{
    static const char prefix[] = "WATSUBCLASS";
    return strncmp(name_text(u, class->atom), prefix, sizeof prefix - 1) == 0;
}

/* True if the code at `at` is that function. It gives the pointers, which are near. */
static bool read_pointers(emu16 *m, emu16_far at, console_table *table)
{
    uint32_t lowest = UINT16_MAX;
    uint32_t highest = 0;
    uint16_t places[CONSOLE_POINTERS];
    emu16_far ends[CONSOLE_POINTERS];
    for (unsigned i = 0; i < CONSOLE_POINTERS; i++) {
        const instruction store = machine_decode(m, at);
        const operand *to = &store.operands[0];
        if (store.operation != OPERATION_MOV || to->kind != OPERAND_MEMORY ||
            to->base != REGISTER_NONE || store.operands[1].kind != OPERAND_CONSTANT)
            return false;
        table->pointers[i] = (uint16_t)store.operands[1].value;
        lowest = smaller(lowest, (uint16_t)to->value);
        highest = larger(highest, (uint16_t)to->value);
        places[i] = (uint16_t)to->value;
        ends[i] = at = instruction_end(&store);
    }
    table->input_value = 0;
    for (unsigned i = 0; i < CONSOLE_POINTERS; i++) {
        if (places[i] == lowest + 2 * INPUT_POINTER)
            table->input_value = ends[i] - 2;
    }
    return highest - lowest == 2 * (CONSOLE_POINTERS - 1) &&
           flow_is_return(machine_decode(m, at).timing.flow);
}

/* It lies in the segment that asks for the window. */
static bool find_pointers(user *u, uint16_t segment, console_table *table)
{
    const uint32_t size = smaller(entry_of(u->k, segment)->size, SEGMENT_SIZE);
    const uint8_t *code = machine_view(u->k->m, emu16_make_far(segment, 0), size);
    for (uint32_t at = 0; code != NULL && at < size; at++) {
        if (code[at] == OPCODE_STORE_WORD_CONSTANT &&
            read_pointers(u->k->m, emu16_make_far(segment, (uint16_t)at), table))
            return true;
    }
    return false;
}

static void replace(user *u, size_t index, emu16_far function, bool is_far)
{
    const uint32_t size = replacements[index].size;
    emu16_address address;
    if (cpu_translate(u->k->cpu, function, size + 1, false, &address) != EMU16_FAULT_NONE)
        return;
    uint8_t *code = cpu_poke(u->k->cpu, address, size + 1);
    memcpy(code, replacements[index].code, size);
    code[size] = is_far ? OPCODE_RETF : OPCODE_RET;
}

void console_redirect(user *u)
{
    const uint16_t segment = emu16_segment_of(u->call->caller);
    console_table table;
    const bool has_table = find_pointers(u, segment, &table);
    const bool has_pointers = has_table && !machine_has_symbol(u->k->m, replacements[1].name, NULL);
    emu16_address address;
    /* The function has yet to run. */
    if (has_table &&
        cpu_translate(u->k->cpu, table.input_value, 2, false, &address) == EMU16_FAULT_NONE)
        memset(cpu_poke(u->k->cpu, address, 2), 0, 2);
    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        emu16_function function;
        if (has_pointers)
            replace(u, i, emu16_make_far(segment, table.pointers[FIRST_REPLACED + i]), false);
        else if (machine_has_symbol(u->k->m, replacements[i].name, NULL) &&
                 emu16_find_function(u->k->m, replacements[i].name, &function) == EMU16_OK)
            replace(u, i, function.address, function.is_far);
    }
}
