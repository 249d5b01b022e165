/* What the tests share about fixtures/guest/inspect/subject.c. */
#ifndef TESTS_SUBJECT_H
#define TESTS_SUBJECT_H

#include "emu16/cmocka.h"
#include "support/support.h"

#define SUBJECT_SOURCE "fixtures/guest/inspect/subject.c"
#define DOS_SUBJECT image_path("subject-dos-l.exe")
#define WIN16_SUBJECT image_path("subject-win16-l.exe")

#define subject_line(text) line_with(SOURCE_DIR "/" SUBJECT_SOURCE, text)

#endif
