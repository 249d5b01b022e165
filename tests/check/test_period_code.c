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

static void two_cases_of_a_switch_do_not_make_one_vector(void **state)
{
    (void)state;
    uint8_t code[] = {
        0xC4, 0x1E, 0x04, 0x00, /* les bx,[4], which is null */
        0x26, 0x8B, 0x47, 0x28, /* mov ax,es:[bx+28h] */
        0xEB, 0x04,             /* jmp done */
        0x26, 0x8B, 0x57, 0x2A, /* mov dx,es:[bx+2Ah] */
        0xC3                    /* done: ret */
    };
    assert_contains(run_with_poke(code, sizeof code).err, "goes through a null far pointer");
    code[9] = 0; /* both halves are read */
    assert_string_equal(run_with_poke(code, sizeof code).err, "");
}

static const char *errors_of_com(const uint8_t *code, size_t size, const char *option)
{
    return run_emu16("run", "--check", "--allocator=none", option,
                     scratch_file("code.com", code, size))
        .err;
}

static void a_write_between_video_memory_and_the_rom_is_wild(void **state)
{
    (void)state;
    uint8_t code[] = {
        0x68, 0x00, 0xC0, 0x07,       /* push 0C000h; pop es */
        0x26, 0xA2, 0x00, 0x01, 0xC3, /* mov es:[100h],al; ret */
    };
    assert_contains(errors_of_com(code, sizeof code, "--upper-memory"), "above the top of memory");
    code[2] = 0xE0;
    assert_contains(errors_of_com(code, sizeof code, "--"), "above the top of memory");
    assert_contains(errors_of_com(code, sizeof code, "--ems=64"), "use-after-unmap");
    assert_contains(errors_of_com(code, sizeof code, "--upper-memory"), "not given to any program");
    code[2] = 0xB8;
    assert_string_equal(errors_of_com(code, sizeof code, "--"), "");
}

static void a_word_that_is_read_at_the_end_of_any_segment_wraps(void **state)
{
    (void)state;
    uint8_t code[] = {
        0x68, 0x00, 0x30, 0x07,       /* push 3000h; pop es */
        0x26, 0xA1, 0xFF, 0xFF, 0xC3, /* mov ax,es:[0FFFFh]; ret */
    };
    assert_contains(errors_of_com(code, sizeof code, "--"), "3000:FFFF straddles");
    code[6] = 0xFE;
    assert_string_equal(errors_of_com(code, sizeof code, "--"), "");
}

static void what_dos_adds_to_a_block_is_uninitialised(void **state)
{
    (void)state;
    uint8_t code[] = {
        0xBB, 0x00, 0x10, 0xB4, 0x4A, 0xCD, 0x21, /* keep 1000h paragraphs */
        0xBB, 0x01, 0x00, 0xB4, 0x48, 0xCD, 0x21, /* allocate one */
        0x8E, 0xC0, 0x26, 0xA2, 0x00, 0x00,       /* mov es,ax; mov es:[0],al */
        0xBB, 0x04, 0x00, 0xB4, 0x4A, 0xCD, 0x21, /* make it four */
        0x26, 0x80, 0x3E, 0x30, 0x00, 0x01,       /* cmp byte es:[30h],1 */
        0x74, 0x00, 0xB4, 0x49, 0xCD, 0x21, 0xC3  /* je $+2; free it; ret */
    };
    assert_contains(errors_of_com(code, sizeof code, "--"), "uninitialised value from a DOS block");
    code[30] = 0;
    assert_string_equal(errors_of_com(code, sizeof code, "--"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_names_a_pointer_in_a_register),
        cmocka_unit_test(a_register_variable_starts_uninitialised),
        cmocka_unit_test(a_null_near_call_leads_to_the_entry_point),
        cmocka_unit_test(a_stack_with_its_own_segment_overflows_once),
        cmocka_unit_test(an_offset_that_is_used_with_a_loaded_segment_is_no_near_pointer),
        cmocka_unit_test(two_cases_of_a_switch_do_not_make_one_vector),
        cmocka_unit_test(a_write_between_video_memory_and_the_rom_is_wild),
        cmocka_unit_test(a_word_that_is_read_at_the_end_of_any_segment_wraps),
        cmocka_unit_test(what_dos_adds_to_a_block_is_uninitialised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
