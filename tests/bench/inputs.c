#include "inputs.h"

#include <stdio.h>
#include <unistd.h>

#include "measure.h"

#define CHURNING_BLOCKS 500
#define SYMBOLS_PER_SEGMENT 1000
#define SYMBOL_SIZE 8

const char *make_input(const char *pattern, unsigned size, void (*write)(FILE *file, unsigned size))
{
    const char *path = scratch_path(formatted(pattern, size));
    if (access(path, F_OK) == 0)
        return path;
    FILE *file = fopen(path, "w");
    require(file != NULL, formatted("cannot make %s", path));
    write(file, size);
    require(fclose(file) == 0, formatted("cannot write %s", path));
    return path;
}

static void write_churn(FILE *file, unsigned operations)
{
    unsigned live[CHURNING_BLOCKS] = {0};
    uint32_t random = 0;
    for (unsigned id = 1; id <= operations; id++) {
        unsigned *block = &live[random_below(&random, CHURNING_BLOCKS)];
        if (*block != 0)
            fprintf(file, "f %u\n", *block);
        else
            fprintf(file, "a %u %u\n", id,
                    1 + random_below(&random, 8U << random_below(&random, 7)));
        *block = *block != 0 ? 0 : id;
    }
}

const char *churning_trace(unsigned operations)
{
    return make_input("churn-%u.trace", operations, write_churn);
}

static void write_growth(FILE *file, unsigned kib)
{
    uint32_t random = 0;
    for (unsigned id = 1, live = 0; live < kib * 1024; id++) {
        const unsigned size = 1 + random_below(&random, 500);
        fprintf(file, "a %u %u\n", id, size);
        if (id % 8 == 0)
            fprintf(file, "f %u\n", id - 4);
        live += id % 8 == 4 ? 0 : size;
    }
}

const char *growing_trace(unsigned kib)
{
    return make_input("growth-%u.trace", kib, write_growth);
}

emu16_label symbol_name(unsigned index)
{
    emu16_label name;
    snprintf(name.text, sizeof name.text, "function_%x", index * 2654435761U);
    return name;
}

/* As Microsoft's LINK writes it. */
static void write_map(FILE *file, unsigned symbols)
{
    const unsigned segment_size = SYMBOLS_PER_SEGMENT * SYMBOL_SIZE;
    fputs(" Start  Stop   Length Name                   Class\n", file);
    for (unsigned at = 0; at < symbols * SYMBOL_SIZE; at += segment_size)
        fprintf(file, " %05XH %05XH %05XH PART%X_TEXT CODE\n", at, at + segment_size - 1,
                segment_size, at);
    fputs("\n  Address         Publics by Value\n\n", file);
    for (unsigned i = 0, at = 0; i < symbols; i++, at += SYMBOL_SIZE)
        fprintf(file, " %04X:%04X       _%s\n", at / segment_size * segment_size / 16,
                at % segment_size, symbol_name(i).text);
    for (unsigned at = 0; at < symbols * SYMBOL_SIZE; at += SYMBOL_SIZE) {
        const unsigned offset = at % segment_size;
        if (offset == 0)
            fprintf(file, "\nLine numbers for P%X.OBJ(p%x.c) segment PART%X_TEXT\n\n", at, at, at);
        fprintf(file, " %5u %04X:%04X\n", offset + 1, (at - offset) / 16, offset);
    }
    fputs("\nProgram entry point at 0000:0100\n", file);
}

static void write_program(FILE *file, unsigned symbols)
{
    (void)symbols;
    fputs("\xCD\x20", file); /* int 20h */
}

const char *program_with_symbols(unsigned symbols)
{
    (void)make_input("s%u.map", symbols, write_map);
    return make_input("s%u.com", symbols, write_program);
}

static void write_batch(FILE *file, unsigned lines)
{
    fputs("@echo off\r\n", file);
    for (unsigned i = 0; i < lines / 2; i++)
        fprintf(file, "set N=%u\r\nif %%N%%==%u echo %%N%% >> log.txt\r\n", i, i & ~1U);
}

const char *batch_file(unsigned lines)
{
    return make_input("b%u.bat", lines, write_batch);
}

static void write_paging(FILE *file, unsigned thousands)
{
    /* clang-format off */
    static const uint8_t code[] = {
    0xB4, 0x43,                    /* mov ah, 43h */
    0xBB, 0x40, 0x00,              /* mov bx, 64 */
    0xCD, 0x67,                    /* int 67h */
    0xB4, 0x41,                    /* mov ah, 41h */
    0xCD, 0x67,                    /* int 67h */
    0x8E, 0xC3,                    /* mov es, bx */
    0xB9, 0xE8, 0x03,              /* round: mov cx, 1000 */
    0x89, 0xCB,                    /* page: mov bx, cx */
    0x83, 0xE3, 0x3F,              /* and bx, 63 */
    0xB8, 0x00, 0x44,              /* mov ax, 4400h */
    0xCD, 0x67,                    /* int 67h */
    0x26, 0x89, 0x0E, 0x00, 0x00,  /* mov [es:0], cx */
    0xE2, 0xEF,                    /* loop page */
    0x4D,                          /* dec bp */
    0x75, 0xE9,                    /* jnz round */
    0xB4, 0x45,                    /* mov ah, 45h */
    0xCD, 0x67,                    /* int 67h */
    0xC3,                          /* ret */
    };
    /* clang-format on */
    fprintf(file, "\xBD%c%c", thousands & 0xFF, thousands >> 8); /* mov bp, thousands */
    fwrite(code, 1, sizeof code, file);
}

const char *paging_program(unsigned thousands)
{
    return make_input("p%u.com", thousands, write_paging);
}

static void write_functions(FILE *file, unsigned functions)
{
    static const uint8_t body[] = {0x03, 0x07, 0xC3}; /* add ax, [bx]; ret */
    /* A call is as long as a function, so each has the same distance to go. */
    const unsigned distance = (functions - 1) * (unsigned)sizeof body + 2;
    for (unsigned i = 0; i < functions; i++)
        fprintf(file, "\xE8%c%c", distance & 0xFF, distance >> 8);
    fputs("\xCD\x20", file); /* int 20h */
    for (unsigned i = 0; i < functions; i++)
        fwrite(body, 1, sizeof body, file);
}

const char *program_with_functions(unsigned functions)
{
    return make_input("f%u.com", functions, write_functions);
}
