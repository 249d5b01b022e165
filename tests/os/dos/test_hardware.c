/* The PC's hardware, its handlers and its waits, each by a program of a few instructions. */
#include "emu16/cmocka.h"
#include "support/rows.h"

typedef struct program {
    const char *name;
    int status;
    const char *input, *budget; /* a wait that is run in full passes its budget */
    const char *code;
    size_t size;
} program;

#define CODE(bytes) bytes, sizeof(bytes) - 1

static const program programs[] = {
    {"a fast timer interrupts four times a tick", 12, "", "1e5",
     CODE("\xB8\x08\x25\xBA\x26\x01\xCD\x21" /* mov ax, 2508h; mov dx, handler; int 21h */
          "\xB0\x36\xE6\x43\xB0\x00"         /* mov al, 36h; out 43h, al; mov al, 0 */
          "\xE6\x40\xB0\x40\xE6\x40"         /* out 40h, al; mov al, 40h; out 40h, al */
          "\x31\xDB"                         /* xor bx, bx */
          "\xF4\xB4\x2C\xCD\x21\x80\xFA\x10" /* again: hlt; mov ah, 2Ch; int 21h; cmp dl, 16 */
          "\x72\xF6\x88\xD8\xB4\x4C\xCD\x21" /* jb again; mov al, bl; mov ah, 4Ch; int 21h */
          "\x43\x50\xB0\x20"                 /* handler: inc bx; push ax; mov al, 20h */
          "\xE6\x20\x58\xCF"                 /* out 20h, al; pop ax; iret */
          )},
    {"the timer counts down from its new value", 15, "", "1e5",
     CODE("\xB0\x34\xE6\x43\xB0\x00"         /* mov al, 34h; out 43h, al; mov al, 0 */
          "\xE6\x40\xB0\x10\xE6\x40"         /* out 40h, al; mov al, 10h; out 40h, al */
          "\xB9\x64\x00"                     /* mov cx, 100 */
          "\xE2\xFE\xB0\x00\xE6\x43"         /* again: loop again; mov al, 0; out 43h, al */
          "\xE4\x40\xE4\x40\xB4\x4C\xCD\x21" /* in al, 40h; in al, 40h; mov ah, 4Ch; int 21h */
          )},
    {"an interrupt that is not ended stays in service", 129, "", "1e5",
     CODE("\xB8\x08\x25\xBA\x1C\x01\xCD\x21" /* mov ax, 2508h; mov dx, handler; int 21h */
          "\x31\xDB\xB9\xC8\x00"             /* xor bx, bx; mov cx, 200 */
          "\xF4\xE2\xFD\xB0\x0B"             /* again: hlt; loop again; mov al, 0Bh */
          "\xE6\x20\xE4\x20\x00\xD8"         /* out 20h, al; in al, 20h; add al, bl */
          "\xB4\x4C\xCD\x21"                 /* mov ah, 4Ch; int 21h */
          "\x80\xC3\x10\xCF"                 /* handler: add bl, 10h; iret */
          )},
    {"a masked interrupt comes when it is unmasked", 2, "", "1e5",
     CODE("\xB8\x1C\x25\xBA\x22\x01\xCD\x21" /* mov ax, 251Ch; mov dx, handler; int 21h */
          "\x31\xDB\xB0\x01\xE6\x21\xF4"     /* xor bx, bx; mov al, 1; out 21h, al; hlt */
          "\xE4\x20\x00\xC3\xB0\x00"         /* in al, 20h; add bl, al; mov al, 0 */
          "\xE6\x21\xB9\x64\x00"             /* out 21h, al; mov cx, 100 */
          "\xE2\xFE\x88\xD8\xB4\x4C"         /* again: loop again; mov al, bl; mov ah, 4Ch */
          "\xCD\x21"                         /* int 21h */
          "\x00\xDB\xCF"                     /* handler: add bl, bl; iret */
          )},
    {"the keyboard acknowledges a command", 250, "", "1e5",
     CODE("\xB0\xED\xE6\x60"         /* mov al, 0EDh; out 60h, al */
          "\xE4\x64\xA8\x01\x74\xFA" /* again: in al, 64h; test al, 1; jz again */
          "\xE4\x60\xB4\x4C\xCD\x21" /* in al, 60h; mov ah, 4Ch; int 21h */
          )},
    {"a polled keyboard gives a scan code", 30, "a", "1e5",
     CODE("\xE4\x60\x84\xC0\x74\xFA" /* again: in al, 60h; test al, al; jz again */
          "\xB4\x4C\xCD\x21"         /* mov ah, 4Ch; int 21h */
          )},
    {"an absent device reads as ones", 255, "", "1e5",
     CODE("\xBA\x01\x02\xEE\xEC" /* mov dx, 201h; out dx, al; in al, dx */
          "\xB4\x4C\xCD\x21"     /* mov ah, 4Ch; int 21h */
          )},
    {"a byte for a serial port is not lost silently", 125, "", "1e5",
     CODE("\xBA\xF8\x03\xEE\xC3" /* mov dx, 3F8h; out dx, al; ret */
          )},
    {"an unused vector is zero", 0, "", "1e5",
     CODE("\xB8\x7D\x35\xCD\x21\x8C\xC0"     /* mov ax, 357Dh; int 21h; mov ax, es */
          "\x09\xD8\x08\xE0\xB4\x4C\xCD\x21" /* or ax, bx; or al, ah; mov ah, 4Ch; int 21h */
          )},
    {"a read goes on after the break handler", 98, "\003a", "1e5",
     CODE("\xB8\x23\x25\xBA\x14\x01\xCD\x21" /* mov ax, 2523h; mov dx, handler; int 21h */
          "\x31\xDB\xB4\x08\xCD\x21\x00\xD8" /* xor bx, bx; mov ah, 8; int 21h; add al, bl */
          "\xB4\x4C\xCD\x21"                 /* mov ah, 4Ch; int 21h */
          "\x43\xCF"                         /* handler: inc bx; iret */
          )},
    {"a break handler may end the program", 130, "\003a", "1e5",
     CODE("\xB8\x23\x25\xBA\x0D\x01\xCD\x21" /* mov ax, 2523h; mov dx, handler; int 21h */
          "\xB4\x08\xCD\x21\xC3"             /* mov ah, 8; int 21h; ret */
          "\xF9\xCB"                         /* handler: stc; retf */
          )},
    {"a break with no handler ends the program", 130, "\003", "1e5",
     CODE("\xB4\x01\xCD\x21\xC3" /* mov ah, 1; int 21h; ret */
          )},
    {"int 1bh is heeded by the next character call", 7, "", "1e5",
     CODE("\xB8\x23\x25\xBA\x0F\x01\xCD\x21" /* mov ax, 2523h; mov dx, handler; int 21h */
          "\xCD\x1B\xB4\x0B\xCD\x21\xC3"     /* int 1Bh; mov ah, 0Bh; int 21h; ret */
          "\xB0\x07\xB4\x4C\xCD\x21"         /* handler: mov al, 7; mov ah, 4Ch; int 21h */
          )},
    {"a critical error is retried and then failed", 87, "", "1e5",
     CODE("\xB8\x24\x25\xBA\x1E\x01\xCD\x21" /* mov ax, 2524h; mov dx, handler; int 21h */
          "\xB4\x40\xBB\x04\x00\xB9\x01\x00" /* mov ah, 40h; mov bx, 4; mov cx, 1 */
          "\xCD\x21\xB4\x59\xCD\x21"         /* int 21h; mov ah, 59h; int 21h */
          "\x02\x06\x29\x01\xB4\x4C\xCD\x21" /* add al, [codes]; mov ah, 4Ch; int 21h */
          "\x2E\x01\x3E\x29\x01"             /* handler: add [cs:codes], di */
          "\x2E\xA0\x29\x01\x48\xCF"         /* mov al, [cs:codes]; dec ax; iret */
          "\x00\x00"                         /* codes: dw 0 */
          )},
    {"an ignored critical error counts the bytes as written", 9, "", "1e5",
     CODE("\xB8\x24\x25\xBA\x16\x01\xCD\x21" /* mov ax, 2524h; mov dx, handler; int 21h */
          "\xB4\x40\xBB\x04\x00\xB9\x09\x00" /* mov ah, 40h; mov bx, 4; mov cx, 9 */
          "\xCD\x21\xB4\x4C\xCD\x21"         /* int 21h; mov ah, 4Ch; int 21h */
          "\xB0\x00\xCF"                     /* handler: mov al, 0; iret */
          )},
    {"a critical error handler may end the program", 130, "", "1e5",
     CODE("\xB8\x24\x25\xBA\x13\x01\xCD\x21" /* mov ax, 2524h; mov dx, handler; int 21h */
          "\xB4\x40\xBB\x04\x00\xB9\x01\x00" /* mov ah, 40h; mov bx, 4; mov cx, 1 */
          "\xCD\x21\xC3"                     /* int 21h; ret */
          "\xB0\x02\xCF"                     /* handler: mov al, 2; iret */
          )},
    {"the cmos has the century and the year in bcd", 0x19 + 0x95, "", "1e5",
     CODE("\xB0\x32\xE6\x70\xE4\x71\x88\xC3" /* mov al, 32h; out 70h, al; in al, 71h; mov bl, al */
          "\xB0\x09\xE6\x70\xE4\x71\x00\xD8" /* mov al, 9; out 70h, al; in al, 71h; add al, bl */
          "\xB4\x4C\xCD\x21"                 /* mov ah, 4Ch; int 21h */
          )},
    {"the keyboard controller passes its self-test", 0x55, "", "1e5",
     CODE("\xB0\xAA\xE6\x64\xE4\x60" /* mov al, 0AAh; out 64h, al; in al, 60h */
          "\xB4\x4C\xCD\x21"         /* mov ah, 4Ch; int 21h */
          )},
    {"a controller that is set up to end its interrupts has none in service", 0, "", "1e5",
     CODE("\xB8\x08\x25\xBA\x23\x01\xCD\x21" /* mov ax, 2508h; mov dx, handler; int 21h */
          "\xB0\x11\xE6\x20\xB0\x08\xE6\x21" /* mov al, 11h; out 20h, al; mov al, 8; out 21h, al */
          "\xB0\x04\xE6\x21\xB0\x03\xE6\x21" /* mov al, 4; out 21h, al; mov al, 3; out 21h, al */
          "\xB0\x0B\xE6\x20\xF4"             /* mov al, 0Bh; out 20h, al; hlt */
          "\xB8\x01\x4C\xCD\x21\x90"         /* mov ax, 4C01h; int 21h; nop */
          "\xE4\x20\xB4\x4C\xCD\x21"         /* handler: in al, 20h; mov ah, 4Ch; int 21h */
          )},
    {"read-back gives the timer's output and mode", 0xB6, "", "1e5",
     CODE("\xB0\xB6\xE6\x43\x31\xC0" /* mov al, 0B6h; out 43h, al; xor ax, ax */
          "\xE6\x42\xE6\x42"         /* out 42h, al; out 42h, al */
          "\xB0\xE8\xE6\x43\xE4\x42" /* mov al, 0E8h; out 43h, al; in al, 42h */
          "\xB4\x4C\xCD\x21"         /* mov ah, 4Ch; int 21h */
          )},
    {"waits for the retrace and for its end both finish", 0, "", "1e5",
     CODE("\xBA\xDA\x03"         /* mov dx, 3DAh */
          "\xEC\x24\x08\x74\xFB" /* display: in al, dx; and al, 8; jz display */
          "\xEC\x24\x08\x75\xFB" /* retrace: in al, dx; and al, 8; jnz retrace */
          "\xB4\x4C\xCD\x21"     /* mov ah, 4Ch; int 21h */
          )},
    {"a child is loaded high", 208, "", "1e5",
     CODE("\x80\x3E\x80\x00\x00\x8C\xC8"     /* cmp byte [80h], 0; mov ax, cs */
          "\x75\x2C\xBB\x00\x10\xB4\x4A"     /* jne report; mov bx, 1000h; mov ah, 4Ah */
          "\xCD\x21\xBB\x01\x00\xB8\x03\x58" /* int 21h; mov bx, 1; mov ax, 5803h */
          "\xCD\x21\xBB\x80\x00\xB8\x01\x58" /* int 21h; mov bx, 80h; mov ax, 5801h */
          "\xCD\x21\x8C\x0E\x48\x01"         /* int 21h; mov [block + 4], cs */
          "\xBB\x44\x01\xBA\x3B\x01"         /* mov bx, block; mov dx, name */
          "\xB8\x00\x4B\xCD\x21\xB4\x4D"     /* mov ax, 4B00h; int 21h; mov ah, 4Dh */
          "\xCD\x21\x88\xC4"                 /* int 21h; mov ah, al */
          "\x88\xE0\xB4\x4C\xCD\x21"         /* report: mov al, ah; mov ah, 4Ch; int 21h */
          "\x54\x45\x53\x54\x2E\x43\x4F\x4D" /* name: TEST.COM */
          "\x00"                             /* db 0 */
          "\x00\x00\x3B\x01\x00\x00"         /* block: dw 0, name, 0 */
          )},
    {"lock goes before anything", 53, "", "1e5",
     CODE("\xF0\xB0\x30"                     /* lock mov al, 30h */
          "\x2E\xF0\x02\x06\x0D\x01\xB4\x4C" /* cs lock add al, [five]; mov ah, 4Ch */
          "\xCD\x21"                         /* int 21h */
          "\x05"                             /* five: db 5 */
          )},
    {"lock goes before a port or an interrupt", 7, "", "1e5",
     CODE("\xB0\x02\xF0\xE6\x61" /* mov al, 2; lock out 61h, al */
          "\xB0\x00\xF0\xE4\x61" /* mov al, 0; lock in al, 61h */
          "\x24\x03\x88\xC2"     /* and al, 3; mov dl, al */
          "\xB4\x30\xF0\xCD\x21" /* mov ah, 30h; lock int 21h */
          "\x00\xD0\xB4\x4C"     /* add al, dl; mov ah, 4Ch */
          "\xCD\x21"             /* int 21h */
          )},
    {"test has a second encoding", 4, "", "1e5",
     CODE("\xB0\x00"                 /* mov al, 0 */
          "\x40\xF6\xC8\x04\x74\xFA" /* again: inc ax; test al, 4; jz again */
          "\xB4\x4C\xCD\x21"         /* mov ah, 4Ch; int 21h */
          )},
    {"polling the tick count skips a minute", 4, "", "2e6",
     CODE("\x6A\x40\x07"                     /* push 40h; pop es */
          "\x26\xA1\x6C\x00\x3D\x44\x04"     /* again: mov ax, [es:6Ch]; cmp ax, 1092 */
          "\x72\xF7\x88\xE0\xB4\x4C\xCD\x21" /* jb again; mov al, ah; mov ah, 4Ch; int 21h */
          )},
    {"polling the time of day skips a minute", 1, "", "1e5",
     CODE("\xB4\x2C\xCD\x21\xE3\xFA" /* again: mov ah, 2Ch; int 21h; jcxz again */
          "\x88\xC8\xB4\x4C\xCD\x21" /* mov al, cl; mov ah, 4Ch; int 21h */
          )},
    {"a loop that counts in memory keeps its time", 124, "", "1e7",
     CODE("\x6A\x40\x07"                     /* push 40h; pop es */
          "\xFF\x06\x00\x02"                 /* again: inc word [200h] */
          "\x26\x83\x3E\x6C\x00\x14\x72\xF4" /* cmp word [es:6Ch], 20; jb again */
          "\xC3"                             /* ret */
          )},
    {"a loop that counts its polls skips too", 1, "", "1e6",
     CODE("\x46\xB4\x2C\xCD\x21"             /* again: inc si; mov ah, 2Ch; int 21h */
          "\xE3\xF9\x88\xC8\xB4\x4C\xCD\x21" /* jcxz again; mov al, cl; mov ah, 4Ch; int 21h */
          )},
    {"waiting for a handlers count skips", 200, "", "2e6",
     CODE("\xB8\x1C\x25\xBA\x13\x01\xCD\x21" /* mov ax, 251Ch; mov dx, handler; int 21h */
          "\xA0\x19\x01\x3C\xC8"             /* again: mov al, [count]; cmp al, 200 */
          "\x72\xF9\xB4\x4C\xCD\x21"         /* jb again; mov ah, 4Ch; int 21h */
          "\x2E\xFE\x06\x19\x01\xCF"         /* handler: inc byte [cs:count]; iret */
          "\x00"                             /* count: db 0 */
          )},
    {"the bios waits with interrupts going on", 18, "", "1e5",
     CODE("\xB8\x1C\x25\xBA\x1A\x01\xCD\x21" /* mov ax, 251Ch; mov dx, handler; int 21h */
          "\x31\xDB\xB4\x86\xB9\x0F\x00"     /* xor bx, bx; mov ah, 86h; mov cx, 0Fh */
          "\xBA\x40\x42\xCD\x15\x88\xD8"     /* mov dx, 4240h; int 15h; mov al, bl */
          "\xB4\x4C\xCD\x21"                 /* mov ah, 4Ch; int 21h */
          "\x43\xCF"                         /* handler: inc bx; iret */
          )},
    {"polling the timer skips", 18, "", "1e5",
     CODE("\x6A\x40\x07"                     /* push 40h; pop es */
          "\xE4\x40\x26\xA0\x6C\x00"         /* again: in al, 40h; mov al, [es:6Ch] */
          "\x3C\x12\x72\xF6\xB4\x4C\xCD\x21" /* cmp al, 18; jb again; mov ah, 4Ch; int 21h */
          )},
    {"a wait for a key may time out", 9, "", "1e6",
     CODE("\x6A\x40\x07"                     /* push 40h; pop es */
          "\xB4\x01\xCD\x16"                 /* again: mov ah, 1; int 16h */
          "\x26\x81\x3E\x6C\x00\x88\x13"     /* cmp word [es:6Ch], 5000 */
          "\x72\xF3\xB0\x09\xB4\x4C\xCD\x21" /* jb again; mov al, 9; mov ah, 4Ch; int 21h */
          )},
    {"the end of the input is a key at first", 26, "", "1e5",
     CODE("\xB4\x00\xCD\x16\xB4\x4C\xCD\x21" /* mov ah, 0; int 16h; mov ah, 4Ch; int 21h */
          )},
};

static const program key_waits[] = {
    {"polls dos", 124, "", "3e7",
     CODE("\xB4\x06\xB2\xFF\xCD\x21" /* again: mov ah, 6; mov dl, 0FFh; int 21h */
          "\x74\xF8\xC3"             /* jz again; ret */
          )},
    {"polls the bios and counts", 124, "", "3e7",
     CODE("\x46\xB4\x01\xCD\x16\x74\xF9" /* again: inc si; mov ah, 1; int 16h; jz again */
          "\xC3"                         /* ret */
          )},
    {"wants one key", 124, "", "3e7",
     CODE("\xB4\x00\xCD\x16\x3C\x79" /* again: mov ah, 0; int 16h; cmp al, 79h */
          "\x75\xF8\xC3"             /* jne again; ret */
          )},
    {"reads until a newline", 124, "", "3e7",
     CODE("\xB4\x3F\x31\xDB\xB9\x01\x00" /* again: mov ah, 3Fh; xor bx, bx; mov cx, 1 */
          "\xBA\x00\x02\xCD\x21\xEB\xF2" /* mov dx, 200h; int 21h; jmp again */
          )},
};

static command_result run(const program *p, const char *mode)
{
    const command_result result =
        run_emu16_with_input(p->input, "run", "--max-instructions", p->budget, "--upper-memory",
                             mode, scratch_file("test.com", p->code, p->size));
    assert_int_equal(result.status, p->status);
    return result;
}

static void gives_its_status(void **state)
{
    run(*state, "--");
    run(*state, "--real-mode");
}

static void stops_when_input_has_ended(void **state)
{
    assert_contains(run(*state, "--").err, "waiting for input, which has ended");
}

static emu16 *start(const char *code, size_t size)
{
    emu16 *m =
        emu16_create(&(emu16_options){.program = scratch_file("test.com", code, size)}, NULL);
    assert_non_null(m);
    return m;
}

static void the_break_key_reaches_int_1bh(void **state)
{
    (void)state;
    emu16 *m =
        start(CODE("\xB8\x1B\x25\xBA\x0B\x01\xCD\x21" /* mov ax, 251Bh; mov dx, handler; int 21h */
                   "\xF4\xEB\xFD"                     /* again: hlt; jmp again */
                   "\xB0\x1B\xB4\x4C\xCD\x21" /* handler: mov al, 27; mov ah, 4Ch; int 21h */
                   ));
    emu16_assert_status(m, emu16_step(m, 20), EMU16_OK);
    emu16_press_break(m);
    emu16_assert_status(m, emu16_step(m, 20), EMU16_EXITED);
    assert_int_equal(emu16_exit_code(m), 27);
    emu16_destroy(m);
}

static void a_wait_repeats_exactly_in_steps_and_after_a_restore(void **state)
{
    (void)state;
    emu16 *m = start(CODE("\x6A\x40\x07"                 /* push 40h; pop es */
                          "\x26\x81\x3E\x6C\x00\xF4\x01" /* again: cmp word [es:6Ch], 500 */
                          "\x72\xF7\xC3"                 /* jb again; ret */
                          ));
    emu16_assert_status(m, emu16_step(m, 1000004), EMU16_OK);
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    const uint64_t instructions = emu16_get_counts(m).instructions;
    assert_true(instructions < 1100000);
    emu16_assert_status(m, emu16_restore(m, snapshot), EMU16_OK);
    while (emu16_step(m, 7) == EMU16_OK)
        continue;
    assert_int_equal(emu16_get_counts(m).instructions, instructions);
    emu16_free_snapshot(snapshot);
    emu16_destroy(m);
}

int main(void)
{
    add_table_rows(gives_its_status, programs, name);
    add_table_rows(stops_when_input_has_ended, key_waits, name);
    add_row(the_break_key_reaches_int_1bh, NULL, "through the C API");
    add_row(a_wait_repeats_exactly_in_steps_and_after_a_restore, NULL, "on the tick count");
    return run_rows();
}
