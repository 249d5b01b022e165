#include "fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

const fuzz_target fuzz_targets[] = {
    {"trace", fuzz_trace, FIXTURES_DIR "/recordings/*/[cgs]*.rec", 2000, NULL},
    {"script", fuzz_script, NULL, 100, NULL},
    {"map", fuzz_map, IMAGES_DIR "/toy-*.map", 500, NULL},
    {"dwarf", fuzz_debug_info, IMAGES_DIR "/shapes-dwarf.sym", 2000, NULL},
    {"watcom", fuzz_debug_info, IMAGES_DIR "/shapes-watcom.sym", 2000, NULL},
    {"codeview4", fuzz_debug_info, IMAGES_DIR "/shapes-codeview.sym", 2000, NULL},
    {"codeview3", fuzz_debug_info, NULL, 2000, fuzz_seed_codeview},
    {"borland", fuzz_debug_info, NULL, 2000, fuzz_seed_borland},
    {"borland4", fuzz_debug_info, NULL, 2000, fuzz_seed_borland4},
    {"mapsym", fuzz_debug_info, NULL, 2000, fuzz_seed_mapsym},
    {"exepack", fuzz_program, NULL, 100, fuzz_seed_packed},
    {"mz", fuzz_program, IMAGES_DIR "/toy-dos-l.exe", 100, NULL},
    {"ne", fuzz_program, IMAGES_DIR "/toy-win16-s.exe", 100, NULL},
    {"dos", fuzz_dos_guest, NULL, 60, NULL},
    {"win16", fuzz_win16_guest, NULL, 60, NULL},
    {"batch", fuzz_batch, NULL, 100, fuzz_seed_batch},
    {"gdb", fuzz_gdb, NULL, 30, NULL},
    {"commands", fuzz_commands, NULL, 30, NULL},
    {"dump", fuzz_dump, NULL, 60, fuzz_seed_dumps},
    {"suppressions", fuzz_suppressions, NULL, 300, fuzz_seed_suppressions},
    {0}};

glob_t fuzz_find_seeds(const fuzz_target *target)
{
    glob_t seeds = {0};
    const char *pattern = target->write_seeds != NULL ? target->write_seeds() : target->seeds;
    fuzz_require(pattern == NULL || glob(pattern, 0, NULL, &seeds) == 0);
    return seeds;
}

uint32_t fuzz_take(fuzz_input *in, unsigned count)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < count && in->size > 0; i++, in->size--)
        value |= (uint32_t)*in->bytes++ << 8 * i;
    return value;
}

_Noreturn void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    abort();
}

void fuzz_check_error(const emu16_error *error)
{
    emu16_error printable = *error;
    text_make_printable(printable.message);
    fuzz_require(error->code != EMU16_OK && error->message[0] != '\0');
    fuzz_require(strcmp(printable.message, error->message) == 0);
}

static void check_text(void *context, const char *bytes, size_t size)
{
    (void)context;
    fuzz_require(memchr(bytes, '\x1B', size) == NULL);
}

void fuzz_inspect(emu16 *m)
{
    const emu16_writer out = {check_text, NULL};
    emu16_far frames[16];
    emu16_write_frames(m, frames, emu16_backtrace(m, frames, COUNT_OF(frames)), out);
    emu16_survey survey;
    if (emu16_take_survey(m, &survey) != EMU16_OK)
        fuzz_check_error(emu16_last_error(m));
    emu16_write_segment_map(&survey, out);
    emu16_free_survey(&survey);
}
