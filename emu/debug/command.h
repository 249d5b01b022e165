/* What the debugger's commands share: their words, the values in them, and ways to show things. */
#ifndef EMU16_COMMAND_H
#define EMU16_COMMAND_H

#include "base/text.h"
#include "debug/debugger.h"
#include "debug/frames.h"

typedef struct request {
    emu16_debugger *debugger;
    emu16 *machine;
    emu16_writer out;
    char *rest;         /* what is left of the line */
    const char *format; /* what followed a slash in the command's name, as in x/4w; or "" */
    int variant;        /* from the command table */
    /*
     * EMU16_EXITED after "quit", or the first failure, whose reason is the machine's last error.
     * After a failure the parsers read nothing and give zeros, so a command need only check once,
     * before it acts.
     */
    emu16_status status;

    /* For expressions. */
    call_frame frame; /* see scope_frame */
    bool has_frame;
    bool is_only_parsing;         /* a value that cannot be had is no mistake */
    bool is_condition, is_target; /* of "set" */
    bool is_case_blind;           /* the program is in Pascal; set by scope_note_language */
    unsigned nesting;
    symbol_type types[32]; /* those that the program does not have, such as a cast's */
    size_t type_count;
} request;

/* Words that a command leaves unread are refused after it returns. */
typedef void command_function(request *r);

/* Keeps `status` if it is the first failure. Returns whether all is still well. */
static inline bool succeeds(request *r, emu16_status status)
{
    if (r->status == EMU16_OK)
        r->status = status;
    return r->status == EMU16_OK;
}

#define refuse(r, ...)                                                                             \
    ((r)->status = (r)->status != EMU16_OK                                                         \
                       ? (r)->status                                                               \
                       : machine_fail((r)->machine, EMU16_BAD_ARGUMENT, __VA_ARGS__))

/* words.c */
extern const char *const register_names[14];
uint16_t *register_at(emu16_registers *registers, size_t index);
/* -1 if `name`, with or without a $, is no register. */
int register_named(const char *name, size_t length);

/* Words are separated by spaces, commas, parentheses and equals signs. NULL after the last. */
char *next_word(request *r);
/* Refuses any further word. Returns whether the whole line was sound. */
bool expect_no_more(request *r);
/* The next word as a count, or `otherwise` if there is none. */
uint64_t parse_count(request *r, uint64_t otherwise);
/* In that base, or in hexadecimal after 0x. False unless all of the text is such digits. */
bool read_digits(const char *text, size_t length, int base, uint64_t *number);
/* Returns the rest of the line. */
char *skip_spaces(request *r);
bool is_name_character(char c);
/* Whether this whole word or sign comes next. To accept it is also to read it. */
bool is_at_token(request *r, const char *token);
bool accept_token(request *r, const char *token);
/* False at the end of the line, and before a condition. */
bool has_operand(request *r);

/* places.c */
typedef struct code_places {
    emu16_far places[32];
    size_t count;
} code_places;

/* An object, a pointer that was worked out, a function, FILE:LINE, or an offset in DS. */
emu16_far parse_place(request *r);
/* A place in code, a line of the current file, or the body of each function of one name. */
code_places parse_code(request *r);

/* conditions.c */
/* Checks the rest of the line where the breakpoint would test it. A copy to free, or NULL. */
char *condition_parse(request *r, const emu16_breakpoint *rule);
/* Says why the condition cannot be evaluated now, if it cannot. */
void condition_explain(const request *r, const char *condition);

/* display.c */
typedef enum colour {
    COLOUR_NONE = 0,
    COLOUR_ALERT = 31,
    COLOUR_CHANGE = 32,
    COLOUR_SYMBOL = 33,
    COLOUR_SOURCE = 36
} colour;

void show_in(const request *r, colour c, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* One line, with `changes` (which may be NULL) in a last column. Returns the size, or 0. */
unsigned show_instruction(const request *r, emu16_far code, bool is_next, const char *changes);
void show_register_changes(const request *r, emu16_registers before, emu16_registers after);
void show_flags(const request *r, uint16_t flags);
/* False if the file or the line cannot be had. */
bool show_source_line(const request *r, const char *file, uint32_t line, bool is_current);
/* "file:line  text", if the map has a line for `code`. */
void show_source_of(const request *r, emu16_far code);

/* command_motion.c; a variant is an emu16_motion, plus BACKWARDS */
#define BACKWARDS 0x100
command_function command_move, command_go_to, command_restart, command_last_write;
/* Before a move: saves the machine for "changes", and goes back to frame 0. */
void note_stop(emu16_debugger *d);
void show_result(const request *r, emu16_result result);

/* command_breakpoints.c; a variant is an emu16_trigger, plus TEMPORARY */
#define TEMPORARY 0x100
command_function command_break, command_watch, command_condition, command_delete,
    command_breakpoints;
void show_breakpoint(const request *r, unsigned number, const emu16_breakpoint *rule);

/* command_frames.c; a variant is the direction to go in, or whether to show arguments */
command_function command_backtrace, command_frame, command_variables;

/* command_code.c */
command_function command_disassemble, command_list, command_directory;
/*
 * Lists instructions with their source, and returns where it stopped. If `function` is not 0, it
 * stops at the end of that function.
 */
emu16_far show_listing(const request *r, emu16_far code, uint64_t count, emu16_far function);

/* command_data.c */
command_function command_registers, command_examine, command_print, command_set, command_call;

/* command_heap.c */
command_function command_segments, command_blocks, command_what_is, command_changes,
    command_services;
void show_service(const request *r, uint64_t index);

/* commands.c */
/* The word that completion would extend. */
const char *command_last_word(const char *line);
/* How much of this line an empty one repeats. */
size_t command_repeated_part(const char *line);

/* Visits each command or symbol that the last word of `line` could become. */
void command_complete(emu16_debugger *d, const char *line,
                      void (*visit)(void *context, const char *word), void *context);

#endif
