/* Loops that each do one kind of work: against emu2, or against Unicorn with nothing of emu16's. */
#include <string.h>

#include "bare.h"
#include "base/array.h"
#include "base/bytes.h"
#include "decode/opcodes.h"
#include "speed.h"

#define BODY_OFFSET 0x40U /* in the file */
#define TURNS_PER_ROUND 50000U
#define MOST_BYTES_READ (10 * TURNS_PER_ROUND)

/* clang-format off */
/* It leaves an open file in BX. The bodies know its addresses. */
static const uint8_t prologue[] = {
    0xEB, 0x1C,                    /* jmp short start */
    0xCF,                          /* handler: iret */
    0xCB,                          /* far_function: retf */
    0x50,                          /* near_function: push ax */
    0x58,                          /* pop ax */
    0xC3,                          /* ret */
    0x41,                          /* name: db 'A', which the next byte ends */
    0x00, 0x00,                    /* variable: dw 0 */
    0x03, 0x01, 0x00, 0x00,        /* far_pointer: dd far_function */
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, /* a stack */
    0x8C, 0x0E, 0x0C, 0x01,        /* start: mov [far_pointer + 2], cs */
    0xB8, 0x60, 0x25,              /* mov ax, 2560h */
    0xBA, 0x02, 0x01,              /* mov dx, handler */
    0xCD, 0x21,                    /* int 21h */
    0xB8, 0x02, 0x3D,              /* mov ax, 3D02h */
    0xBA, 0x07, 0x01,              /* mov dx, name */
    0xCD, 0x21,                    /* int 21h */
    0x93,                          /* xchg bx, ax */
};
/* clang-format on */

typedef struct loop {
    const char *name;
    uint16_t rounds;
    uint8_t body[24];
    size_t size;
} loop;

#define CODE(...)                                                                                  \
    {__VA_ARGS__}, sizeof(const uint8_t[])                                                         \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

static const loop plain_loops[] = {
    /* mov ah, 30h; int 21h */
    {"A trivial INT 21h", 20, CODE(0xB4, 0x30, 0xCD, 0x21)},
    /* mov ah, 2Ch; int 21h */
    {"Reading the clock", 10, CODE(0xB4, 0x2C, 0xCD, 0x21)},
    /* mov ah, 2; mov dl, 78h; int 21h */
    {"One byte to the console", 10, CODE(0xB4, 0x02, 0xB2, 0x78, 0xCD, 0x21)},
    /* mov ah, 40h; mov cx, 1; mov dx, 8000h; int 21h */
    {"One byte to a file", 10, CODE(0xB4, 0x40, 0xB9, 0x01, 0x00, 0xBA, 0x00, 0x80, 0xCD, 0x21)},
    /* mov ah, 3Fh; mov cx, 1; mov dx, 8000h; int 21h */
    {"One byte from a file", 10, CODE(0xB4, 0x3F, 0xB9, 0x01, 0x00, 0xBA, 0x00, 0x80, 0xCD, 0x21)},
    /* mov dx, 3DAh; in al, dx */
    {"Reading a port", 20, CODE(0xBA, 0xDA, 0x03, 0xEC)},
    /* int 60h */
    {"The program's own interrupt handler", 40, CODE(0xCD, 0x60)},
    /* inc word [108h] */
    {"Data in a page with code", 100, CODE(0xFF, 0x06, 0x08, 0x01)},
    /* mov sp, 11Eh; call 104h */
    {"The stack in a page with code", 50, CODE(0xBC, 0x1E, 0x01, 0xE8, 0xBE, 0xFF)},
    /* call far [10Ah] */
    {"An indirect far call", 100, CODE(0xFF, 0x1E, 0x0A, 0x01)},
    /* mov cx, 1000; loop $ */
    {"`LOOP $`", 1, CODE(0xB9, 0xE8, 0x03, 0xE2, 0xFE)},
    /* mov cx, 20; inc ax; loop to the inc */
    {"A short loop by `LOOP`", 10, CODE(0xB9, 0x14, 0x00, 0x40, 0xE2, 0xFD)},
};

static const loop changing_loops[] = {
    /* mov [the immediate below], di; jmp short $+2; mov ax, 0 */
    {"Self-modifying code", 2, CODE(0x89, 0x3E, 0x47, 0x01, 0xEB, 0x00, 0xB8, 0x00, 0x00)},
    /* mov dx, di; mov di, 2000h; mov si, 104h; mov cx, 3; rep movsb; mov di, dx; call 2000h */
    {"Loading an overlay and calling it", 1,
     CODE(0x89, 0xFA, 0xBF, 0x00, 0x20, 0xBE, 0x04, 0x01, 0xB9, 0x03, 0x00, 0xF3, 0xA4, 0x89, 0xD7,
          0xE8, 0xAE, 0x1E)},
};

typedef struct program {
    uint8_t bytes[0x80];
    size_t size;
} program;

static program assemble(const loop *l)
{
    program p;
    memset(p.bytes, OPCODE_NOP, sizeof p.bytes);
    memcpy(p.bytes, prologue, sizeof prologue);
    uint8_t *body = p.bytes + BODY_OFFSET;
    body[-6] = 0xBD; /* mov bp, rounds */
    store16(body - 5, l->rounds);
    body[-3] = 0xBF; /* mov di, turns */
    store16(body - 2, TURNS_PER_ROUND);
    const uint8_t epilogue[] = {0x4F, 0x75, (uint8_t)(-3 - l->size), /* dec di; jnz */
                                0x4D, 0x75, (uint8_t)(-9 - l->size), /* dec bp; jnz */
                                0xB8, 0x00, 0x4C,
                                0xCD, 0x21}; /* exit */
    memcpy(mempcpy(body, l->body, l->size), epilogue, sizeof epilogue);
    p.size = BODY_OFFSET + l->size + sizeof epilogue;
    return p;
}

static double run_bare(void *context)
{
    const program *p = context;
    const double start = cpu_seconds();
    bare_run_com(p->bytes, p->size);
    return cpu_seconds() - start;
}

static double run_in_machine(void *context)
{
    const double start = cpu_seconds();
    emu16 *m = require_machine(emu16_create, (emu16_options){.program = context});
    require_status(m, emu16_run(m), EMU16_EXITED);
    emu16_destroy(m);
    return cpu_seconds() - start;
}

void measure_loops(const settings *s)
{
    static const uint8_t zeros[MOST_BYTES_READ];
    (void)scratch_file("a", zeros, sizeof zeros);
    for (const loop *l = plain_loops; l < plain_loops + COUNT_OF(plain_loops); l++) {
        const program p = assemble(l);
        (void)scratch_file("loop.com", p.bytes, p.size);
        const target t = {l->name, "emu2", WITHIN, 1};
        (void)race_emu2(s, &t, scratch_folder(), WORDS("loop.com"));
    }
    for (const loop *l = changing_loops; l < changing_loops + COUNT_OF(changing_loops); l++) {
        program p = assemble(l);
        const char *path = scratch_file("loop.com", p.bytes, p.size);
        if (is_wanted(s, l->name))
            print_target(&(target){l->name, "bare Unicorn", WITHIN, 1.5},
                         compare((subject){run_in_machine, (void *)path}, (subject){run_bare, &p},
                                 s->pairs));
    }
}
