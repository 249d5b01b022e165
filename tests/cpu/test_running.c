/* Counting, stepping, breakpoints, hooks and changing code. */
#include <stdio.h>
#include <string.h>

#include "rig.h"

/* Every instruction that stepping has to take care over. */
static const uint8_t mixed[] = {
    0xB9,  0x03, 0x00,             /* 00 mov cx, 3 */
    0x51,                          /* 03 push cx */
    0x9C,                          /* 04 pushf */
    0x5A,                          /* 05 pop dx */
    0x09,  0xD5,                   /* 06 or bp, dx */
    0x9C,  0x9D,                   /* 08 pushf; popf */
    0x16,  0x17,                   /* 0A push ss; pop ss */
    0x40,                          /* 0C inc ax */
    0xF3,  0xAB,                   /* 0D rep stosw */
    0x9A,  0x18, 0x00, 0x07, 0x10, /* 0F call far CODE:18 */
    0x59,                          /* 14 pop cx */
    0xE2,  0xEC,                   /* 15 loop 03 */
    INT_3,                         /* 17 */
    0x43,  0x43, 0xCB,             /* 18 inc bx; inc bx; retf */
};
#define MIXED_INSTRUCTIONS (1 + 3 * 16 + 1)

static void any_stride_ends_like_a_free_run(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *free_run = rig_with(mode, mixed, sizeof mixed);
        run_to_int_3(free_run);
        assert_int_equal(cpu_counts(free_run).instructions, MIXED_INSTRUCTIONS);
        for (uint64_t stride = 1; stride <= 7; stride++) {
            cpu *c = rig_with(mode, mixed, sizeof mixed);
            for (uint64_t goal = stride; cpu_run(c, goal).kind == CPU_EVENT_DEADLINE;
                 goal += stride)
                assert_int_equal(cpu_counts(c).instructions, goal);
            assert_same_state(c, free_run);
            cpu_destroy(c);
        }
        cpu_destroy(free_run);
    }
}

static void a_breakpoint_stops_inside_a_block_that_has_already_run(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig_with(mode, mixed, sizeof mixed);
        assert_int_equal(cpu_run(c, 17).kind, CPU_EVENT_DEADLINE);
        assert_true(cpu_add_breakpoint(c, address_of(c, CODE, 0x19)));
        for (unsigned round = 1; round <= 2; round++) {
            assert_int_equal(cpu_run(c, UINT64_MAX).kind, CPU_EVENT_BREAKPOINT);
            assert_int_equal(cpu_registers(c)->ip, 0x19);
            assert_int_equal(cpu_registers(c)->bx, 2 * round + 1);
            cpu_pass_breakpoint(c);
        }
        run_to_int_3(c);
        assert_int_equal(cpu_counts(c).instructions, MIXED_INSTRUCTIONS);
        cpu_destroy(c);
    }
}

static void costs_follow_the_published_timings(void **state)
{
    (void)state;
    cpu *c = rig(CPU_VIRTUAL_8086, 0xB9, 0x0A, 0x00, /* mov cx, 10: 3 bytes, 12 cycles by the bus */
                 0xF3, 0xA5,                         /* rep movsw: 9 + 10 * 25 */
                 0x01, 0x47, 0x02,                   /* add [bx+2], ax: 16 + 9 + 2 * 4 */
                 0x75, 0x01,                         /* jnz, not taken: 8 by the bus */
                 0x74, 0x01, 0x90,                   /* jz, taken: 16 */
                 INT_3);
    assert_int_equal(cpu_run(c, 5).kind, CPU_EVENT_DEADLINE);
    const emu16_counts counts = cpu_counts(c);
    assert_int_equal(counts.bus_bytes, 3 + (2 + 10 * 4) + (3 + 4) + 2 + 2);
    assert_int_equal(counts.cycles_8088, 12 + 259 + 33 + 8 + 16);
    assert_int_equal(counts.cycles_286, 2 + (5 + 10 * 4) + 7 + 3 + 9);
    cpu_destroy(c);
}

static void the_host_can_change_code_that_has_run(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x40, 0x40, INT_3); /* inc ax twice */
        run_to_int_3(c);
        memcpy(cpu_poke(c, address_of(c, CODE, 0), 2), "\xB0\x07", 2); /* mov al, 7 */
        cpu_registers(c)->ip = 0;
        run_to_int_3(c);
        assert_int_equal(cpu_registers(c)->ax, 7);
        assert_int_equal(cpu_counts(c).instructions, 3 + 2);
        cpu_destroy(c);
    }
}

static void the_guest_can_change_its_own_block(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x90,          /* 0 */
                     0xFE, 0x06, 0x07, 0, /* 1 inc byte [7] */
                     0x90,                /* 5 */
                     0x04, 0x00,          /* 6 add al, 0 */
                     0xE2, 0xF6,          /* 8 loop 0 */
                     INT_3);
        cpu_registers(c)->ds = writable_code(c, mode);
        cpu_registers(c)->cx = 20;
        run_to_int_3(c);
        assert_int_equal(cpu_registers(c)->ax, 20 * 21 / 2);
        assert_int_equal(cpu_counts(c).instructions, 20 * 5 + 1);
        cpu_destroy(c);
    }
}

/* Often enough for each far call and return to get its shortcut. */
static void busy_far_calls_end_alike_in_real_and_virtual_mode(void **state)
{
    (void)state;
    static const uint8_t code[] = {0x50,                         /* 00 push ax */
                                   0x9A, 0x14, 0x00, 0x07, 0x10, /* 01 call far CODE:14 */
                                   0x11, 0xCB,                   /* 06 adc bx, cx */
                                   0x9A, 0x0A, 0x00, 0x08, 0x10, /* 08 call far CODE+1:0A */
                                   0x2E, 0x02, 0x06, 0x17, 0x00, /* 0D add al, cs:[17h] */
                                   0xEB, 0x08,                   /* 12 jmp 1C */
                                   0x05, 0x77, 0x77,             /* 14 add ax, 7777h */
                                   0xCA, 0x02, 0x00,             /* 17 retf 2 */
                                   0xFB, 0xCB,                   /* 1A sti; retf */
                                   0xE2, 0xE2,                   /* 1C loop 00 */
                                   INT_3};
    cpu *pair[2];
    for_each_dos_mode(mode)
    {
        cpu *c = pair[mode] = rig_with(mode, code, sizeof code);
        cpu_registers(c)->cx = 1500;
        cpu_registers(c)->sp = 0; /* so that the stack wraps */
        assert_int_equal(cpu_run(c, 9001).kind, CPU_EVENT_DEADLINE);
        assert_true(cpu_add_breakpoint(c, address_of(c, CODE, 0x17)));
        assert_int_equal(cpu_run(c, UINT64_MAX).kind, CPU_EVENT_BREAKPOINT);
        cpu_remove_breakpoint(c, address_of(c, CODE, 0x17));
        run_to_int_3(c);
        assert_int_equal(cpu_counts(c).instructions, 1500 * 11 + 1);
        assert_memory_equal(cpu_peek(c, address_of(c, CODE, 0)), code, sizeof code);
    }
    assert_same_state(pair[0], pair[1]);
    cpu_destroy(pair[0]);
    cpu_destroy(pair[1]);
}

static void addresses_wrap_at_one_megabyte(void **state)
{
    (void)state;
    for_each_dos_mode(mode)
    {
        cpu *c = rig(mode, 0xFE, 0x06, 0x15, 0x00, INT_3); /* inc byte [15h] */
        cpu_registers(c)->ds = 0xFFFF;
        run_to_int_3(c);
        assert_int_equal(*(const uint8_t *)cpu_peek(c, 5), 1);
        cpu_destroy(c);
    }
}

static void port_access_is_reported_and_not_run(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x40, 0xE6, 0x43, INT_3); /* inc ax; out 43h, al */
        const cpu_event event = cpu_run(c, 100);
        assert_int_equal(event.kind, CPU_EVENT_PORT);
        assert_int_equal(event.port.port, 0x43);
        assert_true(event.port.is_write);
        assert_int_equal(cpu_registers(c)->ip, 1);
        cpu_destroy(c);
    }
}

typedef struct access_record {
    cpu *c;
    unsigned reads, writes;
    emu16_address last_data;
    uint64_t first_data_position;
} access_record;

static void record_access(void *context, const emu16_access *access)
{
    access_record *record = context;
    record->writes += access->is_write;
    record->reads += !access->is_write;
    if (access->address - address_of(record->c, DATA, 0) >= DATA_SIZE)
        return;
    if (record->last_data == 0)
        record->first_data_position = cpu_instructions_before_access(record->c);
    record->last_data = access->address;
}

static void an_access_hook_sees_code_that_was_translated_without_it(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig_with(mode, mixed, sizeof mixed);
        cpu_snapshot *start = cpu_take_snapshot(c);
        run_to_int_3(c);
        cpu_restore(c, start);
        access_record record = {.c = c};
        assert_true(
            cpu_set_hooks(c, &(cpu_hooks){.access = record_access, .access_context = &record}));
        run_to_int_3(c);
        assert_int_equal(record.writes, 3 * 6 + (3 + 2 + 1));
        assert_int_equal(record.reads, 3 * 6);
        assert_int_equal(record.first_data_position, 10);
        assert_int_equal(record.last_data, address_of(c, DATA, 10));
        assert_int_equal(cpu_counts(c).instructions, MIXED_INSTRUCTIONS);
        cpu_free_snapshot(start);
        cpu_destroy(c);
    }
}

typedef struct reader_list {
    cpu *c;
    char places[64];
} reader_list;

static void note_reader(void *context, const emu16_access *access)
{
    reader_list *list = context;
    const size_t size = strlen(list->places);
    (void)snprintf(list->places + size, sizeof list->places - size, "%c%X",
                   access->is_write ? 'w' : 'r', cpu_registers(list->c)->ip);
}

static void an_access_hook_knows_the_instruction(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x8A, 0x04,             /* 00 mov al, [si] */
                     0x46,                         /* 02 inc si */
                     0x8A, 0x04,                   /* 03 mov al, [si] */
                     0xDB, 0x2C,                   /* 05 fld tbyte [si] */
                     0x0F, 0xB6, 0x44, 0x10,       /* 07 movzx ax, byte [si+16] */
                     0xFE, 0x04,                   /* 0B inc byte [si] */
                     0xDB, 0x3C,                   /* 0D fstp tbyte [si] */
                     0x9A, 0x15, 0x00, 0x07, 0x10, /* 0F call far CODE:15 */
                     INT_3,                        /* 14 */
                     0x90, 0xCB);                  /* 15 nop; retf */
        reader_list list = {.c = c};
        assert_true(cpu_set_hooks(c, &(cpu_hooks){.access = note_reader, .access_context = &list}));
        run_to_int_3(c);
        assert_string_equal(list.places, "r0r3r5r5r7rBwBwDwDwFwFr16r16");
        cpu_destroy(c);
    }
}

static void an_access_hook_knows_a_bounds_check(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x62, 0x04, 0x8A, 0x04, INT_3); /* bound ax, [si]; mov al, [si] */
        reader_list list = {.c = c};
        assert_true(cpu_set_hooks(c, &(cpu_hooks){.access = note_reader, .access_context = &list}));
        run_to_int_3(c);
        assert_string_equal(list.places, "r0r0r2");
        cpu_destroy(c);
    }
}

/* An access hook makes Unicorn do every repeat itself. */
static void long_strings_end_as_if_done_one_repeat_at_a_time(void **state)
{
    (void)state;
    static const uint8_t opcodes[] = {0xA4, 0xA5, 0xAA, 0xAB};
    uint32_t seed = 1;
    for (unsigned round = 0; round < 24; round++) {
        const cpu_mode mode = (cpu_mode)(round % 3);
        cpu *pair[2];
        for (size_t i = 0; i < 2; i++) {
            pair[i] = rig(mode, 0xF3, opcodes[round % 4], INT_3);
            if (mode == CPU_PROTECTED)
                add_segment(pair[i], DATA, CPU_SEGMENT_DATA, 0x200);
            uint8_t *bytes = cpu_poke(pair[i], address_of(pair[i], DATA, 0), 0x200);
            for (size_t at = 0; at < 0x200; at++)
                bytes[at] = (uint8_t)(at * 7 + at / 256);
        }
        assert_true(cpu_set_hooks(pair[1], &(cpu_hooks){.access = ignore_access}));
        for (unsigned trial = 0; trial < 50; trial++) {
            (void)next_random(&seed);
            emu16_registers r = *cpu_registers(pair[0]);
            r.ip = 0;
            r.ax = (uint16_t)(seed >> 3);
            r.cx = seed >> 8 & 0x7F;
            r.si = seed >> 15 & 0x1FF;
            r.di = (uint16_t)(seed & 0x10 ? r.si + (seed >> 28) - 8 : seed >> 23);
            r.flags = seed & 0x20 ? 0x3202 : 0x3202 | CPU_FLAG_DIRECTION;
            *cpu_registers(pair[0]) = *cpu_registers(pair[1]) = r;
            assert_int_equal(cpu_run(pair[0], UINT64_MAX).kind, cpu_run(pair[1], UINT64_MAX).kind);
            assert_same_state(pair[0], pair[1]);
            assert_same_bytes(pair[0], pair[1], DATA, 0x200);
        }
        cpu_destroy(pair[0]);
        cpu_destroy(pair[1]);
    }
}

static void snapshots_restore_in_any_order(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig_with(mode, mixed, sizeof mixed);
        cpu_snapshot *snapshots[MIXED_INSTRUCTIONS];
        for (uint64_t i = 0; i < MIXED_INSTRUCTIONS; i++) {
            snapshots[i] = cpu_take_snapshot(c);
            (void)cpu_run(c, i + 1);
        }
        for (uint64_t i = 0; i < 12; i++) {
            const uint64_t position = i * 29 % MIXED_INSTRUCTIONS;
            cpu *fresh = rig_with(mode, mixed, sizeof mixed);
            (void)cpu_run(fresh, position);
            cpu_restore(c, snapshots[position]);
            assert_same_state(c, fresh);
            run_to_int_3(c);
            run_to_int_3(fresh);
            assert_same_state(c, fresh);
            cpu_destroy(fresh);
        }
        for (size_t i = 0; i < MIXED_INSTRUCTIONS; i++)
            cpu_free_snapshot(snapshots[i]);
        cpu_destroy(c);
    }
}

static void a_restore_brings_back_code_and_descriptors(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, 0xA2, 0x1F, 0x00, INT_3); /* mov [1Fh], al */
    cpu_snapshot *start = cpu_take_snapshot(c);
    const emu16_address spare = add_segment(c, SPARE, CPU_SEGMENT_DATA, 1);
    cpu_set_descriptor(c, DATA, &(cpu_descriptor){0});
    *(uint8_t *)cpu_poke(c, address_of(c, CODE, 0), 1) = INT_3;
    run_to_int_3(c);

    cpu_restore(c, start);
    run_to_int_3(c);
    assert_int_equal(cpu_counts(c).instructions, 2);
    assert_int_equal(cpu_get_descriptor(c, SPARE).type, CPU_SEGMENT_UNUSED);
    assert_int_equal(cpu_store_alloc(c, 1), spare);
    cpu_free_snapshot(start);
    cpu_destroy(c);
}

static void code_can_be_translated_without_end(void **state)
{
    (void)state;
    /* ENTER at its deepest nesting makes much host code of few bytes. */
    static const uint8_t frame[] = {0xC8, 0x00, 0x00, 0x1F, 0xC9};
    uint8_t code[16 * sizeof frame + 1];
    for (size_t i = 0; i + 1 < sizeof code; i++)
        code[i] = frame[i % sizeof frame];
    code[sizeof code - 1] = INT_3;
    cpu *c = rig_with(CPU_REAL, code, sizeof code);
    const emu16_address start = address_of(c, CODE, 0);
    for (int round = 0; round < 1500; round++) {
        /* One block stays translated throughout, and another is made afresh each round. */
        cpu_registers(c)->ip = sizeof code - 1;
        run_to_int_3(c);
        *(uint8_t *)cpu_poke(c, start + 1, 1) = (uint8_t)(round % 16 * 2);
        cpu_registers(c)->ip = 0;
        run_to_int_3(c);
        assert_int_equal(cpu_registers(c)->sp, STACK_SIZE);
    }
    cpu_destroy(c);
}

static void listings_use_16_bit_names(void **state)
{
    (void)state;
    static const char *const expected[] = {
        "cbw", "cwd", "call far 1234:5678", "jmp 0xfffa", "mov ax, word ptr es:[bx + 2]", "(bad)"};
    cpu *c = rig(CPU_REAL, 0x98, 0x99, 0x9A, 0x78, 0x56, 0x34, 0x12, 0xE9, 0xF0, 0xFF, 0x26, 0x8B,
                 0x47, 0x02, 0xFF, 0xFF);
    emu16_far at = emu16_make_far(CODE, 0);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        emu16_instruction found;
        assert_true(cpu_disassemble(c, at, &found));
        assert_string_equal(found.text, expected[i]);
        at += found.size;
    }
    cpu_destroy(c);
}

/* Enough rounds for the RETF to get its shortcut. */
static void a_far_return_wraps_with_the_stack(void **state)
{
    (void)state;
    for_each_dos_mode(mode)
    {
        for (uint8_t released = 0; released <= 4; released += 4) {
            cpu *c = rig(mode, 0xBC, 0x02, 0x00, /* again: mov sp, 2 */
                         0x0E, 0x6A, 0x09,       /* push cs; push back */
                         0xCA, released, 0x00,   /* retf n */
                         0xE2, 0xF5, INT_3);     /* back: loop again */
            cpu_registers(c)->cx = 600;
            cpu_event event;
            while ((event = cpu_run(c, 10000)).kind == CPU_EVENT_STOPPED)
                continue;
            assert_int_equal(event.kind, CPU_EVENT_INTERRUPT);
            assert_int_equal(cpu_registers(c)->cs, CODE);
            assert_int_equal(cpu_registers(c)->sp, 2 + released);
            assert_int_equal(cpu_counts(c).instructions, 600 * 5 + 1);
            cpu_destroy(c);
        }
    }
}

static void iret_and_popa_wrap_with_the_stack(void **state)
{
    (void)state;
    for_each_dos_mode(mode)
    {
        cpu *c = rig(mode, 0x9C, 0x0E, 0x6A, 0x05, 0xCF, /* pushf; push cs; push next; iret */
                     0x60, 0x31, 0xC0, 0x61, INT_3);     /* next: pusha; xor ax, ax; popa */
        cpu_registers(c)->sp = 4;
        cpu_registers(c)->ax = 0x1234;
        run_to_int_3(c);
        assert_int_equal(cpu_registers(c)->cs, CODE);
        assert_int_equal(cpu_registers(c)->ax, 0x1234);
        cpu_destroy(c);
    }
}

static void hlt_moves_the_clock_to_the_alarm(void **state)
{
    (void)state;
    for_each_dos_mode(mode)
    {
        cpu *c = rig(mode, 0xFB, 0xF4, 0xFA, 0xF4); /* sti; hlt; cli; hlt */
        cpu_set_alarm(c, 5000);
        assert_int_equal(cpu_run(c, 100).kind, CPU_EVENT_ALARM);
        assert_int_equal(cpu_clock(c), 5000);
        assert_int_equal(cpu_counts(c).instructions, 2);
        assert_int_equal(cpu_registers(c)->ip, 2);
        cpu_set_alarm(c, 10000);
        assert_int_equal(cpu_run(c, 100).kind, CPU_EVENT_FAULT);
        cpu_destroy(c);
    }
}

static void into_counts_whether_or_not_it_interrupts(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        /* mov al, 7Eh; inc al; into; inc al; into; nop */
        cpu *c = rig(mode, 0xB0, 0x7E, 0xFE, 0xC0, 0xCE, 0xFE, 0xC0, 0xCE, 0x90, INT_3);
        const cpu_event event = cpu_run(c, 100);
        assert_int_equal(event.kind, CPU_EVENT_INTERRUPT);
        assert_int_equal(event.vector, 4);
        assert_int_equal(cpu_counts(c).instructions, 5);
        run_to_int_3(c);
        assert_int_equal(cpu_counts(c).instructions, 7);
        cpu_destroy(c);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_stride_ends_like_a_free_run),
        cmocka_unit_test(a_breakpoint_stops_inside_a_block_that_has_already_run),
        cmocka_unit_test(costs_follow_the_published_timings),
        cmocka_unit_test(the_host_can_change_code_that_has_run),
        cmocka_unit_test(the_guest_can_change_its_own_block),
        cmocka_unit_test(busy_far_calls_end_alike_in_real_and_virtual_mode),
        cmocka_unit_test(a_far_return_wraps_with_the_stack),
        cmocka_unit_test(iret_and_popa_wrap_with_the_stack),
        cmocka_unit_test(hlt_moves_the_clock_to_the_alarm),
        cmocka_unit_test(into_counts_whether_or_not_it_interrupts),
        cmocka_unit_test(addresses_wrap_at_one_megabyte),
        cmocka_unit_test(port_access_is_reported_and_not_run),
        cmocka_unit_test(an_access_hook_sees_code_that_was_translated_without_it),
        cmocka_unit_test(long_strings_end_as_if_done_one_repeat_at_a_time),
        cmocka_unit_test(an_access_hook_knows_the_instruction),
        cmocka_unit_test(an_access_hook_knows_a_bounds_check),
        cmocka_unit_test(snapshots_restore_in_any_order),
        cmocka_unit_test(a_restore_brings_back_code_and_descriptors),
        cmocka_unit_test(code_can_be_translated_without_end),
        cmocka_unit_test(listings_use_16_bit_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
