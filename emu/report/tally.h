/* How often each instruction ran and what it cost: the data behind profiles and coverage. */
#ifndef EMU16_TALLY_H
#define EMU16_TALLY_H

#include "emu16/report.h"

/* One instruction. In a named function it stays the same wherever its module is loaded. */
typedef struct tally_site {
    emu16_far address;
    const char *function, *module; /* NULL outside the maps */
    uint32_t offset;               /* into the function */
    const char *file;              /* NULL without line numbers */
    uint32_t line;
    uint64_t count, cycles;
    char *text; /* NULL until it is about to run */
    uint16_t fixed_cycles;
    bool repeats;
} tally_site;

/*
 * Every instruction that ran, and the first of each source line and function whether it ran or not.
 * The caller frees the copy. NULL, with the last error set, if the host ran out of memory.
 */
tally_site *tally_sites(emu16_profile *profile, size_t *count);

emu16 *tally_machine(const emu16_profile *profile);

#endif
