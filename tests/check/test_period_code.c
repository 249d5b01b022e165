/* Code that Borland's and Microsoft's compilers write and Open Watcom does not, as machine code. */
#include <string.h>

#include "support/corpus.h"
#include "support/period.h"

#define MZ_MOST_PARAGRAPHS 12

/* The period program with other code for `poke`, which has an array and a variable in SI. */
static period_file with_poke(const uint8_t *code, size_t size)
{
    period_file file = period_program();
    memcpy(file.bytes + PERIOD_HEADER_SIZE + PERIOD_POKE, code, size);
    memcpy(file.bytes + MZ_MOST_PARAGRAPHS, "\x20", 2);
    period_add_borland(&file);
    return file;
}

static command_result run_checked(period_file file)
{
    return run_emu16("run", "--check", "--allocator=none", "--max-instructions=3000",
                     scratch_file("poke.exe", file.bytes, file.size));
}

static command_result run_with_poke(const uint8_t *code, size_t size)
{
    return run_checked(with_poke(code, size));
}

static void a_finding_names_a_pointer_in_a_register(void **state)
{
    (void)state;
    const uint8_t code[] = {
        0x55, 0x8B, 0xEC, 0x56, /* push bp; mov bp,sp; push si */
        0x31, 0xF6, 0x8E, 0xDE, /* xor si,si; mov ds,si */
        0x89, 0x34,             /* mov [si],si */
        0x5E, 0x5D, 0xC3        /* pop si; pop bp; ret */
    };
    period_file file = with_poke(code, sizeof code);
    period_make_count_a_pointer(&file);
    assert_contains(run_checked(file).err, "(count->next)");
}

static void a_register_variable_starts_uninitialised(void **state)
{
    (void)state;
    uint8_t code[] = {
        0x55, 0x8B, 0xEC, 0x56, /* push bp; mov bp,sp; push si */
        0x85, 0xF6, 0x74, 0x00, /* test si,si; jz $+2 */
        0x5E, 0x5D, 0xC3        /* pop si; pop bp; ret */
    };
    assert_contains(run_with_poke(code, sizeof code).err,
                    "emu16: uninitialised: a branch depends on an uninitialised value from the "
                    "stack frame of poke");
    code[4] = 0x31; /* xor si,si */
    assert_string_equal(run_with_poke(code, sizeof code).err, "");
}

static void a_null_near_call_leads_to_the_entry_point(void **state)
{
    (void)state;
    const uint8_t code[] = {0x31, 0xDB, 0xFF, 0xD3, 0xC3}; /* xor bx,bx; call bx; ret */
    assert_contains(run_with_poke(code, sizeof code).err, "goes through a null pointer");
}

static void a_stack_with_its_own_segment_overflows_once(void **state)
{
    (void)state;
    const uint8_t code[] = {
        0x55, 0x8B, 0xEC, 0x83, 0xEC, 0x66, /* push bp; mov bp,sp; sub sp,66h */
        0x89, 0x46, 0x9A, 0xE8, 0xF4, 0xFF  /* mov [bp-66h],ax; call poke */
    };
    const char *err = run_with_poke(code, sizeof code).err;
    assert_contains(err, "emu16: stack-overflow: ");
    assert_null(strstr(err, "emu16: overrun: "));
}

static void an_offset_that_is_used_with_a_loaded_segment_is_no_near_pointer(void **state)
{
    (void)state;
    uint8_t code[] = {
        0x8C, 0xC8, 0x80, 0xC4, 0x10, 0x8E, 0xD0, /* mov ax,cs; add ah,10h; mov ss,ax */
        0xBC, 0x00, 0x10, 0x8C, 0x1E, 0x00, 0x03, /* mov sp,1000h; mov [300h],ds */
        0xE8, 0x05, 0x00,                         /* call outer */
        0xB8, 0x00, 0x4C, 0xCD, 0x21,             /* exit */
        0x55, 0x8B, 0xEC, 0x83, 0xEC, 0x08,       /* outer: push bp; mov bp,sp; sub sp,8 */
        0x8D, 0x46, 0xF8, 0xE8, 0x04, 0x00,       /* lea ax,[bp-8]; call inner */
        0x8B, 0xE5, 0x5D, 0xC3,                   /* mov sp,bp; pop bp; ret */
        0x8B, 0xD8, 0x8E, 0x1E, 0x00, 0x03,       /* inner: mov bx,ax; mov ds,[300h] */
        0xC6, 0x07, 0x01, 0xC3                    /* mov byte [bx],1; ret */
    };
    command_result run =
        run_emu16("run", "--check", "--allocator=none", scratch_file("far.com", code, sizeof code));
    assert_string_equal(run.err, "");
    memset(code + sizeof code - 8, 0x90, 4); /* DS is no longer loaded */
    run = run_emu16("run", "--check", "--allocator=none",
                    scratch_file("near.com", code, sizeof code));
    assert_contains(run.err, "emu16: stack-segment: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_names_a_pointer_in_a_register),
        cmocka_unit_test(a_register_variable_starts_uninitialised),
        cmocka_unit_test(a_null_near_call_leads_to_the_entry_point),
        cmocka_unit_test(a_stack_with_its_own_segment_overflows_once),
        cmocka_unit_test(an_offset_that_is_used_with_a_loaded_segment_is_no_near_pointer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
