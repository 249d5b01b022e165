/* Guest code that would abort or crash Unicorn, however it came to be in memory. */
#include <string.h>

#include "rig.h"

#define CODE_SIZE 0x3000U
#define SITE 0x200U
#define LOCK_BT 0xF0, 0x0F, 0xA3, 0xC0

static const uint8_t lock_bt[] = {LOCK_BT};

static void put(cpu *c, uint16_t offset, const uint8_t *bytes, uint32_t size)
{
    memcpy(cpu_poke(c, address_of(c, CODE, offset), size), bytes, size);
}

#define PUT(c, offset, ...)                                                                        \
    put(c, offset, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

/* Pages of NOPs and then INT 3, which have all run once. DS and ES can write to them. */
static cpu *warm_rig(cpu_mode mode)
{
    uint8_t code[CODE_SIZE];
    memset(code, NOP, sizeof code);
    code[CODE_SIZE - 1] = INT_3;
    cpu *c = rig_with(mode, code, sizeof code);
    run_to_int_3(c);
    const uint16_t alias = writable_code(c, mode);
    emu16_registers *r = cpu_registers(c);
    r->ds = r->es = alias;
    r->ip = 0;
    return c;
}

static void expect_fault(cpu *c, emu16_fault_kind kind, uint16_t ip)
{
    const cpu_event event = cpu_run(c, UINT64_MAX);
    assert_int_equal(event.kind, CPU_EVENT_FAULT);
    assert_int_equal(event.fault.kind, kind);
    assert_int_equal(emu16_offset_of(event.fault.instruction), ip);
}

static void every_locked_bit_test_is_an_invalid_opcode(void **state)
{
    (void)state;
    static const uint8_t forms[][8] = {{LOCK_BT},
                                       {0xF0, 0x0F, 0xAB, 0xD9},
                                       {0x66, 0xF0, 0x0F, 0xB3, 0xFF},
                                       {0xF0, 0x2E, 0xF3, 0x67, 0x0F, 0xBB, 0xC8},
                                       {0xF0, 0x0F, 0xBA, 0xE0, 0x01}};
    for_each_mode(mode)
    {
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            cpu *c = rig_with(mode, forms[i], sizeof forms[i]);
            expect_fault(c, EMU16_FAULT_OPCODE, 0);
            assert_int_equal(cpu_instructions(c), 0);
            cpu_destroy(c);
        }
    }
}

static void the_host_may_write_one_across_pages_and_take_it_away(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        for (uint16_t before = 0; before < (uint16_t)sizeof lock_bt; before++) {
            cpu *c = warm_rig(mode);
            const uint16_t site =
                (uint16_t)(2 * CPU_PAGE_SIZE - address_of(c, CODE, 0) % CPU_PAGE_SIZE - before);
            put(c, site, lock_bt, sizeof lock_bt);
            const uint64_t start = cpu_instructions(c);
            expect_fault(c, EMU16_FAULT_OPCODE, site);
            assert_int_equal(cpu_instructions(c) - start, site);
            PUT(c, site, NOP, NOP, NOP, NOP);
            run_to_int_3(c);
            assert_int_equal(cpu_instructions(c) - start, CODE_SIZE);
            cpu_destroy(c);
        }
    }
}

static void the_guest_may_write_any_of_its_bytes_last(void **state)
{
    (void)state;
    static const uint8_t prefixed[] = {0xF0, 0x26, 0x26, 0x26, 0x26, 0x0F, 0xA3, 0xC0};
    for_each_mode(mode)
    {
        for (uint8_t last = 0; last < (uint8_t)sizeof prefixed; last++) {
            cpu *c = warm_rig(mode);
            put(c, SITE, prefixed, sizeof prefixed);
            PUT(c, SITE + last, NOP);
            PUT(c, 0, 0xC6, 0x06, last, SITE >> 8, prefixed[last]); /* mov byte [SITE + last], n */
            expect_fault(c, EMU16_FAULT_OPCODE, SITE);
            cpu_destroy(c);
        }
    }
}

static void the_guest_may_store_one_at_any_alignment(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        for (uint16_t before = 0; before < 8; before++) {
            cpu *c = warm_rig(mode);
            const uint16_t site =
                (uint16_t)(2 * CPU_PAGE_SIZE - address_of(c, CODE, 0) % CPU_PAGE_SIZE - before);
            PUT(c, 0, 0x66, 0xC7, 0x05, LOCK_BT); /* mov dword [di], n */
            cpu_registers(c)->di = site;
            expect_fault(c, EMU16_FAULT_OPCODE, site);
            cpu_destroy(c);
        }
    }
}

static void a_snapshot_may_bring_one_back(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = warm_rig(mode);
        put(c, SITE, lock_bt, sizeof lock_bt);
        cpu_snapshot *with = cpu_take_snapshot(c);
        PUT(c, SITE, NOP, NOP, NOP, NOP);
        run_to_int_3(c);
        cpu_restore(c, with);
        expect_fault(c, EMU16_FAULT_OPCODE, SITE);
        cpu_free_snapshot(with);
        cpu_destroy(c);
    }
}

static void one_may_be_reached_through_another_segment(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, INT_3, LOCK_BT);
    run_to_int_3(c);
    const cpu_descriptor code = cpu_get_descriptor(c, CODE);
    cpu_set_descriptor(c, SPARE, &code);
    cpu_registers(c)->cs = SPARE;
    expect_fault(c, EMU16_FAULT_OPCODE, 1);
    cpu_destroy(c);

    /* FFFF:000E is two bytes before the megabyte wraps. */
    for_each_dos_mode(mode)
    {
        c = rig(mode, 0xEA, 0x0E, 0x00, 0xFF, 0xFF);
        memcpy(cpu_poke(c, CPU_LOW_MEMORY_SIZE - 2, 2), lock_bt, 2);
        memcpy(cpu_poke(c, 0, 2), lock_bt + 2, 2);
        expect_fault(c, EMU16_FAULT_OPCODE, 0x0E);
        cpu_destroy(c);
    }
}

static void the_same_bytes_in_an_operand_are_harmless(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x66, 0xB8, LOCK_BT, INT_3); /* mov eax, n */
        run_to_int_3(c);
        assert_int_equal(cpu_registers(c)->ax, 0x0FF0);
        cpu_destroy(c);
    }
}

static void a_flood_of_them_is_refused(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = warm_rig(mode);
        PUT(c, 0, 0x66, 0xB8, LOCK_BT, 0x66, 0xF3, 0xAB); /* mov eax, n; rep stosd */
        cpu_registers(c)->di = SITE;
        cpu_registers(c)->cx = 2000;
        assert_int_equal(cpu_run(c, UINT64_MAX).fault.kind, EMU16_FAULT_OTHER);
        cpu_destroy(c);
    }
}

static void long_runs_that_exhaust_the_translator_run_and_count(void **state)
{
    (void)state;
    enum {
        WORDS = 0x1200
    };
    /* INTO twice, AAM, MOV ES, BX and FXCH */
    static const uint16_t words[] = {0xCECE, 0x0AD4, 0xC38E, 0xC9D9};
    for_each_mode(mode)
    {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            cpu *c = warm_rig(mode);
            PUT(c, 0, 0xF3, 0xAB); /* rep stosw */
            emu16_registers *r = cpu_registers(c);
            r->ax = words[i];
            r->bx = r->es;
            r->di = SITE;
            r->cx = WORDS;
            const uint64_t start = cpu_instructions(c);
            /* Part of the way in short strides, which also end where a long run is cut into blocks.
             */
            while (cpu_instructions(c) - start < SITE + 300)
                assert_int_equal(cpu_run(c, cpu_instructions(c) + 3).kind, CPU_EVENT_DEADLINE);
            run_to_int_3(c);
            assert_int_equal(cpu_instructions(c) - start, CODE_SIZE - 1 - (i == 0 ? 0 : WORDS));
            cpu_destroy(c);
        }
    }
}

static void the_most_negative_dividend_is_a_divide_error(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x66, 0xC1, 0xE2, 0x1F, /* shl edx, 31 */
                     0x66, 0x83, 0xCB, 0xFF,       /* or ebx, -1 */
                     0x66, 0xF7, 0xFB, INT_3);     /* idiv ebx */
        cpu_registers(c)->ax = 0;
        run_to_int_3(c);
        cpu_registers(c)->ip = 0;
        cpu_registers(c)->dx = 1;
        expect_fault(c, EMU16_FAULT_DIVIDE, 8);
        assert_int_equal(cpu_instructions(c), 4 + 2);
        cpu_destroy(c);
    }
}

static void system_registers_cannot_be_written(void **state)
{
    (void)state;
    /* MOV CR0, MOV DR7, WRMSR and LMSW */
    static const uint8_t writes[][2] = {{0x22, 0xC0}, {0x23, 0xF8}, {0x30, NOP}, {0x01, 0xF0}};
    for_each_mode(mode)
    {
        for (size_t i = 0; i < COUNT_OF(writes); i++) {
            cpu *c = rig(mode, 0x40, 0x0F, writes[i][0], writes[i][1], INT_3); /* inc ax */
            expect_fault(c, EMU16_FAULT_OTHER, 1);
            cpu_destroy(c);
        }
    }
}

static void conditional_loops_keep_the_flags_when_cx_runs_out(void **state)
{
    (void)state;
    const uint16_t arithmetic = 0x8D5;
    const uint16_t of_0_less_5 = 0x91; /* sign, half carry and carry */
    /* Each leaves 1 in CX. Only the first finds it there. */
    static const uint8_t counts[][3] = {{NOP, NOP, NOP},   {0xB9, 1, 0}, /* mov cx, 1 */
                                        {0x89, 0xF1, NOP},               /* mov cx, si */
                                        {0x87, 0xCE, NOP},               /* xchg si, cx */
                                        {0x56, 0x59, NOP},               /* push si; pop cx */
                                        {0xB1, 1, NOP}};                 /* mov cl, 1 */
    for_each_mode(mode)
    {
        for (size_t form = 0; form < 4 * COUNT_OF(counts); form++) {
            const uint8_t *count = counts[form / 4];
            cpu *c = rig(mode, count[0], count[1], count[2], 0x39, 0xD8, /* cmp ax, bx */
                         form & 2 ? 0x67 : NOP, form & 1 ? 0xE1 : 0xE0, 0xF8, INT_3);
            /* Often enough for the block to get its shortcut and its own hook. */
            for (unsigned run = 0; run < 300; run++) {
                emu16_registers *r = cpu_registers(c);
                r->ip = r->ax = 0;
                r->bx = 5;
                r->si = 1;
                r->cx = form < 4 ? 1 : 9;
                run_to_int_3(c);
                assert_int_equal(cpu_registers(c)->cx, 0);
                assert_int_equal(cpu_registers(c)->flags & arithmetic, of_0_less_5);
            }
            cpu_destroy(c);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_locked_bit_test_is_an_invalid_opcode),
        cmocka_unit_test(the_host_may_write_one_across_pages_and_take_it_away),
        cmocka_unit_test(the_guest_may_write_any_of_its_bytes_last),
        cmocka_unit_test(the_guest_may_store_one_at_any_alignment),
        cmocka_unit_test(a_snapshot_may_bring_one_back),
        cmocka_unit_test(one_may_be_reached_through_another_segment),
        cmocka_unit_test(the_same_bytes_in_an_operand_are_harmless),
        cmocka_unit_test(a_flood_of_them_is_refused),
        cmocka_unit_test(long_runs_that_exhaust_the_translator_run_and_count),
        cmocka_unit_test(the_most_negative_dividend_is_a_divide_error),
        cmocka_unit_test(system_registers_cannot_be_written),
        cmocka_unit_test(conditional_loops_keep_the_flags_when_cx_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
