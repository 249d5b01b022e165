/* NE files: Windows 3.x programs and DLLs. Nothing is allocated; spans point into the file. */
#ifndef EMU16_NE_H
#define EMU16_NE_H

#include "emu16/base.h"

#define NE_HEADER_SIZE 0x40U
#define NE_MAX_SEGMENTS 254U /* FFh means "moveable" wherever a segment's number is a byte */
#define NE_NAME_SIZE 256

/* Offsets in the header. */
enum ne_field {
    NE_AT_ENTRY_TABLE = 0x04,
    NE_AT_ENTRY_TABLE_SIZE = 0x06,
    NE_AT_FLAGS = 0x0C,
    NE_AT_DATA_SEGMENT = 0x0E,
    NE_AT_HEAP_SIZE = 0x10,
    NE_AT_STACK_SIZE = 0x12,
    NE_AT_INITIAL_IP = 0x14,
    NE_AT_INITIAL_CS = 0x16,
    NE_AT_INITIAL_SP = 0x18,
    NE_AT_INITIAL_SS = 0x1A,
    NE_AT_SEGMENT_COUNT = 0x1C,
    NE_AT_MODULE_COUNT = 0x1E,
    NE_AT_NONRESIDENT_SIZE = 0x20,
    NE_AT_SEGMENT_TABLE = 0x22,
    NE_AT_RESOURCE_TABLE = 0x24,
    NE_AT_RESIDENT_NAMES = 0x26,
    NE_AT_MODULE_TABLE = 0x28,
    NE_AT_IMPORTED_NAMES = 0x2A,
    NE_AT_NONRESIDENT_NAMES = 0x2C,
    NE_AT_SECTOR_SHIFT = 0x32,
    NE_AT_TARGET_SYSTEM = 0x36
};

enum ne_system {
    NE_SYSTEM_UNSTATED, /* as before Windows 3.0 */
    NE_SYSTEM_OS2,
    NE_SYSTEM_WINDOWS,
    NE_SYSTEM_WINDOWS_386 = 4
};

#define NE_INSTANCE_DATA 0x0002U
#define NE_LIBRARY 0x8000U

#define NE_SEGMENT_DATA 0x0001U
#define NE_SEGMENT_MOVEABLE 0x0010U
#define NE_SEGMENT_READ_ONLY 0x0080U

#define NE_ENTRY_EXPORTED 0x01U
#define NE_ENTRY_SHARED_DATA 0x02U
#define NE_CONSTANT_SEGMENT 0xFEU /* in an entry whose offset is its whole value */

typedef struct ne_span {
    const uint8_t *bytes;
    size_t size;
} ne_span;

/* The tables that outlive loading. Their readers check every byte, so the guest may change them. */
typedef struct ne_exports {
    ne_span entries;
    ne_span names[2]; /* resident, then non-resident */
} ne_exports;

typedef struct ne_file {
    const char *path;
    ne_span whole;
    const uint8_t *header;
    char name[NE_NAME_SIZE];
    uint16_t flags;
    uint16_t data_segment; /* segments count from 1; 0 is none */
    uint16_t heap_size, stack_size;
    uint16_t code_segment, ip;
    uint16_t stack_segment, sp;
    uint16_t segment_count, module_count;
    ne_span segments, modules, imported_names;
    ne_exports exports;
} ne_file;

/* Checks the header, the tables' places and every segment's extent. Fails with EMU16_BAD_FILE. */
emu16_status ne_open(ne_file *file, const char *path, ne_span bytes, emu16_error *error);

/* Returns EMU16_BAD_FILE, with "<path> is a damaged NE file: <cause>" as the error. */
emu16_status ne_fail(const ne_file *file, emu16_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef struct ne_segment {
    uint16_t flags;
    uint32_t size; /* in memory */
    ne_span data;
    ne_span relocations;
} ne_segment;

/* `number` must be from 1 to `segment_count`. */
ne_segment ne_segment_at(const ne_file *file, unsigned number);

/* Fills `segment->size` zeroed bytes, expanding iterated data. False if that is malformed. */
bool ne_unpack(const ne_segment *segment, uint8_t *to);

/* The name of imported module `number`, from 1, or the imported name at `offset`. False if none. */
bool ne_module_name(const ne_file *file, unsigned number, char name[NE_NAME_SIZE]);
bool ne_imported_name(const ne_file *file, unsigned offset, char name[NE_NAME_SIZE]);

typedef enum ne_target {
    NE_TARGET_INTERNAL, /* `first` is a segment and `second` an offset; or FFh and an ordinal */
    NE_TARGET_ORDINAL,  /* a module and an ordinal */
    NE_TARGET_NAME,     /* a module and an offset into the imported names */
    NE_TARGET_X87       /* turns an x87 instruction into a call to an emulator */
} ne_target;

typedef struct ne_relocation {
    uint8_t source;
    ne_target target;
    bool is_additive;
    uint16_t site, first, second;
} ne_relocation;

size_t ne_relocation_count(const ne_segment *segment);
ne_relocation ne_relocation_at(const ne_segment *segment, size_t index);

/* A segment's bytes under relocation. `sites_left` starts at `size` and ends chains that loop. */
typedef struct ne_image {
    uint8_t *bytes;
    uint32_t size, sites_left;
} ne_image;

/* Patches each of the relocation's sites. Returns NULL, or what is wrong with it. */
const char *ne_relocate(ne_image *image, const ne_relocation *relocation, emu16_far value);

typedef struct ne_entry {
    uint16_t ordinal;
    uint8_t flags;
    uint8_t segment;
    uint16_t offset;
} ne_entry;

/* Start from {.rest = exports->entries}. */
typedef struct ne_entry_cursor {
    ne_span rest;
    uint16_t ordinal;
    uint8_t left, kind;
} ne_entry_cursor;

/* Each gives false if there is no such entry. A search walks the table from its start. */
bool ne_next_entry(ne_entry_cursor *cursor, ne_entry *entry);
bool ne_find_entry(const ne_exports *exports, uint16_t ordinal, ne_entry *entry);

/* Ignores case. 0 if no export has the name. */
uint16_t ne_find_ordinal(const ne_exports *exports, const char *name);
/* False if that export has no name. */
bool ne_find_name(const ne_exports *exports, uint16_t ordinal, char name[NE_NAME_SIZE]);

#endif
