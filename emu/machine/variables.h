/*
 * A program's variables, by name, by scope and by address, with their types. All are unknown
 * without debug information. Names and types last as long as the machine.
 */
#ifndef EMU16_VARIABLES_H
#define EMU16_VARIABLES_H

#include "machine/modules.h"

typedef struct variable {
    const char *name;
    const symbol_type *type; /* never NULL */
    variable_place place;
    emu16_far address;          /* in a frame or static: where it is now */
    const char (*registers)[3]; /* in registers: up to four names, as symbol_local has them */
    bool is_argument;
} variable;

/* A call that is under way. */
typedef struct variable_frame {
    emu16_far code; /* CS:IP, or a caller's call instruction */
    emu16_far base; /* SS:BP, as that function has them */
} variable_frame;

/*
 * Lists the variables that the frame's code can see, and gives how many there are, which may exceed
 * `capacity`. Arguments come first, in the source's order, and then locals from the innermost block
 * outwards. Until the function has set up its frame, only static ones have a place.
 */
size_t variables_in_scope(emu16 *m, variable_frame frame, variable *found, size_t capacity);

/* A local of `frame`, if that is not NULL, or else a global or static variable. */
bool variables_find(emu16 *m, const variable_frame *frame, const char *name, variable *found);

/* The type of the function that holds `code`, whose members are its parameters; or NULL. */
const symbol_type *variables_signature(emu16 *m, emu16_far code);

typedef struct variable_part {
    variable whole;
    type_label path;         /* such as "table[2].name[5]" */
    const symbol_type *type; /* of that part */
    uint32_t offset;         /* in that part */
} variable_part;

/* The variable that holds `address`: one of `frame`, if that is not NULL, or a static one. */
bool variables_at(emu16 *m, const variable_frame *frame, emu16_far address, variable_part *found);

#endif
