/* Each fault stops at its instruction, with nothing done and the count exact. */
#include <string.h>

#include "rig.h"
#include "support/rows.h"

#define LOW(word) ((word)&0xFF)
#define WORD(word) LOW(word), ((word) >> 8)

typedef struct bad_code {
    const char *what;
    uint8_t bytes[12];
    uint8_t size, culprit, instructions_before;
    emu16_fault_kind kind;
    uint16_t segment, offset;
    uint8_t access_size;
    bool is_write;
} bad_code;

static const bad_code protected_cases[] = {
    {"mov [20h], al", {NOP, 0xA2, 0x20, 0}, 4, 1, 1, EMU16_FAULT_LIMIT, DATA, 0x20, 1, true},
    {"mov al, [20h]", {NOP, 0xA0, 0x20, 0}, 4, 1, 1, EMU16_FAULT_LIMIT, DATA, 0x20, 1, false},
    {"mov [1Fh], ax", {NOP, 0xA3, 0x1F, 0}, 4, 1, 1, EMU16_FAULT_LIMIT, DATA, 0x1F, 2, true},
    {"mov ax, [bx-1]", {NOP, 0x8B, 0x47, 0xFF}, 4, 1, 1, EMU16_FAULT_LIMIT, DATA, 0xFFFF, 2, false},
    {"les ax, [1Eh]", {0xC4, 0x06, 0x1E, 0}, 4, 0, 0, EMU16_FAULT_LIMIT, DATA, 0x1E, 4, false},
    {"xlat", {0xB0, 0x21, 0xD7}, 3, 2, 1, EMU16_FAULT_LIMIT, DATA, 0x21, 1, false},
    {"fld qword [1Ch]", {0xDD, 0x06, 0x1C, 0}, 4, 0, 0, EMU16_FAULT_LIMIT, DATA, 0x1C, 8, false},
    {"null es", {0x8E, 0xC3, 0x26, 0xA1, 4, 0}, 6, 2, 1, EMU16_FAULT_NULL_SELECTOR, 0, 4, 2, false},
    {"null ss", {NOP, 0x8E, 0xD3}, 3, 1, 1, EMU16_FAULT_NULL_SELECTOR, 0, 0, 0, false},
    {"freed es",
     {0xBB, WORD(SPARE), 0x8E, 0xC3},
     5,
     3,
     1,
     EMU16_FAULT_BAD_SELECTOR,
     SPARE,
     0,
     0,
     false},
    {"mov cs:[0], al", {NOP, 0x2E, 0xA2, 0, 0}, 5, 1, 1, EMU16_FAULT_READ_ONLY, CODE, 0, 1, true},
    {"push at sp 0", {0x31, 0xE4, 0x50}, 3, 2, 1, EMU16_FAULT_STACK, STACK, 0xFFFE, 2, true},
    {"pop when empty", {NOP, 0x58}, 2, 1, 1, EMU16_FAULT_STACK, STACK, STACK_SIZE, 2, false},
    {"mov ax, [bp-2]", {0x8B, 0x46, 0xFE}, 3, 0, 0, EMU16_FAULT_STACK, STACK, 0xFFFE, 2, false},
    {"call null", {NOP, 0x9A, 0, 0, 0, 0}, 6, 1, 1, EMU16_FAULT_NULL_SELECTOR, 0, 0, 0, false},
    {"call data", {0x9A, 0, 0, WORD(DATA)}, 5, 0, 0, EMU16_FAULT_BAD_SELECTOR, DATA, 0, 0, false},
    {"call past code", {0x9A, 0, 1, WORD(CODE)}, 5, 0, 0, EMU16_FAULT_LIMIT, CODE, 0x100, 0, false},
    {"jmp past code", {NOP, 0xEB, 0x40}, 3, 1, 1, EMU16_FAULT_LIMIT, CODE, 0x43, 0, false},
    {"off the end", {NOP, NOP, NOP}, 3, 5, 5, EMU16_FAULT_LIMIT, CODE, 5, 0, false},
};

static const bad_code any_mode_cases[] = {
    {"div bx", {NOP, 0xF7, 0xF3}, 3, 1, 1, EMU16_FAULT_DIVIDE, 0, 0, 0, false},
    {"ud2", {NOP, NOP, 0x0F, 0x0B}, 4, 2, 2, EMU16_FAULT_OPCODE, 0, 0, 0, false},
    {"ff ff", {NOP, 0xFF, 0xFF}, 3, 1, 1, EMU16_FAULT_OPCODE, 0, 0, 0, false},
    {"hlt", {NOP, 0xF4}, 2, 1, 1, EMU16_FAULT_OTHER, 0, 0, 0, false},
};

static void check_case(cpu_mode mode, const bad_code *bad)
{
    /* More instructions follow in the same block, and must not be counted. */
    uint8_t code[sizeof bad->bytes + 2];
    memset(code, NOP, sizeof code);
    memcpy(code, bad->bytes, bad->size);
    cpu *c = rig_with(mode, code, bad->size + 2U);
    const emu16_registers start = *cpu_registers(c);

    /* Unicorn alone gives a double fault the second time, and stops silently the third. */
    for (uint64_t round = 1; round <= 4; round++) {
        *cpu_registers(c) = start;
        const cpu_event event = cpu_run(c, cpu_counts(c).instructions + 100);
        const emu16_fault *f = &event.fault;
        if (event.kind != CPU_EVENT_FAULT || f->kind != bad->kind ||
            f->instruction != emu16_make_far(CODE, bad->culprit) ||
            f->access != emu16_make_far(bad->segment, bad->offset) || f->size != bad->access_size ||
            f->is_write != bad->is_write || cpu_registers(c)->ip != bad->culprit ||
            cpu_counts(c).instructions != round * bad->instructions_before)
            fail_msg("%s in mode %d: event %d, kind %d at %08X, %u bytes at %08X, count %u",
                     bad->what, mode, event.kind, f->kind, f->instruction, f->size, f->access,
                     (unsigned)cpu_counts(c).instructions);
    }
    cpu_destroy(c);
}

static void protected_mode_checks_every_access(void **state)
{
    const bad_code *row = *state;
    check_case(CPU_PROTECTED, row);
}

static void bad_instructions_fault_in_every_mode(void **state)
{
    for_each_mode(mode)
    {
        check_case(mode, *state);
    }
}

static void a_straddling_word_writes_neither_byte(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, 0x48, 0xA3, 0x1F, 0, INT_3); /* dec ax; mov [1Fh], ax */
    assert_int_equal(cpu_run(c, 100).kind, CPU_EVENT_FAULT);
    assert_int_equal(*(const uint8_t *)cpu_peek(c, address_of(c, DATA, 0x1F)), 0);
    assert_int_equal(cpu_registers(c)->ax, 0xFFFF);
    cpu_destroy(c);
}

/* mov cx, 30h; rep stosb */
static void check_rep_stops_at(uint32_t limit)
{
    cpu *c = rig(CPU_PROTECTED, 0xB9, 0x30, 0, 0xF3, 0xAA, INT_3);
    cpu_descriptor d = cpu_get_descriptor(c, DATA);
    d.limit = limit;
    cpu_set_descriptor(c, DATA, &d);
    const cpu_event event = cpu_run(c, 100);
    assert_int_equal(event.fault.kind, EMU16_FAULT_LIMIT);
    assert_int_equal(event.fault.access, emu16_make_far(DATA, (uint16_t)(limit + 1)));
    assert_int_equal(cpu_registers(c)->cx, 0x30 - (limit + 1));
    assert_int_equal(cpu_counts(c).instructions, 1);
    cpu_destroy(c);
}

static void a_rep_stops_at_the_first_bad_byte(void **state)
{
    (void)state;
    check_rep_stops_at(DATA_SIZE - 1);
}

static void a_limit_inside_a_page_is_exact_too(void **state)
{
    (void)state;
    check_rep_stops_at(0x10);

    /* mov [0], ax; inc word [2]; movsw; nop; mov [4], ax */
    cpu *c = rig(CPU_PROTECTED, 0xA3, 0, 0, 0xFF, 0x06, 2, 0, 0xA5, NOP, 0xA3, 4, 0, INT_3);
    cpu_descriptor d = cpu_get_descriptor(c, DATA);
    d.limit = 4;
    cpu_set_descriptor(c, DATA, &d);
    const cpu_event event = cpu_run(c, 100);
    assert_int_equal(event.fault.access, emu16_make_far(DATA, 4));
    assert_int_equal(cpu_counts(c).instructions, 4);
    assert_int_equal(*(const uint8_t *)cpu_peek(c, address_of(c, DATA, 2)), 1);
    cpu_destroy(c);
}

static void limits_follow_a_block_that_is_resized(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, 0xFE, 0x07, INT_3, 0xEB, 0xFB); /* inc byte [bx]; int 3; again */
    run_to_int_3(c);
    cpu_descriptor d = cpu_get_descriptor(c, DATA);
    const uint32_t sizes[] = {0x5000, 0x7000, 0x4000, 0x7000, 0x40, 0xFFFF};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        d.base = cpu_store_resize(c, d.base, d.limit + 1, sizes[i]);
        d.limit = sizes[i] - 1;
        cpu_set_descriptor(c, DATA, &d);
        cpu_registers(c)->bx = (uint16_t)sizes[i];
        assert_int_equal(cpu_run(c, UINT64_MAX).fault.kind, EMU16_FAULT_LIMIT);
        cpu_registers(c)->bx--;
        run_to_int_3(c);
        assert_int_equal(*(const uint8_t *)cpu_peek(c, d.base + d.limit), 1);
        assert_int_equal(*(const uint8_t *)cpu_peek(c, d.base), 1);
    }
    cpu_set_descriptor(c, DATA, &(cpu_descriptor){0});
    assert_int_equal(cpu_run(c, UINT64_MAX).fault.kind, EMU16_FAULT_NULL_SELECTOR);
    cpu_destroy(c);
}

static void a_block_stays_if_it_changes_by_pages_and_has_room(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, INT_3);
    const emu16_address store = cpu_store_alloc(c, 0x10);
    assert_int_equal(cpu_store_resize(c, store, 0x10, 0x3010), store);
    assert_int_equal(cpu_store_resize(c, store, 0x3010, 0x1010), store);
    const emu16_address neighbour = cpu_store_alloc(c, CPU_PAGE_SIZE);
    assert_int_equal(neighbour, store + 0x1010);
    assert_true(cpu_store_resize(c, store, 0x1010, 0x2010) > neighbour);
    cpu_destroy(c);
}

static void the_host_cannot_load_a_wrong_selector(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, INT_3);
    cpu_registers(c)->cs = DATA;
    assert_int_equal(cpu_run(c, 100).fault.kind, EMU16_FAULT_BAD_SELECTOR);
    cpu_registers(c)->cs = CODE;
    run_to_int_3(c);
    cpu_destroy(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_straddling_word_writes_neither_byte),
        cmocka_unit_test(a_rep_stops_at_the_first_bad_byte),
        cmocka_unit_test(a_limit_inside_a_page_is_exact_too),
        cmocka_unit_test(limits_follow_a_block_that_is_resized),
        cmocka_unit_test(a_block_stays_if_it_changes_by_pages_and_has_room),
        cmocka_unit_test(the_host_cannot_load_a_wrong_selector),
    };
    add_table_rows(protected_mode_checks_every_access, protected_cases, what);
    add_table_rows(bad_instructions_fault_in_every_mode, any_mode_cases, what);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
