/* Win16: counting and watching what a program takes from GDI, USER and KERNEL besides memory. */
#ifndef EMU16_OBJECTS_H
#define EMU16_OBJECTS_H

#include "emu16/base.h"

typedef enum emu16_object_kind {
    EMU16_OBJECT_PEN,
    EMU16_OBJECT_BRUSH,
    EMU16_OBJECT_FONT,
    EMU16_OBJECT_BITMAP,
    EMU16_OBJECT_PALETTE,
    EMU16_OBJECT_REGION,
    EMU16_OBJECT_DC,
    EMU16_OBJECT_METAFILE,
    EMU16_OBJECT_WINDOW,
    EMU16_OBJECT_CLASS,
    EMU16_OBJECT_PROPERTY,
    EMU16_OBJECT_MENU,
    EMU16_OBJECT_ICON,
    EMU16_OBJECT_CURSOR,
    EMU16_OBJECT_ACCELERATORS,
    EMU16_OBJECT_TIMER,
    EMU16_OBJECT_HOOK,
    EMU16_OBJECT_ATOM,     /* one for each GlobalAddAtom that is not yet undone */
    EMU16_OBJECT_THUNK,    /* from MakeProcInstance */
    EMU16_OBJECT_DLL_LOAD, /* one for each LoadLibrary that is not yet undone */
    EMU16_OBJECT_SELECTOR, /* from AllocSelector or DPMI: it owns no memory */
    EMU16_OBJECT_ALIAS,    /* such a selector, made as a copy of another */
    EMU16_OBJECT_DDE_INSTANCE,
    EMU16_OBJECT_DDE_STRING, /* one for each use of a string handle that is not yet freed */
    EMU16_OBJECT_DDE_DATA,
    EMU16_OBJECT_INTERNAL, /* Windows' own records, which are never counted */
    EMU16_OBJECT_KIND_COUNT
} emu16_object_kind;

/* A set of kinds has a bit for each. */
typedef uint32_t emu16_object_kinds;

#define EMU16_OBJECTS_OF(kind) ((emu16_object_kinds)1 << (kind))
#define EMU16_GDI_OBJECTS (EMU16_OBJECTS_OF(EMU16_OBJECT_WINDOW) - 1)
#define EMU16_USER_OBJECTS                                                                         \
    (EMU16_OBJECTS_OF(EMU16_OBJECT_THUNK) - EMU16_OBJECTS_OF(EMU16_OBJECT_WINDOW))
#define EMU16_ALL_OBJECTS (EMU16_OBJECTS_OF(EMU16_OBJECT_INTERNAL) - 1)

/* In the singular: "pen", "device context". */
const char *emu16_object_kind_name(emu16_object_kind kind);

/*
 * How many objects of these kinds exist, with those that ended tasks have left, and without stock
 * objects. Takes constant time. 0 on a DOS machine.
 */
unsigned emu16_object_count(emu16 *m, emu16_object_kinds kinds);

typedef enum emu16_object_change {
    EMU16_OBJECT_CREATED,
    EMU16_OBJECT_DESTROYED,
    EMU16_OBJECT_LEAKED, /* its task is ending, and it stays */
    /* A function was given a handle that it cannot use. */
    EMU16_OBJECT_STALE,      /* it named an object of `kind` that has been destroyed */
    EMU16_OBJECT_WRONG_KIND, /* it names an object of `kind` */
    EMU16_OBJECT_UNKNOWN,    /* it names nothing; `kind` is 0 */
    EMU16_OBJECT_IN_USE      /* it is to be deleted, but is selected into a device context */
} emu16_object_change;

/* An `id` is below this, and is used again only after all the others. */
#define EMU16_OBJECT_IDS 16384U

/* What an observer's `object` is told. */
typedef struct emu16_object_event {
    emu16_object_change change;
    emu16_object_kind kind;
    uint32_t value;   /* what the program knows it by: a handle, an atom or a far pointer */
    uint16_t id;      /* 0 if there is no such object */
    uint16_t owner;   /* the task that made it */
    const char *name; /* of a leaked atom or DLL, or a leaked thunk's function; otherwise NULL */
    const char *function; /* the one that was called; NULL unless a handle was misused */
    const char *wanted;   /* what that function takes: "a brush" */
} emu16_object_event;

#endif
