#include "support/period.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "base/bytes.h"

#define DGROUP (PERIOD_DATA / 16)
#define MAIN_SIZE 14
#define POKE_SIZE 13
#define STACK_SEGMENT 5
#define STACK_SIZE 0x100

static const uint8_t image[0x50] = {
    /* mov ax,DGROUP; mov ds,ax; call main; mov ah,4Ch; int 21h */
    0xB8, DGROUP, 0x00, 0x8E, 0xD8, 0xE8, 0x08, 0x00, 0xB4, 0x4C, 0xCD, 0x21,
    /* push bp; mov bp,sp; mov ax,7; push ax; call poke; inc sp; inc sp; pop bp; ret */
    [PERIOD_MAIN] = 0x55, 0x8B, 0xEC, 0xB8, 0x07, 0x00, 0x50, 0xE8, 0x06, 0x00, 0x44, 0x44, 0x5D,
    0xC3,
    /* push bp; mov bp,sp; sub sp,6; mov ax,[bp+4]; mov sp,bp; pop bp; ret */
    [PERIOD_POKE] = 0x55, 0x8B, 0xEC, 0x83, 0xEC, 0x06, 0x8B, 0x46, 0x04, 0x8B, 0xE5, 0x5D, 0xC3,
    /* push bp; mov bp,sp; pop bp; ret */
    [PERIOD_BY_POINTER] = 0x55, 0x8B, 0xEC, 0x5D, 0xC3};

const char period_map[] = " Start  Stop   Length Name   Class\n"
                          " 00000H 00034H 00035H _TEXT  CODE\n"
                          " 00040H 0004FH 00010H _DATA  DATA\n"
                          " 00050H 0014FH 00100H STACK  STACK\n\n"
                          "  Address         Publics by Value\n"
                          " 0000:0000       __astart\n"
                          " 0000:0010       _main\n"
                          " 0004:0000       _head\n\n"
                          "Program entry point at 0000:0000\n";

static void put_bytes(period_file *file, const void *bytes, size_t size)
{
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

/* Each letter takes an argument: a byte, a word, a long, or a string that is counted or NUL-ended.
 */
static void put(period_file *file, const char *fields, ...)
{
    va_list arguments;
    va_start(arguments, fields);
    for (; *fields != '\0'; fields++) {
        if (*fields == 'c' || *fields == 'z') {
            const char *text = va_arg(arguments, const char *);
            if (*fields == 'c')
                file->bytes[file->size++] = (uint8_t)strlen(text);
            put_bytes(file, text, strlen(text) + (*fields == 'z'));
        } else {
            store32(file->bytes + file->size, va_arg(arguments, unsigned));
            file->size += *fields == 'b' ? 1 : *fields == 'w' ? 2 : 4;
        }
    }
    va_end(arguments);
}

period_file period_program(void)
{
    period_file file = {.bytes = "MZ", .size = 2};
    put(&file, "wwwwwwwwwlwwl", PERIOD_HEADER_SIZE + (int)sizeof image, 1, 1, 2, STACK_SIZE / 16,
        0xFFFF, STACK_SEGMENT, STACK_SIZE, 0, 0, 0x1C, 0, 1);
    put_bytes(&file, image, sizeof image);
    return file;
}

period_file period_packed_program(void)
{
    enum {
        PACKED_SIZE = 0x40,
        HEADER = 16,
        STUB = 258,
        RELOCATIONS = 34,
        KEPT = 0x35,
        COPIED = 2
    };
    enum {
        BLOCK = HEADER + STUB + RELOCATIONS
    };
    period_file file = {.bytes = "MZ", .size = 2};
    put(&file, "wwwwwwwwwwwwwl", PERIOD_HEADER_SIZE + PACKED_SIZE + BLOCK, 1, 0, 2, 0x20, 0xFFFF,
        0x20, 0x80, 0, HEADER, PACKED_SIZE / 16, 0x1C, 0, 0);
    put_bytes(&file, image, KEPT);
    put(&file, "bwb", 0, (int)sizeof image - KEPT - COPIED, 0xB1);
    put(&file, "wwbw", 0, COPIED, 0xB2, 0xFFFF);
    put(&file, "lwwwww", 0, 0, BLOCK, STACK_SIZE, STACK_SEGMENT, (int)sizeof image / 16);
    put_bytes(&file, "RB", 2);
    /* In place of the code that unpacks: mov ax,4C63h; int 21h */
    put(&file, "bwbb", 0xB8, 0x4C63, 0xCD, 0x21);
    memset(file.bytes + file.size, 0x90, STUB - 5);
    file.size += STUB - 5;
    put(&file, "ww", 1, 1);
    file.size += RELOCATIONS - 4;
    return file;
}

/* ---- CodeView 3 ---- */

/* A record's length comes first, in `length_size` bytes. */
#define RECORD(file, length_size, ...)                                                             \
    do {                                                                                           \
        const size_t start_ = (file)->size += (length_size);                                       \
        put(file, __VA_ARGS__);                                                                    \
        (file)->bytes[start_ - (length_size)] = (uint8_t)((file)->size - start_);                  \
    } while (0)

static void put_codeview_types(period_file *file)
{
    enum {
        INDEX = 0x83,
        NAME = 0x82,
        LIST = 0x7F,
        CHAR = 0x80,
        INT = 0x81
    };
#define TYPE(...)                                                                                  \
    put(file, "bw", 1, 0), file->size -= 2;                                                        \
    RECORD(file, 2, __VA_ARGS__)
    TYPE("bbbbwbwbc", 0x79, 14 * 8, 4, INDEX, 0x201, INDEX, 0x202, NAME, "node");
    TYPE("bbwbwbwbw", LIST, INDEX, 0x203, INDEX, 0x204, INDEX, 0x205, INDEX, 0x206);
    TYPE("bbcbbcbbcbbcb", LIST, NAME, "next", 0, NAME, "name", 2, NAME, "low", 12, NAME, "high",
         12);
    TYPE("bbbw", 0x7A, 0x74, INDEX, 0x200);
    TYPE("bbbw", 0x78, 10 * 8, INDEX, CHAR);
    TYPE("bbbb", 0x5C, 3, 0x7C, 0);
    TYPE("bbbb", 0x5C, 5, 0x7C, 3);
    TYPE("bbbwbbb", 0x75, 0x80, INDEX, INT, 0x63, 0, 0x80);
    TYPE("bbbw", 0x78, 6 * 8, INDEX, CHAR);
#undef TYPE
}

static void put_codeview_symbols(period_file *file)
{
    enum {
        INT = 0x81,
        FUNCTION = 0x207,
        SI = 14
    };
    RECORD(file, 1, "bwwwwwwbc", 1, PERIOD_MAIN, FUNCTION, MAIN_SIZE, 3, 12, 0, 0, "main");
    RECORD(file, 1, "b", 2);
    RECORD(file, 1, "bwwwwwwbc", 1, PERIOD_POKE, FUNCTION, POKE_SIZE, 6, 9, 0, 0, "poke");
    RECORD(file, 1, "bwwc", 4, 4, INT, "index");
    RECORD(file, 1, "bwwc", 4, -6, 0x208, "buffer");
    RECORD(file, 1, "bwbc", 0x0D, INT, SI, "count");
    RECORD(file, 1, "b", 2);
    RECORD(file, 1, "bwwwc", 5, 0, DGROUP, 0x200, "head");
}

/* The publics, types, symbols and lines start at starts[1] to starts[4], and end at starts[5]. */
static void put_codeview_tables(period_file *file, size_t starts[static 6])
{
    starts[1] = file->size;
    put(file, "wwwcwwwcwwwc", 0, 0, 0, "__astart", PERIOD_MAIN, 0, 0, "_main", 0, DGROUP, 0,
        "_head");
    starts[2] = file->size;
    put_codeview_types(file);
    starts[3] = file->size;
    put_codeview_symbols(file);
    starts[4] = file->size;
    put(file, "cwwwwwww", "T.C", 3, 2, PERIOD_MAIN, 3, PERIOD_POKE, 4, PERIOD_POKE_BODY);
    starts[5] = file->size;
}

void period_add_first_codeview(period_file *file)
{
    enum {
        HEADER_SIZE = 22
    };
    size_t starts[6];
    period_file tables = {0};
    put_codeview_tables(&tables, starts);
    const size_t base = file->size;
    file->size += HEADER_SIZE;
    put(file, "wwwllll", 0, 0, PERIOD_DATA, 0, 0, 0, 0);
    for (size_t i = 1; i < 5; i++)
        put(file, "w", (int)(starts[i + 1] - starts[i]));
    put(file, "c", "SLIBC.LIB(t)");
    for (size_t i = 0; i < 5; i++)
        store32(file->bytes + base + 4 * i,
                (uint32_t)(i == 0 ? base + HEADER_SIZE : file->size + starts[i]));
    put_bytes(file, tables.bytes, tables.size);
    put_bytes(file, "DNRB", 4);
    put(file, "l", (int)base);
}

void period_add_codeview(period_file *file)
{
    const size_t base = file->size;
    size_t starts[7];
    put_bytes(file, "NB02....", 8);
    starts[0] = file->size;
    put(file, "wwwwwbbc", 0, 0, PERIOD_DATA, 0, 0, 1, 0, "t.obj");
    put_codeview_tables(file, starts);
    put(file, "cc", "", "SLIBCE.LIB");
    starts[6] = file->size;
    store32(file->bytes + base + 4, (uint32_t)(file->size - base));
    put(file, "w", 6);
    for (int i = 0; i < 6; i++)
        put(file, "wwlw", 0x101 + i, 1, (int)(starts[i] - base), (int)(starts[i + 1] - starts[i]));
    put_bytes(file, "NB02", 4);
    put(file, "l", (int)(file->size + 4 - base));
}

/* ---- Borland ---- */

static void add_borland(period_file *file, bool is_wide)
{
    static const char names[] = "__astart\0_main\0_head\0index\0buffer\0count\0poke\0T\0T.C\0node\0"
                                "next\0name\0low\0high";
    enum {
        START = 1,
        MAIN,
        HEAD,
        INDEX,
        BUFFER,
        COUNT,
        POKE,
        MODULE,
        SOURCE,
        NODE,
        NEXT,
        NAME,
        LOW,
        HIGH
    };
    enum {
        CHAR = 1,
        INT = 3,
        UNSIGNED = 5,
        STRUCT = 7,
        POINTER,
        ARRAY_10,
        ARRAY_6,
        FUNCTION
    };
    put(file, is_wide ? "wwlllllllllllll" : "wwlwwwwwwwwwwww", 0x52FB, is_wide ? 0x401 : 0x208,
        (int)sizeof names, HIGH, FUNCTION, 4, 7, 3, 1, 0, 3, 3, 1, 1, 1);
    put(file, "llbwwbw", 0, 0, 1, 0, 0, 0, 0);

    const char *const symbol = is_wide ? "llwww" : "wwwwb";
    put(file, symbol, START, 0, 0, 0, 0);
    put(file, symbol, MAIN, FUNCTION, PERIOD_MAIN, 0, 0x18);
    put(file, symbol, HEAD, STRUCT, 0, DGROUP, 0);
    put(file, symbol, INDEX, INT, 4, 0, 0x0A);
    put(file, symbol, BUFFER, ARRAY_6, -6, 0, 2);
    put(file, symbol, COUNT, INT, 6, 0, 4);
    put(file, symbol, POKE, FUNCTION, PERIOD_POKE, 0, 0x18);
    put(file, is_wide ? "lbblwwwww" : "wbbwwwwww", MODULE, 1, 9, 7, 1, 1, 1, 1, 1);
    put(file, is_wide ? "ll" : "wl", SOURCE, 0);
    put(file, "wwwwww", 2, PERIOD_MAIN, 3, PERIOD_POKE, 4, PERIOD_POKE_BODY);

    const char *const scope = is_wide ? "lwwlww" : "wwwwww";
    put(file, scope, 0, 0, 0, 0, PERIOD_MAIN, MAIN_SIZE);
    put(file, scope, 4, 1, 0, 0, PERIOD_POKE, POKE_SIZE);
    put(file, scope, 5, 2, 2, 0, PERIOD_POKE_BODY, PERIOD_POKE + POKE_SIZE - PERIOD_POKE_BODY);
    put(file, "wwwwwwww", 1, 0, PERIOD_MAIN, PERIOD_BY_POINTER - PERIOD_MAIN, 1, 3, 1, 1);
    put(file, is_wide ? "wwlw" : "wwww", 1, 1, 1, 3);

    const char *const type = is_wide ? "blwbl" : "bwwbw";
    const char *const range = is_wide ? "blwbllll" : "bwwbwll";
    put(file, range, 0x04, 0, 1, 0, CHAR, INT8_MIN, INT8_MAX, 0);
    put(file, range, 0x05, 0, 2, 0, INT, INT16_MIN, INT16_MAX, 0);
    put(file, range, 0x09, 0, 2, 0, UNSIGNED, 0, UINT16_MAX, 0);
    put(file, type, 0x1E, NODE, 14, 0, 1);
    put(file, type, 0x15, 0, 2, 4, STRUCT);
    put(file, type, 0x1A, 0, 10, 0, CHAR);
    put(file, type, 0x1A, 0, 6, 0, CHAR);
    put(file, type, 0x23, 0, 0, 0, INT);
    put(file, is_wide ? "bllbllbllbll" : "bwwbwwbwwbww", 0, NEXT, POINTER, 0, NAME, ARRAY_10, 3,
        LOW, UNSIGNED, 0x85, HIGH, UNSIGNED);
    put_bytes(file, names, sizeof names);
}

void period_add_borland(period_file *file)
{
    add_borland(file, false);
}

void period_make_count_a_pointer(period_file *file)
{
    /* Its name, its type, SI, no segment and the class of registers. */
    static const uint8_t record[] = {6, 0, 3, 0, 6, 0, 0, 0, 4};
    const uint8_t pointer_type = 8;
    ((uint8_t *)memmem(file->bytes, file->size, record, sizeof record))[2] = pointer_type;
}

void period_add_borland4(period_file *file)
{
    add_borland(file, true);
}

/* ---- MAPSYM ---- */

static void put_padding(period_file *file)
{
    file->size = (file->size + 15) / 16 * 16;
}

void period_add_mapsym(period_file *file)
{
    const char *const segment = "wwwwwwwwwwc";
    put(file, "wwwwwwwbc", 8, 0, 0, 0, 0, 2, 2, 8, "T");
    put_padding(file);
    put(file, segment, 5, 2, 44, 0, 0, 0, 0, 0, 0, 0, "CODE");
    put(file, "wcwcww", 0, "__astart", PERIOD_MAIN, "_main", 25, 36);
    put(file, segment, 2, 1, 35, DGROUP, 0, 0, 0, 0, 0, 0, "DGROUP");
    put(file, "wcw", 0, "_head", 27);
    put_padding(file);
    put(file, "wbb", 0, 10, 3);
}
