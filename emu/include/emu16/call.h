/* Calling guest functions from the host. */
#ifndef EMU16_CALL_H
#define EMU16_CALL_H

#include "emu16/base.h"

typedef enum emu16_argument_kind {
    EMU16_ARGUMENT_END,
    EMU16_ARGUMENT_16,
    EMU16_ARGUMENT_32,
    EMU16_ARGUMENT_POINTER,
    /* These are for calls and callbacks, but not for interceptors or imports. */
    EMU16_ARGUMENT_64,
    EMU16_ARGUMENT_FLOAT,
    EMU16_ARGUMENT_DOUBLE,
    /* These are for calls only. */
    EMU16_ARGUMENT_STRUCT,
    EMU16_ARGUMENT_STRING,
    EMU16_ARGUMENT_IN,
    EMU16_ARGUMENT_OUT,
    EMU16_ARGUMENT_INOUT,
    EMU16_ARGUMENT_OUT_POINTER,
    EMU16_ARGUMENT_CALLBACK,
    EMU16_ARGUMENT_ELLIPSIS,
    EMU16_ARGUMENT_COMPILER
} emu16_argument_kind;

/* Make one with a macro below. */
typedef struct emu16_argument {
    emu16_argument_kind kind;
    uint32_t value; /* or the size of what `from` or `to` points to */
    union {
        uint64_t u64;
        double f64;
        const void *from;
        void *to;
    };
    uint8_t pointer_size; /* 0 leaves it to the memory model */
    bool is_result;       /* it declares the result, and passes nothing */
} emu16_argument;

/* An int or a near pointer; a long or a far pointer; a data pointer of the function's model. */
#define EMU16_U16(number) EMU16_ARGUMENT_(16, .value = (uint16_t)(number))
#define EMU16_U32(number) EMU16_ARGUMENT_(32, .value = (uint32_t)(number))
#define EMU16_PTR(pointer) EMU16_ARGUMENT_(POINTER, .value = (pointer))
#define EMU16_END EMU16_ARGUMENT_(END, .value = 0)

#define EMU16_U64(number) EMU16_ARGUMENT_(64, .u64 = (uint64_t)(number))
#define EMU16_FLOAT(number) EMU16_ARGUMENT_(FLOAT, .f64 = (float)(number))
#define EMU16_DOUBLE(number) EMU16_ARGUMENT_(DOUBLE, .f64 = (double)(number))

/* A structure by value. Its bytes are laid out as the guest's compiler has them. */
#define EMU16_STRUCT(bytes, size)                                                                  \
    EMU16_ARGUMENT_(STRUCT, .value = emu16_size_(size), .from = (bytes))

/*
 * Each passes a pointer to a copy of the host's bytes, or NULL for NULL. The copy lasts until the
 * call returns, and the host can read it until the next call. OUT's starts as zeros. OUT's and
 * INOUT's are copied back if the call returns, unless a snapshot was restored in between.
 * Copies that do not fit give EMU16_NO_MEMORY. A write just outside one gives EMU16_BAD_RETURN,
 * or under the checker a finding.
 */
#define EMU16_STRING(text) EMU16_ARGUMENT_(STRING, .from = (const char *){text})
#define EMU16_IN(bytes, size) EMU16_ARGUMENT_(IN, .value = emu16_size_(size), .from = (bytes))
#define EMU16_OUT(bytes, size) EMU16_ARGUMENT_(OUT, .value = emu16_size_(size), .to = (bytes))
#define EMU16_INOUT(bytes, size) EMU16_ARGUMENT_(INOUT, .value = emu16_size_(size), .to = (bytes))

/* For a parameter such as `char **end`: the pointer that the function stores there, made far. */
#define EMU16_OUT_PTR(pointer) EMU16_ARGUMENT_(OUT_POINTER, .to = (emu16_far *){pointer})

/* A pointer to a host function, from a `const emu16_callback *`. See emu16_place_callback. */
#define EMU16_CALLBACK(callback)                                                                   \
    EMU16_ARGUMENT_(CALLBACK, .from = (const emu16_callback *){callback})

/* For a pointer that is declared far or near whatever the model: EMU16_FAR(EMU16_STRING("a")). */
#define EMU16_FAR(argument) emu16_with_pointer_size_(argument, 4)
#define EMU16_NEAR(argument) emu16_with_pointer_size_(argument, 2)

/* Stands where the prototype has `...`. Each float after it is passed as a double. */
#define EMU16_ELLIPSIS EMU16_ARGUMENT_(ELLIPSIS, .value = 0)

/* A result of one of these types must be declared, anywhere among the arguments. */
#define EMU16_RETURNS_U64 EMU16_ARGUMENT_(64, .is_result = true)
#define EMU16_RETURNS_FLOAT EMU16_ARGUMENT_(FLOAT, .is_result = true)
#define EMU16_RETURNS_DOUBLE EMU16_ARGUMENT_(DOUBLE, .is_result = true)
#define EMU16_RETURNS_STRUCT(bytes, size)                                                          \
    EMU16_ARGUMENT_(STRUCT, .value = emu16_size_(size), .to = (bytes), .is_result = true)

/* Names the function's emu16_compiler, anywhere among the arguments, if its symbols do not. */
#define EMU16_BUILT_BY(compiler) EMU16_ARGUMENT_(COMPILER, .value = (compiler))

#define EMU16_MAX_ARGUMENTS 16

typedef enum emu16_convention {
    EMU16_WATCOM,         /* registers; the map spells the name `name_` */
    EMU16_CDECL,          /* `_name` */
    EMU16_PASCAL,         /* `NAME` */
    EMU16_WATCOM_VARIADIC /* `name_` with `...`: the stack, but Watcom's results and registers */
} emu16_convention;

/* Compilers differ in how they pass floating-point values and return structures. */
typedef enum emu16_compiler {
    EMU16_ANY_COMPILER, /* worked out from the module's symbols and the function's code */
    EMU16_WATCOM_X87,   /* -fpi or -fpi87 */
    EMU16_WATCOM_FPC,
    EMU16_MICROSOFT, /* C 6.0 and later */
    EMU16_MICROSOFT_5,
    EMU16_BORLAND, /* Turbo C++ and Borland C++ */
    EMU16_TURBO_C
} emu16_compiler;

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
    union {
        uint64_t u64; /* with EMU16_RETURNS_U64 */
        double f64;   /* with EMU16_RETURNS_FLOAT or EMU16_RETURNS_DOUBLE */
    };
} emu16_result;

/*
 * Finds a function in the symbols or among the Win16 exports. The convention comes from the
 * name's spelling, and `...` and near or far from the function's code; change either if need be.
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

/*
 * The string that a guest pointer leads to, in place: it is good until the machine next runs or is
 * changed. NULL, with EMU16_BAD_ARGUMENT as the last error, for a bad or null pointer, or if the
 * segment ends before a NUL.
 */
const char *emu16_string_at(emu16 *m, emu16_far pointer);

/* A callback's argument or result. Only the member that suits its kind has a meaning. */
typedef union emu16_value {
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    emu16_far pointer; /* made far; NULL is 0 */
    double f64;        /* a float too */
} emu16_value;

/*
 * A host function for the guest to call. It may read and write the guest, call it, and leave by
 * longjmp as a failed assertion does. If its last call to the guest has failed, so does the run.
 */
typedef struct emu16_callback {
    emu16_value (*function)(emu16 *m, const emu16_value *arguments, void *context);
    emu16_argument_kind parameters[EMU16_MAX_ARGUMENTS]; /* up to the first EMU16_ARGUMENT_END */
    emu16_argument_kind returns;                         /* EMU16_ARGUMENT_END for void */
    void *context;           /* must last for as long as the guest may call */
    emu16_compiler compiler; /* of the code that calls it, if the symbols do not show that */
} emu16_callback;

/*
 * Gives the callback an address that the guest can keep, as in a structure of hooks. It is called
 * as `like` is, and lies in the same code segment, so a near pointer is the address's offset. It
 * takes no guest memory, and lasts as long as the machine. `callback` is copied, and an equal one
 * gets the same address. Gives EMU16_BAD_ARGUMENT for a kind that callbacks do not take, or
 * EMU16_NO_MEMORY if the segment has no more addresses: there is about one for each instruction.
 */
emu16_status emu16_place_callback(emu16 *m, const emu16_callback *callback,
                                  const emu16_function *like, emu16_far *address);

/* The forms behind the macros. The list ends with EMU16_END. */
emu16_result emu16_call_list(emu16 *m, const char *name, const emu16_argument *arguments);
emu16_result emu16_invoke_list(emu16 *m, const emu16_function *function,
                               const emu16_argument *arguments);
emu16_status emu16_begin_call_list(emu16 *m, const char *name, const emu16_argument *arguments);

static inline emu16_argument emu16_with_pointer_size_(emu16_argument argument, uint8_t size)
{
    argument.pointer_size = size;
    return argument;
}

static inline uint32_t emu16_size_(size_t size)
{
    return size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
}

#define EMU16_ARGUMENT_(name, ...) ((emu16_argument){.kind = EMU16_ARGUMENT_##name, __VA_ARGS__})

#define EMU16_CALL_(list_form, m, function, ...)                                                   \
    list_form((m), (function), (const emu16_argument[]){__VA_ARGS__})

#endif
