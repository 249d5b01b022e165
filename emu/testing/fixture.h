/* What a machine keeps for a test. */
#ifndef EMU16_FIXTURE_H
#define EMU16_FIXTURE_H

#include "base/text.h"
#include "emu16/testing.h"
#include "machine/machine.h"

/* The survey at the leak mark, or NULL if there is none. */
const emu16_survey *fixture_mark(const emu16 *m);

/* Takes over the text of a failed expectation, and gives it. */
const char *fixture_keep_failure(emu16 *m, text_buffer *text);

#endif
