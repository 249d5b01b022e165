/* Linkers' maps, and programs. */
#include "fuzz/targets.h"
#include "image/identify.h"
#include "machine/machine.h"
#include "symbols/readers.h"

static bool read_map(const uint8_t *bytes, size_t size, bool is_segmented)
{
    const symbol_files files = {.map = {"/absent/t.map", (const char *)bytes, size},
                                .is_map_named = true};
    const char *doubt;
    symbol_table *symbols;
    emu16_error error;
    if (symbols_load(&files, is_segmented, &symbols, &doubt, &error) != EMU16_OK) {
        fuzz_check_error(&error);
        return false;
    }
    for (size_t i = 0; symbols != NULL && i < symbols->symbols.count; i++) {
        const symbol_entry *symbol = &symbols->symbols.items[i];
        fuzz_require(symbols_find(symbols, symbol->link_name) != NULL);
        const symbol_entry *nearest = symbols_at(symbols, symbol->position);
        const symbol_line *line = symbols_line_at(symbols, symbol->position);
        fuzz_require(nearest == NULL || nearest->position <= symbol->position);
        fuzz_require(line == NULL || line->file < symbols->files.count);
    }
    symbols_free(symbols);
    return true;
}

bool fuzz_map(const uint8_t *bytes, size_t size)
{
    const bool suits_dos = read_map(bytes, size, false);
    return read_map(bytes, size, true) || suits_dos;
}

/* Loads the file and runs its first instructions, on a machine with no drive. */
bool fuzz_program(const uint8_t *bytes, size_t size)
{
    emu16_error error;
    image_kind kind;
    if (image_identify("t.exe", bytes, size, &kind, &error) != EMU16_OK) {
        fuzz_check_error(&error);
        return false;
    }
    const emu16_options options = {
        .target = kind == IMAGE_NE ? EMU16_TARGET_WIN16 : EMU16_TARGET_DOS, .budget = 5000};
    emu16 *m = emu16_create(&options, NULL);
    fuzz_require(m != NULL);
    const machine_program program = {.path = "/absent/t.exe", .bytes = bytes, .size = size};
    const bool is_loaded = machine_load(m, &program, NULL) == EMU16_OK;
    if (!is_loaded || emu16_run(m) != EMU16_OK)
        fuzz_check_error(emu16_last_error(m));
    fuzz_inspect(m);
    emu16_destroy(m);
    return is_loaded;
}
