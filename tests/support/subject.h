/* What the tests share about fixtures/guest/inspect/subject.c. */
#ifndef TESTS_SUBJECT_H
#define TESTS_SUBJECT_H

#include "base/text.h"
#include "emu16/cmocka.h"
#include "support/support.h"

#define SUBJECT_SOURCE "fixtures/guest/inspect/subject.c"
#define DOS_SUBJECT image_path("subject-dos-l.exe")
#define WIN16_SUBJECT image_path("subject-win16-l.exe")

/* The number of the first line of the source that contains `text`. */
unsigned subject_line(const char *text);

/* Fails the test if the machine cannot be made. */
emu16 *make_machine(const emu16_options *options);

/* Empties the buffer, and gives its text for the rest of the process. */
const char *take_text(text_buffer *buffer);

#endif
