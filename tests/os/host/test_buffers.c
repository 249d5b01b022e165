/* Reads and writes of one byte: their order, when they reach the host, and that none is lost. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "emu16/cmocka.h"
#include "support/support.h"

#define COPIED_SIZE 100000U

/* clang-format off */
/* Copies A to B and then to the standard output, a byte at a time, and faults. */
static const uint8_t copier[] = {
    0xB8, 0x00, 0x3D,              /* mov ax, 3D00h */
    0xBA, 0x43, 0x01,              /* mov dx, a */
    0xCD, 0x21,                    /* int 21h */
    0x96,                          /* xchg si, ax */
    0xB4, 0x3C,                    /* mov ah, 3Ch */
    0x31, 0xC9,                    /* xor cx, cx */
    0xBA, 0x45, 0x01,              /* mov dx, b */
    0xCD, 0x21,                    /* int 21h */
    0x97,                          /* xchg di, ax */
    0xB4, 0x3F,                    /* copy: mov ah, 3Fh */
    0x89, 0xF3,                    /* mov bx, si */
    0xB9, 0x01, 0x00,              /* mov cx, 1 */
    0xBA, 0x00, 0x80,              /* mov dx, 8000h */
    0xCD, 0x21,                    /* int 21h */
    0x91,                          /* xchg cx, ax */
    0xE3, 0x0F,                    /* jcxz copied */
    0xB4, 0x40,                    /* mov ah, 40h */
    0x89, 0xFB,                    /* mov bx, di */
    0xCD, 0x21,                    /* int 21h */
    0x85, 0xC0,                    /* test ax, ax */
    0x75, 0xE7,                    /* jnz copy */
    0xB8, 0x07, 0x4C,              /* mov ax, 4C07h */
    0xCD, 0x21,                    /* int 21h */
    0x4F,                          /* copied: dec di */
    0x74, 0x0D,                    /* jz done */
    0xB8, 0x00, 0x42,              /* mov ax, 4200h */
    0x89, 0xF3,                    /* mov bx, si */
    0x99,                          /* cwd */
    0xCD, 0x21,                    /* int 21h */
    0xBF, 0x01, 0x00,              /* mov di, 1 */
    0xEB, 0xD2,                    /* jmp copy */
    0x0F, 0x0B,                    /* done: ud2 */
    0x41, 0x00,                    /* a: db 'A', 0 */
    0x42, 0x00,                    /* b: db 'B', 0 */
};

/* It reads each byte of A just after writing it through another handle, and writes the next. */
static const uint8_t two_handles[] = {
    0xB8, 0x00, 0x3D,              /* mov ax, 3D00h */
    0xBA, 0x2D, 0x01,              /* mov dx, a */
    0xCD, 0x21,                    /* int 21h */
    0x96,                          /* xchg si, ax */
    0xB8, 0x01, 0x3D,              /* mov ax, 3D01h */
    0xCD, 0x21,                    /* int 21h */
    0x97,                          /* xchg di, ax */
    0xBD, 0x1A, 0x00,              /* mov bp, 26 */
    0xB9, 0x01, 0x00,              /* mov cx, 1 */
    0xB4, 0x40,                    /* next: mov ah, 40h */
    0x89, 0xFB,                    /* mov bx, di */
    0xBA, 0x2C, 0x01,              /* mov dx, letter */
    0xCD, 0x21,                    /* int 21h */
    0xB4, 0x3F,                    /* mov ah, 3Fh */
    0x89, 0xF3,                    /* mov bx, si */
    0xCD, 0x21,                    /* int 21h */
    0xFE, 0x06, 0x2C, 0x01,        /* inc byte [letter] */
    0x4D,                          /* dec bp */
    0x75, 0xEA,                    /* jnz next */
    0xC3,                          /* ret */
    0x61,                          /* letter: db 'a' */
    0x41, 0x00,                    /* a: db 'A', 0 */
};

/* 300 bytes each to the output, the errors and the output, and then an endless loop. */
static const uint8_t three_streams[] = {
    0xBB, 0x01, 0x00,              /* mov bx, 1 */
    0xBD, 0x03, 0x00,              /* mov bp, 3 */
    0xBE, 0x2C, 0x01,              /* stream: mov si, 300 */
    0xB4, 0x40,                    /* again: mov ah, 40h */
    0xB9, 0x01, 0x00,              /* mov cx, 1 */
    0xBA, 0x00, 0x01,              /* mov dx, 100h */
    0xCD, 0x21,                    /* int 21h */
    0x4E,                          /* dec si */
    0x75, 0xF3,                    /* jnz again */
    0x83, 0xF3, 0x03,              /* xor bx, 3 */
    0x4D,                          /* dec bp */
    0x75, 0xEA,                    /* jnz stream */
    0xFF, 0x06, 0x00, 0x80,        /* forever: inc word [8000h] */
    0xEB, 0xFA,                    /* jmp forever */
};

/* clang-format on */

static const char *write_original(void)
{
    static char text[COPIED_SIZE + 1];
    for (unsigned i = 0; i < COPIED_SIZE; i++)
        text[i] = (char)('a' + i * i % 23);
    scratch_text("a", text);
    return text;
}

static emu16 *start(const char *program, emu16_console console)
{
    emu16 *m = emu16_create(
        &(emu16_options){.program = program, .drive = scratch_folder(), .console = console}, NULL);
    assert_non_null(m);
    return m;
}

static void a_fault_loses_nothing(void **state)
{
    (void)state;
    const char *text = write_original();
    const command_result result =
        run_emu16("run", scratch_file("copier.com", copier, sizeof copier));
    assert_contains(result.err, "invalid");
    assert_string_equal(result.out, text);
    assert_string_equal(file_contents(scratch_path("b"), NULL), text);
}

static void the_guest_hears_when_a_file_cannot_grow(void **state)
{
    (void)state;
    write_original();
    emu16 *m = start(scratch_file("copier.com", copier, sizeof copier), (emu16_console){0});
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){COPIED_SIZE / 2, before.rlim_max}),
                     0);
    const emu16_status status = emu16_run(m);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    emu16_assert_status(m, status, EMU16_EXITED);
    assert_int_equal(emu16_exit_code(m), 7);
    assert_int_equal(strlen(file_contents(scratch_path("b"), NULL)), COPIED_SIZE / 2);
    emu16_destroy(m);
}

static void a_read_sees_what_another_handle_wrote(void **state)
{
    (void)state;
    scratch_text("a", "..........................!");
    assert_int_equal(
        run_emu16("run", scratch_file("two.com", two_handles, sizeof two_handles)).status, 0);
    assert_string_equal(file_contents(scratch_path("a"), NULL), "abcdefghijklmnopqrstuvwxyz!");
}

typedef struct listener {
    emu16 *m;
    char streams[1000];
    size_t size, calls;
} listener;

static void listen(void *context, int stream, const char *bytes, size_t size)
{
    (void)bytes;
    listener *l = context;
    memset(l->streams + l->size, '0' + stream, size);
    l->size += size;
    l->calls++;
    if (l->size == 900)
        emu16_stop(l->m);
}

static void output_keeps_its_order_and_does_not_wait_for_the_end(void **state)
{
    (void)state;
    listener l = {0};
    l.m = start(scratch_file("streams.com", three_streams, sizeof three_streams),
                (emu16_console){.write = listen, .context = &l});
    emu16_set_budget(l.m, 3000000);
    emu16_assert_status(l.m, emu16_run(l.m), EMU16_STOPPED);
    assert_int_equal(strspn(l.streams, "1"), 300);
    assert_int_equal(strspn(l.streams + 300, "2"), 300);
    assert_int_equal(strspn(l.streams + 600, "1"), 300);
    assert_uint_in_range(l.calls, 3, 9);
    emu16_destroy(l.m);
}

static void count_service(void *context, const emu16_service_call *call)
{
    (void)call;
    listener *l = context;
    assert_int_equal(l->size, emu16_service_count(l->m, NULL));
}

static void a_users_hook_finds_all_output_delivered(void **state)
{
    (void)state;
    listener l = {0};
    l.m = start(scratch_file("streams.com", three_streams, sizeof three_streams),
                (emu16_console){.write = listen, .context = &l});
    const emu16_observer observer = {.service = count_service, .context = &l};
    emu16_assert_ok(l.m, emu16_add_observer(l.m, &observer));
    emu16_assert_status(l.m, emu16_run(l.m), EMU16_STOPPED);
    assert_int_equal(l.calls, 900);
    emu16_destroy(l.m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_loses_nothing),
        cmocka_unit_test(the_guest_hears_when_a_file_cannot_grow),
        cmocka_unit_test(a_read_sees_what_another_handle_wrote),
        cmocka_unit_test(output_keeps_its_order_and_does_not_wait_for_the_end),
        cmocka_unit_test(a_users_hook_finds_all_output_delivered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
