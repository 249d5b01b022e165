/* KERNEL's exports that are numbers, not functions. */
#include "os/win16/loader.h"

#include <strings.h>

#include "os/win16/aliases.h"

#define WF_PMODE 0x0001U
#define WF_CPU386 0x0004U
#define WF_STANDARD 0x0010U
#define WF_ENHANCED 0x0020U
#define WF_80X87 0x0400U

typedef struct constant {
    uint16_t ordinal;
    const char *name;
    uint16_t value;
} constant;

/* Each value is a real-mode segment. */
static const constant fixed_addresses[FIXED_SELECTOR_COUNT] = {
    {173, "__ROMBIOS", 0xF000}, {174, "__A000H", 0xA000}, {179, "__D000H", 0xD000},
    {181, "__B000H", 0xB000},   {182, "__B800H", 0xB800}, {183, "__0000H", 0x0000},
    {190, "__E000H", 0xE000},   {193, "__0040H", 0x0040}, {194, "__F000H", 0xF000},
    {195, "__C000H", 0xC000}};

uint16_t windows_flags(const kernel *k)
{
    return WF_PMODE | WF_CPU386 | WF_80X87 | (k->is_standard ? WF_STANDARD : WF_ENHANCED);
}

static size_t find(const constant *table, size_t count, const char *name, uint16_t ordinal)
{
    size_t i = 0;
    while (i < count && (name ? strcasecmp(name, table[i].name) != 0 : ordinal != table[i].ordinal))
        i++;
    return i;
}

static uint16_t fixed_selector(kernel *k, size_t index)
{
    if (state_of(k)->fixed_selectors[index] == 0)
        edit_state(k)->fixed_selectors[index] =
            selector_for_segment(k, fixed_addresses[index].value);
    return state_of(k)->fixed_selectors[index];
}

emu16_status constant_resolve(kernel *k, const char *name, uint16_t ordinal, emu16_far *address)
{
    const constant numbers[] = {{113, "__AHSHIFT", 3},
                                {114, "__AHINCR", SELECTOR_STEP},
                                {178, "__WINFLAGS", windows_flags(k)}};
    size_t number = find(numbers, COUNT_OF(numbers), name, ordinal);
    size_t fixed = find(fixed_addresses, FIXED_SELECTOR_COUNT, name, ordinal);
    uint16_t value = number < COUNT_OF(numbers) ? numbers[number].value : 0;
    if (fixed < FIXED_SELECTOR_COUNT && (value = fixed_selector(k, fixed)) == 0)
        return kernel_shortage(k, fixed_addresses[fixed].name);
    *address = emu16_make_far(value, value);
    return EMU16_OK;
}
