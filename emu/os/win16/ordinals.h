/* The names of common Windows functions that emu16 lacks, since programs import them by number. */
#ifndef EMU16_ORDINALS_H
#define EMU16_ORDINALS_H

#include <stdint.h>

/* NULL or 0 if the function is not among them. Case is ignored. */
const char *ordinal_name(const char *module, uint16_t ordinal);
uint16_t ordinal_of_name(const char *module, const char *name);

#endif
