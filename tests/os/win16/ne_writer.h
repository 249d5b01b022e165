/* Writes NE files with features and flaws that Open Watcom's linker never produces. */
#ifndef TESTS_NE_WRITER_H
#define TESTS_NE_WRITER_H

#include <stddef.h>
#include <stdint.h>

#define NE_HEADER_AT 0x40
#define NE_FILE_CAPACITY 4096

typedef struct piece {
    const void *bytes;
    size_t size;
} piece;

#define BYTES(...) ((piece){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})
#define WORD(value) (uint8_t)(value), (uint8_t)((value) >> 8)

typedef struct segment_plan {
    uint16_t flags; /* 100h is added if there are relocations */
    uint16_t size;
    piece data;
    piece relocations; /* 8 bytes each */
} segment_plan;

/* Lists end with a zeroed item. A program's DGROUP and stack are segment 2; all start at 1:0. */
typedef struct ne_plan {
    const char *name;
    uint16_t flags;
    segment_plan segments[6];
    const char *modules[4];
    const char *imported_name; /* its offset among the imported names is 1 */
    piece entries;
    const char *exports[4]; /* ordinals 1, 2, ...; the first is resident, the others are not */
} ne_plan;

typedef struct ne_bytes {
    uint8_t bytes[NE_FILE_CAPACITY];
    size_t size;
} ne_bytes;

ne_bytes ne_build(const ne_plan *plan);

/* Writes <name>.DLL or <name>.EXE in the scratch folder, and returns its path. */
const char *ne_write(const ne_plan *plan);

#endif
