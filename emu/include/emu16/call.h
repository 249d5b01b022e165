/* Calling guest functions from the host. */
#ifndef EMU16_CALL_H
#define EMU16_CALL_H

#include "emu16/base.h"

typedef enum emu16_argument_kind {
    EMU16_ARGUMENT_END,
    EMU16_ARGUMENT_16,
    EMU16_ARGUMENT_32,
    EMU16_ARGUMENT_POINTER
} emu16_argument_kind;

typedef struct emu16_argument {
    emu16_argument_kind kind;
    uint32_t value;
} emu16_argument;

/* An int or a near pointer; a long or a far pointer; a data pointer of the function's model. */
#define EMU16_U16(value) ((emu16_argument){EMU16_ARGUMENT_16, (uint16_t)(value)})
#define EMU16_U32(value) ((emu16_argument){EMU16_ARGUMENT_32, (uint32_t)(value)})
#define EMU16_PTR(pointer) ((emu16_argument){EMU16_ARGUMENT_POINTER, (pointer)})
#define EMU16_END ((emu16_argument){EMU16_ARGUMENT_END, 0})

#define EMU16_MAX_ARGUMENTS 16

typedef enum emu16_convention {
    EMU16_WATCOM, /* registers; the map spells the name `name_` */
    EMU16_CDECL,  /* `_name` */
    EMU16_PASCAL  /* `NAME` */
} emu16_convention;

typedef struct emu16_function {
    emu16_far address;
    emu16_convention convention;
    bool is_far;
    uint16_t data_segment; /* loaded into DS for the call; 0 leaves DS as it is */
} emu16_function;

/* Take the field that suits the function's result type. All are 0 unless status is EMU16_OK. */
typedef struct emu16_result {
    emu16 *machine;
    emu16_status status;
    uint16_t u16;      /* AX */
    uint32_t u32;      /* DX:AX: a long or a far pointer */
    emu16_far pointer; /* a data pointer of the function's model, made far; NULL is 0 */
} emu16_result;

/*
 * Finds a function in the symbols or among the Win16 exports. The convention comes from the
 * name's spelling and near or far from the function's return instruction; change either if need be.
 * Gives EMU16_NOT_FOUND, or EMU16_BAD_ARGUMENT for a variable. Results are cached.
 */
emu16_status emu16_find_function(emu16 *m, const char *name, emu16_function *function);

/*
 * emu16_call(m, "malloc", EMU16_U16(16)) runs the function on the guest's stack and then puts the
 * registers back. It gives EMU16_BAD_RETURN if the stack or a callee-saved register came back
 * wrong. After a fault the registers stay as they were at the fault, until the next call. After a
 * breakpoint the call is pending: finish it with emu16_run and emu16_call_result.
 */
#define emu16_call(m, ...) EMU16_CALL_(emu16_call_list, m, __VA_ARGS__, EMU16_END)

/* The same for a `const emu16_function *`, without the look-up. */
#define emu16_invoke(m, ...) EMU16_CALL_(emu16_invoke_list, m, __VA_ARGS__, EMU16_END)

/* Sets up a call by name and stops at the function's first instruction, for stepping. */
#define emu16_begin_call(m, ...) EMU16_CALL_(emu16_begin_call_list, m, __VA_ARGS__, EMU16_END)

/* True from the start of a call until it returns or fails. Calls nest 8 deep. */
bool emu16_call_pending(const emu16 *m);

/* The result of the call that returned last. */
emu16_result emu16_call_result(emu16 *m);

/* The forms behind the macros. The list ends with EMU16_END. */
emu16_result emu16_call_list(emu16 *m, const char *name, const emu16_argument *arguments);
emu16_result emu16_invoke_list(emu16 *m, const emu16_function *function,
                               const emu16_argument *arguments);
emu16_status emu16_begin_call_list(emu16 *m, const char *name, const emu16_argument *arguments);

#define EMU16_CALL_(list_form, m, function, ...)                                                   \
    list_form((m), (function), (const emu16_argument[]){__VA_ARGS__})

#endif
