/*
 * What the readers of CodeView's two generations share. Up to version 3 (DNRB to NB02) a record's
 * kind is a byte, and addresses are the linker's. From version 4 (NB05 on) it is a word, and a
 * segment is an index into a table.
 */
#ifndef EMU16_SYMBOL_CODEVIEW_H
#define EMU16_SYMBOL_CODEVIEW_H

#include "symbols/reading.h"

#define CODEVIEW_MAX_SCOPES 64

/* The kinds of subsection, up to version 3 and from version 4. */
enum {
    CV3_MODULE = 0x101,
    CV3_PUBLICS,
    CV3_TYPES,
    CV3_SYMBOLS,
    CV3_LINES,
    CV3_LIBRARIES,
    CV3_COMPACTED_TYPES = 0x108,
    CV3_LINES_WITH_SEGMENT,
    CV4_MODULE = 0x120,
    CV4_TYPES,
    CV4_PUBLIC_SYMBOLS = 0x123,
    CV4_SYMBOLS,
    CV4_ALIGNED_SYMBOLS,
    CV4_SOURCE_MODULE = 0x127,
    CV4_GLOBAL_SYMBOLS = 0x129,
    CV4_GLOBAL_PUBLICS,
    CV4_GLOBAL_TYPES,
    CV4_SEGMENT_MAP = 0x12D,
    CV4_STATIC_SYMBOLS = 0x134
};

/* The spaces of numbered_type. Each module has its own types, unless they have been packed. */
enum {
    CODEVIEW_PRIMITIVES,
    CODEVIEW_SHARED_TYPES,
    CODEVIEW_FIRST_MODULE
};

typedef struct codeview_scope {
    uint32_t function, start, end;
} codeview_scope;

typedef struct codeview {
    reading *in;
    unsigned version; /* the number after "NB" */
    bool has_shared_types;
    cursor segments;    /* version 4's table */
    bool is_all_data;   /* that table marks no segment as code */
    number_map modules; /* before that, each module's code segment plus one */
    number_map records; /* of the types being read: their offsets in `types`, plus one */
    cursor types;
    codeview_scope scopes[CODEVIEW_MAX_SCOPES];
    uint32_t depth;
} codeview;

/* Each is called twice for each subsection: first for what others depend on, then for the rest. */
void codeview3_read(codeview *cv, uint32_t kind, cursor c, bool is_first_pass);
void codeview4_read(codeview *cv, uint32_t kind, cursor c, bool is_first_pass);
void codeview4_finish(codeview *cv);

/* The type of that number in the module being read. */
symbol_type *codeview_type(codeview *cv, uint32_t number);

/* A near or far pointer to `target`, as the primitive types encode them. */
void codeview_make_pointer(symbol_type *type, bool is_far, const symbol_type *target);

/* A type may refer to a later one, so the records' places are all noted before any is read. */
void codeview_begin_types(codeview *cv, cursor types);
void codeview_note_record(codeview *cv, uint32_t number, cursor record);
/* From the start of that type's record to the end of them all; or empty. */
cursor codeview_record(const codeview *cv, uint32_t number);

void codeview_open_scope(codeview *cv, emu16_far address, uint32_t size, bool is_function);
void codeview_close_scope(codeview *cv);

/* Adds a local, or outside any function a static variable. */
void codeview_add_variable(codeview *cv, symbol_local local);

#endif
