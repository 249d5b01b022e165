/* A parsed trace. What an operation besides a, r and f means is the heap driver's business. */
#ifndef EMU16_TRACE_H
#define EMU16_TRACE_H

#include "base/array.h"
#include "replay/driver.h"

#define TRACE_MAX_ARGUMENTS 3
#define TRACE_TEXT_SIZE 48

typedef struct trace_operation {
    uint32_t arguments[TRACE_MAX_ARGUMENTS];
    uint32_t line;
    char letter;
    uint8_t argument_count;
    uint8_t negatives; /* bit n: argument n had a minus sign */
} trace_operation;

typedef struct trace_setting {
    const char *key; /* one of some driver's `settings` */
    uint32_t value;
    uint32_t line;
    size_t before; /* the index of the operation that follows */
} trace_setting;

struct emu16_trace {
    char *name;
    ARRAY(trace_operation) operations;
    ARRAY(trace_setting) settings;
};

/* The syntax of a, r, f or one of `extras`, which may be NULL. NULL for any other letter. */
const replay_syntax *trace_syntax_of(char letter, const replay_syntax *extras);

/* Gives EMU16_BAD_FILE, with the file, line and cause, unless the arguments suit `syntax`. */
emu16_status trace_check(const emu16_trace *trace, const trace_operation *operation,
                         const replay_syntax *syntax, emu16_error *error);

void trace_format(const trace_operation *operation, char text[TRACE_TEXT_SIZE]);

/* Gives each heap's driver in turn, from index 0, and then NULL. */
typedef const heap_driver *driver_list(size_t index);

/* Takes over `text`, which has a NUL at `size`. The drivers say which settings there are. */
emu16_trace *trace_parse(const char *name, char *text, size_t size, driver_list *driver_at,
                         emu16_error *error);

#endif
