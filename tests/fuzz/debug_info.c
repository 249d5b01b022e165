/* The readers of debug information, and all that can be asked of what they accept. */
#include <string.h>

#include "fuzz/targets.h"
#include "support/period.h"
#include "support/support.h"
#include "symbols/readers.h"
#include "symbols/unnamed.h"

static void examine_type(const symbol_type *type)
{
    uint32_t offset = type->size / 2;
    type_label path = type_name(type);
    fuzz_require(type_part_at(type, &offset, &path) != NULL && strchr(path.text, '\x1B') == NULL);
    fuzz_require(type_resolve(type)->kind != TYPE_ALIAS);
}

static bool read_for(const symbol_files *files, bool is_segmented)
{
    symbol_table *table = NULL;
    const char *doubt;
    emu16_error error;
    fuzz_require(symbols_load(files, is_segmented, &table, &doubt, &error) == EMU16_OK);
    for (size_t i = 0; table != NULL && i < table->symbols.count; i++) {
        const symbol_entry *symbol = &table->symbols.items[i];
        fuzz_require(symbols_find(table, symbol->name) != NULL);
        examine_type(symbol->type);
        bool is_guess;
        const uint32_t position = symbol->position + symbol->size;
        const symbol_entry *next = unnamed_symbol_at(table, position, &is_guess);
        const symbol_line *line = symbols_line_at(table, position);
        fuzz_require(next == NULL || next->position <= position);
        fuzz_require(line == NULL || line->file < table->files.count);
    }
    for (size_t i = 0; table != NULL && i < table->locals.count; i++)
        examine_type(table->locals.items[i].type);
    const bool is_read = table != NULL;
    symbols_free(table);
    return is_read;
}

bool fuzz_debug_info(const uint8_t *bytes, size_t size)
{
    const symbol_files files = {.program = {"/absent/t.exe", (const char *)bytes, size}};
    const bool suits_dos = read_for(&files, false);
    return read_for(&files, true) || suits_dos;
}

static const char *write_seed(const char *name, period_file file, void (*add)(period_file *))
{
    if (add != NULL)
        add(&file);
    return scratch_file(name, file.bytes, file.size);
}

const char *fuzz_seed_codeview(void)
{
    return write_seed("codeview.seed", period_program(), period_add_codeview);
}

const char *fuzz_seed_borland(void)
{
    return write_seed("borland.seed", period_program(), period_add_borland);
}

const char *fuzz_seed_borland4(void)
{
    return write_seed("borland4.seed", period_program(), period_add_borland4);
}

const char *fuzz_seed_mapsym(void)
{
    return write_seed("mapsym.seed", (period_file){0}, period_add_mapsym);
}

const char *fuzz_seed_packed(void)
{
    return write_seed("packed.seed", period_packed_program(), NULL);
}
