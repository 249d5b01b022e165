/*
 * Code that runs often gets compiled hooks, shortcuts, stand-ins and mixed pages. It must end as it
 * does on a CPU that has none of them: one with an access hook, and on DOS in true real mode.
 */
#include <string.h>

#include "base/bytes.h"
#include "cpu/internal.h"
#include "rig.h"
#include "support/rows.h"

#define TURNS 5000
#define CODE_SIZE 0x200
#define HANDLER 2

/* clang-format off */
static const uint8_t services[] = {
    0x01, 0xC3,                    /* top: add bx, ax */
    0xCD, 0x21,                    /* int 21h */
    0x11, 0xC6,                    /* adc si, ax */
    0xE4, 0x40,                    /* in al, 40h */
    0x31, 0xC7,                    /* xor di, ax */
    0xEC,                          /* in al, dx */
    0xE6, 0x61,                    /* out 61h, al */
    0x19, 0xFD,                    /* sbb bp, di */
    0xE2, 0xEF,                    /* loop top */
    0xCC,                          /* int3 */
};

static const uint8_t polling[] = {
    0xEC,                          /* top: in al, dx */
    0xF6, 0xC4, 0x00,              /* test ah, 0 */
    0xE1, 0xFA,                    /* loope top */
    0xCC,                          /* int3 */
};

/* The server enters the handler at offset 2, as a system does for a hooked vector. */
static const uint8_t own_handler[] = {
    0xEB, 0x03,                    /* jmp short top */
    0x42,                          /* inc dx */
    0xF9,                          /* stc */
    0xCF,                          /* iret */
    0x39, 0xD1,                    /* top: cmp cx, dx */
    0xCD, 0x60,                    /* int 60h */
    0x11, 0xCB,                    /* adc bx, cx */
    0xFD,                          /* std */
    0xCD, 0x60,                    /* int 60h */
    0xAC,                          /* lodsb */
    0xFC,                          /* cld */
    0x83, 0xE6, 0x0F,              /* and si, 0Fh */
    0xE2, 0xF0,                    /* loop top */
    0xCC,                          /* int3 */
};

static const uint8_t far_calls[] = {
    0xC7, 0x06, 0x00, 0x00, 0x3C, 0x00, /* mov word [0], f */
    0x8C, 0x0E, 0x02, 0x00,        /* mov [2], cs */
    0xC7, 0x06, 0x04, 0x00, 0x06, 0x00, /* mov word [4], 6 */
    0xC7, 0x06, 0x06, 0x00, 0x07, 0x40, /* mov word [6], SPARE */
    0x51,                          /* top: push cx */
    0x9A, 0x3F, 0x00, 0x07, 0x10,  /* call CODE:g */
    0xFF, 0x1E, 0x00, 0x00,        /* call far [0] */
    0xC4, 0x3E, 0x04, 0x00,        /* les di, [4] */
    0x26, 0x89, 0x05,              /* mov [es:di], ax */
    0x8C, 0xDA,                    /* mov dx, ds */
    0x8E, 0xC2,                    /* mov es, dx */
    0x26, 0xFF, 0x1E, 0x00, 0x00,  /* call far [es:0] */
    0x8E, 0x06, 0x06, 0x00,        /* mov es, [6] */
    0x26, 0x03, 0x1E, 0x06, 0x00,  /* add bx, [es:6] */
    0xE2, 0xDB,                    /* loop top */
    0xCC,                          /* int3 */
    0x11, 0xC8,                    /* f: adc ax, cx */
    0xCB,                          /* retf */
    0x89, 0xE5,                    /* g: mov bp, sp */
    0x03, 0x46, 0x04,              /* add ax, [bp+4] */
    0xCA, 0x02, 0x00,              /* retf 2 */
};

static const uint8_t late_bad_selector[] = {
    0xC7, 0x06, 0x02, 0x00, 0x07, 0x20, /* mov word [2], DATA */
    0xA1, 0x02, 0x00,              /* top: mov ax, [2] */
    0x43,                          /* inc bx */
    0xC4, 0x3E, 0x00, 0x00,        /* les di, [0] */
    0x46,                          /* inc si */
    0xE2, 0xF5,                    /* loop top */
    0xC7, 0x06, 0x02, 0x00, 0x07, 0x50, /* mov word [2], 5007h */
    0x41,                          /* inc cx */
    0xEB, 0xEC,                    /* jmp short top */
};

static const uint8_t late_bad_return[] = {
    0x8C, 0xCA,                    /* mov dx, cs */
    0x52,                          /* top: push dx */
    0xE8, 0x08, 0x00,              /* call f */
    0xE2, 0xFA,                    /* loop top */
    0xBA, 0x07, 0x20,              /* mov dx, DATA */
    0x41,                          /* inc cx */
    0xEB, 0xF4,                    /* jmp short top */
    0x40,                          /* f: inc ax */
    0xCB,                          /* retf */
};

static const uint8_t late_stack_overflow[] = {
    0x9A, 0x0C, 0x00, 0x07, 0x10,  /* top: call CODE:f */
    0xE2, 0xF9,                    /* loop top */
    0xBC, 0x02, 0x00,              /* mov sp, 2 */
    0xEB, 0xF4,                    /* jmp short top */
    0x40,                          /* f: inc ax */
    0xCB,                          /* retf */
};

static const uint8_t delay_loop[] = {
    0xBA, 0x03, 0x00,              /* mov dx, 3 */
    0xB9, 0x30, 0x75,              /* top: mov cx, 30000 */
    0xE2, 0xFE,                    /* loop $ */
    0x31, 0xC9,                    /* xor cx, cx */
    0xE2, 0xFE,                    /* loop $ */
    0x4A,                          /* dec dx */
    0x75, 0xF4,                    /* jnz top */
    0xCC,                          /* int3 */
};

/* Each count from 1 to 128 comes up, and the flags of every shift go into the result. */
static const uint8_t long_shifts[] = {
    0x51,                          /* top: push cx */
    0x69, 0xC1, 0x37, 0x9E,        /* imul ax, cx, 9E37h */
    0x69, 0xD1, 0xB9, 0x79,        /* imul dx, cx, 79B9h */
    0x83, 0xE1, 0x7F,              /* and cx, 7Fh */
    0x41,                          /* inc cx */
    0x51,                          /* push cx */
    0xD1, 0xFA,                    /* signed: sar dx, 1 */
    0xD1, 0xD8,                    /* rcr ax, 1 */
    0xE2, 0xFA,                    /* loop signed */
    0x11, 0x06, 0x00, 0x00,        /* adc [0], ax */
    0x11, 0x16, 0x02, 0x00,        /* adc [2], dx */
    0x59,                          /* pop cx */
    0x51,                          /* push cx */
    0x69, 0xF0, 0x1B, 0x4F,        /* imul si, ax, 4F1Bh */
    0x89, 0xCF,                    /* mov di, cx */
    0xD1, 0xE0,                    /* left: shl ax, 1 */
    0xD1, 0xD6,                    /* rcl si, 1 */
    0xD1, 0xD2,                    /* rcl dx, 1 */
    0xD1, 0xD7,                    /* rcl di, 1 */
    0xE2, 0xF6,                    /* loop left */
    0x11, 0x3E, 0x04, 0x00,        /* adc [4], di */
    0x11, 0x36, 0x06, 0x00,        /* adc [6], si */
    0x59,                          /* pop cx */
    0xF7, 0xD7,                    /* not di */
    0xD1, 0xEF,                    /* right: shr di, 1 */
    0xD1, 0xDA,                    /* rcr dx, 1 */
    0xD1, 0xDE,                    /* rcr si, 1 */
    0xE2, 0xF8,                    /* loop right */
    0x11, 0x36, 0x08, 0x00,        /* adc [8], si */
    0x11, 0x3E, 0x0A, 0x00,        /* adc [10], di */
    0xB1, 0x03,                    /* mov cl, 3 */
    0xD1, 0xE2,                    /* same: shl dx, 1 */
    0xD1, 0xD2,                    /* rcl dx, 1 */
    0xE2, 0xFA,                    /* loop same */
    0x11, 0xD3,                    /* adc bx, dx */
    0x59,                          /* pop cx */
    0xE2, 0xAA,                    /* loop top */
    0xCC,                          /* int3 */
};

/* Some searches find their byte, and others run out of turns. */
static const uint8_t conditional_loops[] = {
    0x51,                          /* top: push cx */
    0x88, 0xCC,                    /* mov ah, cl */
    0x80, 0xE4, 0x07,              /* and ah, 7 */
    0x88, 0x26, 0x05, 0x00,        /* mov [5], ah */
    0x83, 0xE1, 0x0F,              /* and cx, 0Fh */
    0x41,                          /* inc cx */
    0x31, 0xF6,                    /* xor si, si */
    0xAC,                          /* find: lodsb */
    0x3C, 0x03,                    /* cmp al, 3 */
    0xE0, 0xFB,                    /* loopne find */
    0x9C,                          /* pushf */
    0x5A,                          /* pop dx */
    0x01, 0xD3,                    /* add bx, dx */
    0xB1, 0x02,                    /* mov cl, 2 */
    0xF6, 0xC3, 0x04,              /* skip: test bl, 4 */
    0xE1, 0xFB,                    /* loope skip */
    0x9C,                          /* pushf */
    0x5A,                          /* pop dx */
    0x01, 0xD5,                    /* add bp, dx */
    0x59,                          /* pop cx */
    0xE2, 0xD9,                    /* loop top */
    0xCC,                          /* int3 */
};

/* In protected mode the first block costs a 286 more than an 8088. The last is the reverse. */
static const uint8_t uneven_costs[] = {
    0x8C, 0xDF,                    /* mov di, ds */
    0xBB, 0x07, 0x00,              /* mov bx, 7 */
    0x8E, 0xC7,                    /* top: mov es, di */
    0x8E, 0xC7,                    /* mov es, di */
    0x8E, 0xC7,                    /* mov es, di */
    0xEB, 0x00,                    /* jmp short divide */
    0x31, 0xD2,                    /* divide: xor dx, dx */
    0xF7, 0xF3,                    /* div bx */
    0x01, 0xC8,                    /* add ax, cx */
    0xA8, 0x01,                    /* test al, 1 */
    0x74, 0x02,                    /* jz even */
    0xF7, 0xE3,                    /* mul bx */
    0xE2, 0xEA,                    /* even: loop top */
    0xCC,                          /* int3 */
};

/* The last turn changes an instruction that has run since the page became mixed. */
static const uint8_t data_beside_code[] = {
    0x0E,                          /* push cs */
    0x1F,                          /* pop ds */
    0x0E,                          /* push cs */
    0x07,                          /* pop es */
    0xBB, 0x00, 0x01,              /* mov bx, 100h */
    0x88, 0x0F,                    /* top: mov [bx], cl */
    0xEB, 0x00,                    /* jmp short patched */
    0x04, 0x01,                    /* patched: add al, 1 */
    0xFF, 0x06, 0x02, 0x01,        /* inc word [102h] */
    0xBF, 0x10, 0x01,              /* mov di, 110h */
    0x51,                          /* push cx */
    0xB9, 0x08, 0x00,              /* mov cx, 8 */
    0xF3, 0xAB,                    /* rep stosw */
    0x59,                          /* pop cx */
    0x83, 0xF9, 0x03,              /* cmp cx, 3 */
    0x19, 0xD2,                    /* sbb dx, dx */
    0x81, 0xE2, 0x0C, 0xFF,        /* and dx, patched + 1 - $$ - 100h */
    0x67, 0x8D, 0x9A, 0x00, 0x01, 0x00, 0x00, /* lea bx, [edx + 100h] */
    0xE2, 0xDA,                    /* loop top */
    0xCC,                          /* int3 */
};

static const uint8_t changes_itself_between_busy_spells[] = {
    0x0E,                          /* push cs */
    0x1F,                          /* pop ds */
    0xBA, 0x04, 0x00,              /* mov dx, 4 */
    0x88, 0x16, 0x0A, 0x00,        /* top: mov [patched + 1], dl */
    0x04, 0x00,                    /* patched: add al, 0 */
    0xB9, 0xB8, 0x0B,              /* mov cx, 3000 */
    0xFF, 0x06, 0x00, 0x01,        /* busy: inc word [100h] */
    0xE2, 0xFA,                    /* loop busy */
    0x4A,                          /* dec dx */
    0x75, 0xEE,                    /* jnz top */
    0xCC,                          /* int3 */
};

/* It writes LOCK BT AX, AX, at which Unicorn would abort. */
static const uint8_t writes_a_hazard_while_mixed[] = {
    0x0E,                          /* push cs */
    0x1F,                          /* pop ds */
    0xA3, 0x00, 0x01,              /* top: mov [100h], ax */
    0x89, 0x16, 0x02, 0x01,        /* mov [102h], dx */
    0x83, 0xF9, 0x03,              /* cmp cx, 3 */
    0x19, 0xC0,                    /* sbb ax, ax */
    0x19, 0xD2,                    /* sbb dx, dx */
    0x25, 0xF0, 0x0F,              /* and ax, 0FF0h */
    0x81, 0xE2, 0xA3, 0xC0,        /* and dx, 0C0A3h */
    0xE2, 0xE9,                    /* loop top */
    0xE9, 0xE4, 0x00,              /* jmp 100h */
};

/* clang-format on */

typedef struct busy_case {
    const char *what;
    cpu_mode mode;
    const uint8_t *code;
    size_t size;
    emu16_fault_kind fault;
    bool is_served; /* mostly inside the run */
} busy_case;

#define DOS(code) #code " on DOS", CPU_VIRTUAL_8086, code, sizeof code
#define PROTECTED(code) #code " in protected mode", CPU_PROTECTED, code, sizeof code

static const busy_case cases[] = {
    {DOS(services), .is_served = true},
    {PROTECTED(services), .is_served = true},
    {DOS(polling), .is_served = true},
    {DOS(own_handler), .is_served = true},
    {PROTECTED(own_handler), .is_served = true},
    {DOS(far_calls), .fault = EMU16_FAULT_NONE},
    {PROTECTED(far_calls), .fault = EMU16_FAULT_NONE},
    {PROTECTED(late_bad_selector), .fault = EMU16_FAULT_BAD_SELECTOR},
    {PROTECTED(late_bad_return), .fault = EMU16_FAULT_BAD_SELECTOR},
    {PROTECTED(late_stack_overflow), .fault = EMU16_FAULT_STACK},
    {DOS(delay_loop), .fault = EMU16_FAULT_NONE},
    {DOS(long_shifts), .fault = EMU16_FAULT_NONE},
    {PROTECTED(long_shifts), .fault = EMU16_FAULT_NONE},
    {DOS(conditional_loops), .fault = EMU16_FAULT_NONE},
    {PROTECTED(conditional_loops), .fault = EMU16_FAULT_NONE},
    {DOS(uneven_costs), .fault = EMU16_FAULT_NONE},
    {PROTECTED(uneven_costs), .fault = EMU16_FAULT_NONE},
    {DOS(data_beside_code), .fault = EMU16_FAULT_NONE},
    {DOS(changes_itself_between_busy_spells), .fault = EMU16_FAULT_NONE},
    {DOS(writes_a_hazard_while_mixed), .fault = EMU16_FAULT_OPCODE},
};

typedef struct subject {
    cpu *c;
    unsigned served_inside;
    cpu_event end;
} subject;

static void push(cpu *c, uint16_t value)
{
    emu16_registers *r = cpu_registers(c);
    r->sp -= 2;
    store16(cpu_poke(c, address_of(c, r->ss, r->sp), 2), value);
}

/* Each answer depends on the count, so that a count that is wrong only for a moment shows too. */
static void serve(cpu *c, const cpu_event *event)
{
    emu16_registers *r = cpu_registers(c);
    const uint16_t answer = (uint16_t)(cpu_instructions(c) * 77 + r->flags + r->ip);
    if (event->kind == CPU_EVENT_PORT) {
        r->ax = (uint16_t)(answer + event->port.port + event->port.is_write);
        r->ip += event->port.instruction_size;
    } else if (event->vector == 0x21) {
        r->ax = answer;
        r->flags ^= answer >> 3 & CPU_FLAG_CARRY;
    } else {
        push(c, r->flags);
        push(c, r->cs);
        push(c, r->ip);
        r->flags &= (uint16_t)~CPU_FLAG_INTERRUPT;
        r->ip = HANDLER;
    }
}

static bool serve_inside(void *context, const cpu_event *event)
{
    subject *s = context;
    serve(s->c, event);
    return ++s->served_inside % 101 != 0;
}

static cpu *start(const busy_case *row, bool is_reference)
{
    uint8_t code[CODE_SIZE] = {0};
    memcpy(code, row->code, row->size);
    cpu *c = rig_with(is_reference && row->mode != CPU_PROTECTED ? CPU_REAL : row->mode, code,
                      sizeof code);
    if (row->mode == CPU_PROTECTED)
        add_segment(c, SPARE, CPU_SEGMENT_DATA, DATA_SIZE);
    if (is_reference)
        assert_true(cpu_set_hooks(c, &(cpu_hooks){.access = ignore_access}));
    cpu_registers(c)->cx = TURNS;
    return c;
}

static void finish(subject *s, uint64_t stride)
{
    for (uint64_t goal = cpu_instructions(s->c) + stride;;) {
        s->end = cpu_run(s->c, goal);
        if (s->end.kind == CPU_EVENT_DEADLINE) {
            assert_int_equal(cpu_instructions(s->c), goal);
            goal += stride;
        } else if (s->end.kind == CPU_EVENT_PORT ||
                   (s->end.kind == CPU_EVENT_INTERRUPT && s->end.vector != 3)) {
            serve(s->c, &s->end);
        } else if (s->end.kind != CPU_EVENT_STOPPED) {
            return;
        }
    }
}

static void busy_code_ends_as_plain_code_does(void **state)
{
    const busy_case *row = *state;
    subject reference = {.c = start(row, true)};
    finish(&reference, UINT32_MAX);
    assert_int_equal(reference.end.fault.kind, row->fault);

    subject s = {.c = start(row, false)};
    cpu_set_server(s.c, serve_inside, &s);
    cpu_snapshot *beginning = cpu_take_snapshot(s.c);
    /* The later rounds start with whatever the earlier ones have translated. */
    static const uint64_t strides[] = {UINT32_MAX, 997, UINT32_MAX, 13};
    for (size_t i = 0; i < COUNT_OF(strides); i++) {
        cpu_restore(s.c, beginning);
        finish(&s, strides[i]);
        assert_int_equal(s.end.kind, reference.end.kind);
        assert_int_equal(s.end.fault.kind, row->fault);
        assert_int_equal(s.end.fault.instruction, reference.end.fault.instruction);
        assert_same_state(s.c, reference.c);
        assert_same_bytes(s.c, reference.c, CODE, CODE_SIZE);
        assert_same_bytes(s.c, reference.c, STACK, STACK_SIZE);
    }
    assert_int_equal(s.served_inside > TURNS, row->is_served);
    cpu_free_snapshot(beginning);
    cpu_destroy(s.c);
    cpu_destroy(reference.c);
}

static void a_breakpoint_stops_a_block_that_has_its_own_hook(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, 0x40, 0x43, 0xEB, 0xFC); /* top: inc ax; inc bx; jmp short top */
        assert_int_equal(cpu_run(c, 3000).kind, CPU_EVENT_DEADLINE);
        assert_int_not_equal(blocks_look_up(c, state_code_linear(c->state))->hook_slot, 0);
        assert_true(cpu_add_breakpoint(c, address_of(c, CODE, 1)));
        assert_int_equal(cpu_run(c, 6000).kind, CPU_EVENT_BREAKPOINT);
        assert_int_equal(cpu_instructions(c), 3001);
        cpu_destroy(c);
    }
}

static void counts_stay_exact_when_the_slots_for_hooks_run_out(void **state)
{
    (void)state;
    /* top: mov [cs:patched + 1], cx; jmp short patched; patched: add ax, 0; loop top */
    cpu *c = rig(CPU_VIRTUAL_8086, 0x2E, 0x89, 0x0E, 0x08, 0x00, 0xEB, 0x00, 0x05, 0x00, 0x00, 0xE2,
                 0xF4, INT_3);
    const uint64_t turns = 60000;
    cpu_registers(c)->cx = (uint16_t)turns;
    subject s = {.c = c};
    finish(&s, 1001);
    assert_true(c->compiled_hooks.latest_slot < turns / 2);
    assert_int_equal(cpu_instructions(c), 4 * turns + 1);
    assert_int_equal(cpu_registers(c)->ax, (uint16_t)(turns * (turns + 1) / 2));
    cpu_destroy(c);
}

/* Without it everything would still work, but more slowly. */
static void unicorns_switch_for_stops_is_found(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, INT_3);
    assert_non_null(c->stops_only_between_blocks);
    cpu_destroy(c);
}

/* Overlaps, wraps and limits are likely, and the data has long runs of equal bytes. */
static cpu_event run_string(cpu *c, uint32_t seed)
{
    static const uint8_t opcodes[] = {0xA4, 0xA6, 0xAA, 0xAE};
    const uint8_t code[] = {(uint8_t)(0xF2 | random_below(&seed, 2)),
                            (uint8_t)(opcodes[random_below(&seed, 4)] | random_below(&seed, 2)),
                            INT_3};
    memcpy(cpu_poke(c, address_of(c, CODE, 0), sizeof code), code, sizeof code);
    uint8_t *data = cpu_poke(c, address_of(c, DATA, 0), DATA_SIZE);
    for (unsigned i = 0; i < DATA_SIZE; i++)
        data[i] = random_below(&seed, 8) == 0 ? (uint8_t)i : 1;
    emu16_registers *r = cpu_registers(c);
    r->ip = 0;
    r->ax = random_below(&seed, 2) ? 0x0101 : (uint16_t)random_below(&seed, DATA_SIZE);
    r->cx = (uint16_t)random_below(&seed, DATA_SIZE);
    r->si = (uint16_t)random_below(&seed, DATA_SIZE);
    r->di = (uint16_t)random_below(&seed, DATA_SIZE);
    r->flags = (r->flags & (uint16_t)~CPU_FLAG_DIRECTION) |
               (next_random(&seed) >> 16 & CPU_FLAG_DIRECTION);
    return cpu_run(c, UINT64_MAX);
}

static void repeats_on_the_host_are_unicorns(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *reference = rig(mode, 0, 0, 0);
        cpu *c = rig(mode, 0, 0, 0);
        assert_true(cpu_set_hooks(reference, &(cpu_hooks){.access = ignore_access}));
        for (uint32_t seed = 0; seed < 3000; seed++) {
            assert_int_equal(run_string(c, seed).fault.kind,
                             run_string(reference, seed).fault.kind);
            assert_same_state(c, reference);
        }
        cpu_destroy(c);
        cpu_destroy(reference);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_breakpoint_stops_a_block_that_has_its_own_hook),
        cmocka_unit_test(counts_stay_exact_when_the_slots_for_hooks_run_out),
        cmocka_unit_test(unicorns_switch_for_stops_is_found),
        cmocka_unit_test(repeats_on_the_host_are_unicorns),
    };
    add_table_rows(busy_code_ends_as_plain_code_does, cases, what);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
