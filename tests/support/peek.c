#include "support/peek.h"

#include "base/bytes.h"
#include "emu16/cmocka.h"
#include "support/support.h"

emu16_far symbol_address(emu16 *m, const char *name)
{
    emu16_symbol symbol;
    emu16_assert_ok(m, emu16_find_symbol(m, name, &symbol));
    return symbol.address;
}

uint16_t word_at(emu16 *m, emu16_far at)
{
    uint8_t bytes[2];
    emu16_assert_ok(m, emu16_read(m, at, bytes, sizeof bytes));
    return load16(bytes);
}

void set_word(emu16 *m, emu16_far at, uint16_t value)
{
    uint8_t bytes[2];
    store16(bytes, value);
    emu16_assert_ok(m, emu16_write(m, at, bytes, sizeof bytes));
}

typedef struct listing {
    const char *heap;
    const char *text;
} listing;

static bool list_block(void *context, const emu16_block *block)
{
    listing *list = context;
    if (strcmp(block->heap, list->heap) == 0)
        list->text = formatted("%s%c%u+%u ", list->text, block->used ? 'u' : 'f', block->size,
                               block->overhead);
    return true;
}

const char *blocks_of(emu16 *m, const char *heap)
{
    listing list = {heap, ""};
    if (emu16_each_block(m, NULL, list_block, &list) != EMU16_OK)
        return emu16_last_error(m)->message;
    return list.text;
}
