/*
 * Open Watcom's C library gives a plain `main` a window for its standard streams. When it cannot
 * have that window, its streams use DOS's handles, which are the host's. But <conio.h> then does
 * nothing, so its functions are replaced by calls to DOS, if the symbols say where they are.
 */
#include "os/win16/user/user.h"

#define OPCODE_RET 0xC3U
#define OPCODE_RETF 0xCBU

/* mov ah, function; int 21h; and ax, mask */
#define ASK_DOS(function, mask)                                                                    \
    {                                                                                              \
        0xB4, (function), 0xCD, 0x21, 0x25, (mask), 0                                              \
    }

/* Each is followed by a return. _DoPutch gets the window in DX:AX, and the character in BX. */
static const struct {
    const char *name;
    uint8_t size, code[8];
} replacements[] = {{"_DoGetch_", 7, ASK_DOS(0x08, 0xFF)},
                    {"_DoGetche_", 7, ASK_DOS(0x01, 0xFF)},
                    {"_DoKbhit_", 7, ASK_DOS(0x0B, 0x01)},
                    /* push dx; mov dx, bx; mov ah, 2; int 21h; pop dx */
                    {"_DoPutch_", 8, {0x52, 0x89, 0xDA, 0xB4, 0x02, 0xCD, 0x21, 0x5A}}};

bool console_has_class(user *u, const window_class *class)
{
    static const char prefix[] = "WATSUBCLASS";
    return strncmp(name_text(u, class->atom), prefix, sizeof prefix - 1) == 0;
}

void console_redirect(user *u)
{
    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        const uint32_t size = replacements[i].size;
        emu16_function function;
        emu16_address address;
        if (!machine_has_symbol(u->k->m, replacements[i].name, NULL) ||
            emu16_find_function(u->k->m, replacements[i].name, &function) != EMU16_OK ||
            cpu_translate(u->k->cpu, function.address, size + 1, false, &address) !=
                EMU16_FAULT_NONE)
            continue;
        uint8_t *code = cpu_poke(u->k->cpu, address, size + 1);
        memcpy(code, replacements[i].code, size);
        code[size] = function.is_far ? OPCODE_RETF : OPCODE_RET;
    }
}
