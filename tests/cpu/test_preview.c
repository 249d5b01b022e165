/* The preview against Unicorn on random code, and its rules for undefined bits. */
#include <string.h>

#include "base/bytes.h"
#include "cpu/preview_code.h"
#include "decode/opcodes.h"
#include "rig.h"

#define SHADOW_SIZE (2 * CPU_LOW_MEMORY_SIZE)
#define WHOLE_SEGMENT 0x10000U
#define PROGRAM_INSTRUCTIONS 12
#define ORIGIN 7
/* Enough for a block to be compiled. */
#define RUNS (2 * (int)RUNS_BEFORE_COMPILING + 1)

static uint8_t marks[SHADOW_SIZE + CPU_PAGE_SIZE];

typedef struct witness {
    cpu *c;
    size_t reads, writes; /* in bytes */
    uint64_t sum;         /* of their addresses, mixed */
    emu16_registers registers;
    uint32_t undefined[SLOT_ZERO / SLOT_STRIDE + 1];
    unsigned uses;
    uint16_t use_ip;
} witness;

static uint32_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (uint32_t)(state >> 32);
}

static void on_access(void *context, const emu16_access *access)
{
    witness *w = context;
    *(access->is_write ? &w->writes : &w->reads) += access->size;
    for (uint64_t at = access->address; at < access->address + access->size; at++)
        w->sum += at * at * (1 + access->is_write);
}

static emu16_far on_touched(void *context, const emu16_access *access, emu16_far reached,
                            cpu_oddity oddity)
{
    (void)reached;
    (void)oddity;
    witness *w = context;
    on_access(w, access);
    w->registers = *cpu_registers(w->c);
    for (size_t i = 0; i < COUNT_OF(w->undefined); i++)
        w->undefined[i] = w->c->preview->state.registers[i].undefined;
    return 0;
}

static void on_flow(void *context, control_flow flow, unsigned size, emu16_far stack,
                    emu16_far code)
{
    (void)context;
    (void)flow;
    (void)size;
    (void)stack;
    (void)code;
}

static void watch(witness *w, cpu_mode mode)
{
    const uint32_t size = mode == CPU_PROTECTED ? SHADOW_SIZE : CPU_LOW_MEMORY_SIZE;
    assert_true(cpu_set_hooks(w->c, &(cpu_hooks){.flow = on_flow}));
    assert_true(cpu_watch_marks(
        w->c, &(cpu_mark_hooks){marks, size, 1, .touched = on_touched, .context = w}));
}

/* ---- Random code ---- */

/* Everything that neither jumps, loads a segment register, nor hands over to the host. */
static size_t write_opcode(uint8_t *code)
{
    static const uint8_t ranges[][2] = {
        {0x00, 0x06}, {0x08, 0x0E}, {0x10, 0x16}, {0x18, 0x1E}, {0x20, 0x25}, {0x27, 0x2D},
        {0x2F, 0x35}, {0x37, 0x3D}, {0x3F, 0x4F}, {0x50, 0x60}, {0x68, 0x6B}, {0x80, 0x83},
        {0x84, 0x8B}, {0x8D, 0x8D}, {0x90, 0x99}, {0x9E, 0xBF}, {0xC0, 0xC1}, {0xC8, 0xC9},
        {0xD0, 0xD3}, {0xD7, 0xD7}, {0xF5, 0xF9}, {0xFC, 0xFF}};
    static const uint8_t escaped[] = {0x94, 0x9C, 0xA4, 0xAF, 0xB6, 0xB7, 0xBE, 0xBF};
    size_t size = 0;
    if (random_bits() % 8 == 0)
        code[size++] = PREFIX_OPERAND_SIZE;
    if (random_bits() % 8 == 0)
        code[size++] = 0x36; /* SS: */
    if (random_bits() % 16 == 0) {
        code[size++] = OPCODE_ESCAPE;
        code[size++] = escaped[random_bits() % sizeof escaped];
        return size;
    }
    const uint8_t *range = ranges[random_bits() % COUNT_OF(ranges)];
    const uint8_t opcode = (uint8_t)(range[0] + random_bits() % (range[1] - range[0] + 1U));
    if (opcode >= OPCODE_MOVS && opcode <= 0xAF && (opcode & 0xFE) != 0xA8 && random_bits() % 2)
        code[size++] = (uint8_t)(0xF2 + random_bits() % 2);
    code[size++] = opcode;
    return size;
}

/* It ends by reading a marked byte, so that a hook sees the registers once more. */
static void write_program(cpu *c)
{
    static const uint8_t end[] = {0x2E, 0x8E, 0x06, 0x00, 0x01, INT_3}; /* mov es, cs:[100h] */
    uint16_t ip = 0;
    for (int count = 0; count < PROGRAM_INSTRUCTIONS;) {
        uint8_t *code = cpu_poke(c, address_of(c, CODE, ip), MAX_INSTRUCTION_SIZE);
        for (size_t i = write_opcode(code); i < MAX_INSTRUCTION_SIZE; i++)
            code[i] = (uint8_t)random_bits();
        const instruction i = cpu_decode(c, emu16_make_far(CODE, ip));
        /* A deep ENTER that reads the word at FFFFh is restarted, and so repeats its accesses. */
        if (i.timing.opcode == 0xC8)
            code[i.size - 1] %= 4;
        if (i.timing.flow == FLOW_NEXT) {
            ip = (uint16_t)(ip + i.size);
            count++;
        }
    }
    memcpy(cpu_poke(c, address_of(c, CODE, ip), sizeof end), end, sizeof end);
}

static void scramble(cpu *c)
{
    *cpu_registers(c) = (emu16_registers){(uint16_t)random_bits(),
                                          (uint16_t)random_bits(),
                                          (uint16_t)(random_bits() % 40),
                                          (uint16_t)random_bits(),
                                          (uint16_t)random_bits(),
                                          (uint16_t)random_bits(),
                                          (uint16_t)random_bits(),
                                          (uint16_t)random_bits(),
                                          .flags = (uint16_t)(0x3202 | (random_bits() & 0x08D5)),
                                          .cs = CODE,
                                          .ds = DATA,
                                          .es = DATA,
                                          .ss = STACK};
}

static cpu *roomy_rig(cpu_mode mode)
{
    static const uint8_t zeros[CPU_PAGE_SIZE];
    cpu *c = rig_with(mode, zeros, sizeof zeros);
    for (int i = 0; i < 2; i++) {
        const uint16_t segment = i == 0 ? DATA : STACK;
        if (mode == CPU_PROTECTED)
            add_segment(c, segment, CPU_SEGMENT_DATA, WHOLE_SEGMENT);
        uint8_t *bytes = cpu_poke(c, address_of(c, segment, 0), WHOLE_SEGMENT);
        for (uint32_t at = 0; at < WHOLE_SEGMENT; at++)
            bytes[at] = (uint8_t)random_bits();
    }
    return c;
}

static void compare_on_random_code(cpu_mode mode, bool is_all_marked)
{
    witness previewed = {.c = roomy_rig(mode)};
    cpu *c = previewed.c;
    memset(marks, is_all_marked, sizeof marks);
    marks[address_of(c, CODE, 0x100)] = 1;
    watch(&previewed, mode);
    witness hooked;
    if (is_all_marked)
        assert_true(cpu_set_hooks(
            c, &(cpu_hooks){.flow = on_flow, .access = on_access, .access_context = &hooked}));
    unsigned finished = 0;
    for (int round = 0; round < 450 * RUNS; round++) {
        scramble(c);
        if (round % RUNS == 0)
            write_program(c);
        previewed = hooked = (witness){.c = c};
        if (cpu_run(c, UINT64_MAX).kind != CPU_EVENT_INTERRUPT)
            continue;
        finished++;
        const emu16_registers *r = cpu_registers(c);
        assert_memory_equal(&previewed.registers, r, offsetof(emu16_registers, ip));
        assert_int_equal(previewed.registers.ip, r->ip - 6);
        assert_int_equal(
            (previewed.registers.flags ^ r->flags) & (CPU_FLAG_CARRY | CPU_FLAG_DIRECTION), 0);
        /* Unicorn's hook hears more than once of a read that spans two pages. */
        if (is_all_marked && hooked.reads == previewed.reads)
            assert_int_equal(previewed.sum, hooked.sum);
        if (is_all_marked)
            assert_true(previewed.writes == hooked.writes && previewed.reads <= hooked.reads);
    }
    assert_true(finished > 300 * RUNS);
    cpu_destroy(c);
}

static void it_works_out_what_unicorn_then_does(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        compare_on_random_code(mode, false);
        compare_on_random_code(mode, true);
    }
}

typedef struct access_list {
    emu16_access items[24];
    size_t count;
} access_list;

static void list_access(void *context, const emu16_access *access)
{
    access_list *list = context;
    if (list->count < COUNT_OF(list->items))
        list->items[list->count++] = *access;
}

static size_t bytes_seen(witness *w, const cpu_snapshot *start)
{
    cpu_restore(w->c, start);
    *w = (witness){.c = w->c};
    (void)cpu_run(w->c, UINT64_MAX);
    return w->reads + w->writes;
}

/* Marks one byte that Unicorn has accessed, once the block has its screen. */
static void a_screen_lets_no_marked_access_pass(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        witness w = {.c = roomy_rig(mode)};
        cpu *c = w.c;
        access_list list;
        memset(marks, 0, sizeof marks);
        watch(&w, mode);
        assert_true(cpu_set_hooks(
            c, &(cpu_hooks){.flow = on_flow, .access = list_access, .access_context = &list}));
        unsigned screened = 0;
        for (int round = 0; round < 200; round++) {
            scramble(c);
            write_program(c);
            cpu_snapshot *start = cpu_take_snapshot(c);
            for (int run = 0; run < (int)RUNS_BEFORE_COMPILING; run++) {
                list.count = 0;
                (void)bytes_seen(&w, start);
            }
            const block *first =
                blocks_look_up(c, descriptors_linear_of(c, emu16_make_far(CODE, 0)));
            screened += preview_plan_of(c, first)->run != preview_whole_block;
            for (size_t i = 0, count = list.count; i < count; i++) {
                const emu16_access *access = &list.items[i];
                /* A screen passes over what is popped. */
                if (!access->is_write && access->address - address_of(c, STACK, 0) < WHOLE_SEGMENT)
                    continue;
                uint8_t *mark =
                    &marks[access->address + (access->is_write ? random_bits() % access->size : 0)];
                *mark = 1;
                /* Unicorn's hook hears of more than a read that spans two pages. A new plan tells.
                 */
                if (bytes_seen(&w, start) == 0) {
                    cpu_watch_arrays(c, false);
                    assert_int_equal(bytes_seen(&w, start), 0);
                }
                *mark = 0;
            }
            cpu_free_snapshot(start);
        }
        assert_true(screened > 20);
        cpu_destroy(c);
    }
}

/* ---- Undefined bits ---- */

static datum random_byte(void)
{
    const uint32_t bits = random_bits();
    return (datum){bits % 256, bits >> 8 & bits >> 16 & bits >> 24, ORIGIN, 0};
}

static datum another_value_of(datum d)
{
    return datum_defined(d.value ^ (random_bits() & d.undefined));
}

static void a_defined_bit_never_depends_on_undefined_ones(void **state)
{
    (void)state;
    for (int round = 0; round < 200000; round++) {
        const action_kind kind = (action_kind)(random_bits() % (ACTION_NOT + 1));
        const datum a = random_byte();
        const datum b = random_byte();
        outcome_flags flags = {.carry = random_bits() % 2};
        outcome_flags other_flags = flags;
        const datum result = definedness_compute(kind, 1, a, b, &flags);
        const datum other =
            definedness_compute(kind, 1, another_value_of(a), another_value_of(b), &other_flags);
        assert_int_equal((result.value ^ other.value) & ~result.undefined, 0);
        assert_true(flags.carry == other_flags.carry || (flags.undefined & CONDITION_CARRY));
        if (kind <= ACTION_CMP)
            assert_true((result.value == 0) == (other.value == 0) ||
                        (flags.undefined & CONDITION_ZERO));
        const datum product = definedness_multiply(1, a, b);
        assert_int_equal((product.value ^
                          definedness_multiply(1, another_value_of(a), another_value_of(b)).value) &
                             ~product.undefined,
                         0);
    }
}

static void on_used(void *context, cpu_use use, cpu_origin origin)
{
    (void)use;
    witness *w = context;
    assert_int_equal(origin, ORIGIN);
    w->uses++;
    w->use_ip = cpu_registers(w->c)->ip;
}

static cpu_origin origin_of_frame(void *context, emu16_far code)
{
    (void)context;
    (void)code;
    return ORIGIN;
}

/* All that a run shows of what is undefined. */
static uint64_t undefined_outcome(witness *w, const cpu_snapshot *start)
{
    cpu_restore(w->c, start);
    *w = (witness){.c = w->c};
    (void)cpu_run(w->c, UINT64_MAX);
    uint64_t sum = w->uses + w->use_ip * 100U;
    const preview *p = w->c->preview;
    for (size_t i = 0; i < COUNT_OF(p->state.registers); i++)
        sum = sum * 31 + w->undefined[i];
    for (int i = 0; i < 2; i++) {
        const uint8_t *bits = p->undefined + address_of(w->c, i == 0 ? DATA : STACK, 0);
        for (uint32_t at = 0; at < WHOLE_SEGMENT; at += 4)
            sum = sum * 31 + load32(bits + at);
    }
    return sum;
}

static void compiled_steps_follow_undefined_bits_as_the_general_one_does(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        witness w = {.c = roomy_rig(mode)};
        memset(marks, 0, sizeof marks);
        marks[address_of(w.c, CODE, 0x100)] = 1;
        watch(&w, mode);
        cpu_watch_undefined(w.c,
                            &(cpu_undefined_hooks){on_used, origin_of_frame, &w, origin_of_frame});
        for (uint32_t at = 0; at < WHOLE_SEGMENT; at += 2 + random_bits() % 8) {
            cpu_make_undefined(w.c, address_of(w.c, DATA, (uint16_t)at), 1, ORIGIN);
            cpu_make_undefined(w.c, address_of(w.c, STACK, (uint16_t)at), 1, ORIGIN);
        }
        cpu_snapshot *blank = cpu_take_snapshot(w.c);
        for (int round = 0; round < 250; round++) {
            cpu_restore(w.c, blank);
            scramble(w.c);
            write_program(w.c);
            cpu_snapshot *start = cpu_take_snapshot(w.c);
            const uint64_t first = undefined_outcome(&w, start);
            for (int run = 1; run < RUNS; run++)
                assert_int_equal(undefined_outcome(&w, start), first);
            cpu_free_snapshot(start);
        }
        assert_non_null(w.c->preview->code.taking_back);
        cpu_free_snapshot(blank);
        cpu_destroy(w.c);
    }
}

#define NO_USE (-1)
#define JZ 0x74, 0x00
#define LOAD_AX 0xA1, 0x00, 0x00 /* from DATA:0, which starts undefined */

static void uses_are_told_from_copies(void **state)
{
    (void)state;
    static const struct {
        const char *what;
        int use_ip;
        uint8_t code[32];
    } cases[] = {
        {"a test", 5, {LOAD_AX, 0x85, 0xC0, JZ, INT_3}},
        {"xor ax, ax", NO_USE, {LOAD_AX, 0x31, 0xC0, JZ, INT_3}},
        {"sbb ax, ax", NO_USE, {LOAD_AX, 0x19, 0xC0, JZ, INT_3}},
        {"push, pop and an index", 8, {LOAD_AX, 0x50, 0x5B, 0x83, 0xE3, 0x01, 0x8A, 0x07, INT_3}},
        {"a set byte", NO_USE, {LOAD_AX, 0xB0, 1, 0x3D, 2, 0, JZ, INT_3}},
        {"flags through the stack", 9, {LOAD_AX, 0x85, 0xC0, 0x9C, 0x31, 0xC0, 0x9D, JZ, INT_3}},
        {"setz", 10, {LOAD_AX, 0x85, 0xC0, 0x0F, 0x94, 0xC1, 0x84, 0xC9, JZ, INT_3}},
        {"a count", 8, {LOAD_AX, 0x91, 0x83, 0xE1, 0x01, 0xFC, 0xF3, 0xAC, INT_3}},
        /* mov ax, 5; xor ax, [0]; and ax, 7; xor [0], ax; test byte [0], 7 */
        {"a bit-field set with XOR", NO_USE, {0xB8, 5, 0, 0x33, 0x06, 0, 0, 0x25, 7,  0,    0x31,
                                              0x06, 0, 0, 0xF6, 0x06, 0, 0, 7,    JZ, INT_3}},
        {"the bits beside it", 19, {0xB8, 5, 0, 0x33, 0x06, 0, 0, 0x25, 7,  0,    0x31,
                                    0x06, 0, 0, 0xF6, 0x06, 0, 0, 8,    JZ, INT_3}},
        {"enter", 8, {0xC8, 2, 0, 0, 0x83, 0x7E, 0xFE, 0, JZ, INT_3}},
        /* mov bx, sp; sub bx, 2; mov sp, bx; pop ax */
        {"a frame from a stack check",
         10,
         {0x89, 0xE3, 0x83, 0xEB, 2, 0x89, 0xDC, 0x58, 0x85, 0xC0, JZ, INT_3}},
        {"another stack",
         NO_USE,
         {0x89, 0xE0, 0xBB, 0x20, 0, 0x89, 0xDC, 0x58, 0x85, 0xC0, JZ, INT_3}},
        /* fld dword [0]; ftst; fstsw ax; sahf */
        {"the x87's comparison", 9, {0xD9, 0x06, 0, 0, 0xD9, 0xE4, 0xDF, 0xE0, 0x9E, JZ, INT_3}},
        /* fld dword [0]; fldz; ftst; fstsw ax; sahf */
        {"its other register",
         NO_USE,
         {0xD9, 0x06, 0, 0, 0xD9, 0xEE, 0xD9, 0xE4, 0xDF, 0xE0, 0x9E, JZ, INT_3}}};
    memset(marks, 0, sizeof marks);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for_each_mode(mode)
        {
            witness w = {.c = rig_with(mode, cases[i].code, sizeof cases[i].code)};
            watch(&w, mode);
            cpu_watch_undefined(w.c, &(cpu_undefined_hooks){on_used, origin_of_frame, &w, NULL});
            cpu_make_undefined(w.c, address_of(w.c, DATA, 0), 4, ORIGIN);
            run_to_int_3(w.c);
            if (w.uses > 1 || (w.uses == 0 ? NO_USE : w.use_ip) != cases[i].use_ip)
                fail_msg("%s: %u uses, the last at %u", cases[i].what, w.uses, w.use_ip);
            cpu_destroy(w.c);
        }
    }
}

static void a_long_comparison_stops_at_a_marked_byte(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        /* mov cx, 8; xor si, si; mov di, 16; cld; repe cmpsw */
        witness w = {.c = rig(mode, 0xB9, 8, 0, 0x31, 0xF6, 0xBF, 16, 0, 0xFC, 0xF3, 0xA7, INT_3)};
        memset(marks, 0, sizeof marks);
        marks[address_of(w.c, DATA, 16 + 11)] = 1;
        watch(&w, mode);
        run_to_int_3(w.c);
        assert_int_equal(w.reads, 2);
        assert_int_equal(w.registers.cx, 3);
        assert_int_equal(w.registers.si, 10);
        cpu_destroy(w.c);
    }
}

#define TO_SPARE 0x00, 0x00, SPARE & 0xFF, SPARE >> 8
#define PUSH_TO_SPARE 0x68, SPARE & 0xFF, SPARE >> 8, 0x6A, 0x00

static void every_far_transfer_changes_its_code_segment(void **state)
{
    (void)state;
    static const uint8_t transfers[][16] = {
        {0xEA, TO_SPARE},
        {0x9A, TO_SPARE},
        {0x2E, 0xFF, 0x2E, 5, 0, TO_SPARE}, /* jmp far [cs:5] */
        {0x2E, 0xFF, 0x1E, 5, 0, TO_SPARE}, /* call far [cs:5] */
        {PUSH_TO_SPARE, 0xCB},
        {0x9C, PUSH_TO_SPARE, 0xCF}};
    static const uint8_t target[] = {LOAD_AX, INT_3};
    for (size_t i = 0; i < COUNT_OF(transfers); i++) {
        for_each_mode(mode)
        {
            witness w = {.c = rig_with(mode, transfers[i], sizeof transfers[i])};
            if (mode == CPU_PROTECTED)
                add_segment(w.c, SPARE, CPU_SEGMENT_CODE, sizeof target);
            memcpy(cpu_poke(w.c, address_of(w.c, SPARE, 0), sizeof target), target, sizeof target);
            memset(marks, 0, sizeof marks);
            marks[address_of(w.c, DATA, 0)] = 1;
            watch(&w, mode);
            run_to_int_3(w.c);
            assert_int_equal(w.registers.cs, SPARE);
            assert_int_equal(w.registers.ip, 0);
            cpu_destroy(w.c);
        }
    }
}

/* ---- Busy blocks, which have hooks of their own ---- */

#define TURNS 2000
#define BUSY_READ 0x13

static cpu *busy_rig(cpu_mode mode)
{
    cpu *c = rig(mode, 0xB9, TURNS & 0xFF, TURNS >> 8, /* mov cx, TURNS */
                 0xE8, 0x09, 0x00,                     /* call 0Fh */
                 0xF6, 0xC1, 0x01, 0x74, 0x01, 0x40,   /* test cl, 1; jz $+3; inc ax */
                 0xE2, 0xF5, INT_3,                    /* loop 3 */
                 0x8E, 0x06, 0x10, 0x00,               /* mov es, [10h] */
                 0x26, 0xA0, 0x04, 0x00, 0xC3);        /* mov al, [es:4]; ret */
    if (mode == CPU_PROTECTED)
        add_segment(c, SPARE, CPU_SEGMENT_DATA, DATA_SIZE);
    store16(cpu_poke(c, address_of(c, DATA, 0x10), 2), SPARE);
    return c;
}

static void run_busy_loop(witness *w, cpu_mode mode, bool follows_bits)
{
    *w = (witness){.c = busy_rig(mode)};
    memset(marks, 0, sizeof marks);
    watch(w, mode);
    if (follows_bits)
        cpu_watch_undefined(w->c, &(cpu_undefined_hooks){.used = on_used,
                                                         .origin_of_frame = origin_of_frame,
                                                         .context = w});
    cpu *plain = busy_rig(mode);
    const uint64_t deadlines[] = {7777, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(deadlines); i++) {
        assert_int_equal(cpu_run(w->c, deadlines[i]).kind, cpu_run(plain, deadlines[i]).kind);
        const emu16_counts counts[] = {cpu_counts(w->c), cpu_counts(plain)};
        assert_memory_equal(&counts[0], &counts[1], sizeof *counts);
    }
    cpu_destroy(plain);
}

static void a_busy_block_counts_exactly_and_misses_no_mark(void **state)
{
    (void)state;
    for (int follows_bits = 0; follows_bits < 2; follows_bits++) {
        for_each_mode(mode)
        {
            witness w;
            run_busy_loop(&w, mode, follows_bits);
            const uint32_t loop = descriptors_linear_of(w.c, emu16_make_far(CODE, 0x0C));
            assert_int_not_equal(blocks_look_up(w.c, loop)->hook_slot, 0);
            /* The selector now leads elsewhere than it did when the code was compiled. */
            if (mode == CPU_PROTECTED)
                add_segment(w.c, SPARE, CPU_SEGMENT_DATA, DATA_SIZE);
            marks[address_of(w.c, SPARE, 4)] = 1;
            cpu_registers(w.c)->ip = 0;
            run_to_int_3(w.c);
            assert_int_equal(w.reads, TURNS);
            assert_int_equal(w.registers.ip, BUSY_READ);
            cpu_destroy(w.c);
        }
    }
}

static void busy_blocks_survive_the_loss_of_all_compiled_code(void **state)
{
    (void)state;
    witness w;
    run_busy_loop(&w, CPU_VIRTUAL_8086, true);
    code_make_room(w.c->preview, INT32_MAX);
    memset(w.c->preview->code.common.next, INT_3, CPU_PAGE_SIZE);
    marks[address_of(w.c, SPARE, 4)] = 1;
    cpu_registers(w.c)->ip = 0;
    run_to_int_3(w.c);
    assert_int_equal(w.reads, TURNS);
    cpu_destroy(w.c);
}

static void a_muted_run_can_list_every_access(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        witness checker;
        witness listener = {0};
        run_busy_loop(&checker, mode, true);
        memset(marks, 1, sizeof marks);
        assert_true(cpu_set_hooks(checker.c, &(cpu_hooks){.mutes_checks = true,
                                                          .previewed_access = on_access,
                                                          .access_context = &listener}));
        cpu_registers(checker.c)->ip = 0;
        run_to_int_3(checker.c);
        assert_int_equal(listener.writes, 2 * TURNS);
        assert_int_equal(listener.reads, (2 + 1 + 2) * TURNS);
        assert_int_equal(checker.reads + checker.writes, 0);
        cpu_destroy(checker.c);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_works_out_what_unicorn_then_does),
        cmocka_unit_test(a_screen_lets_no_marked_access_pass),
        cmocka_unit_test(a_defined_bit_never_depends_on_undefined_ones),
        cmocka_unit_test(compiled_steps_follow_undefined_bits_as_the_general_one_does),
        cmocka_unit_test(uses_are_told_from_copies),
        cmocka_unit_test(a_long_comparison_stops_at_a_marked_byte),
        cmocka_unit_test(every_far_transfer_changes_its_code_segment),
        cmocka_unit_test(a_busy_block_counts_exactly_and_misses_no_mark),
        cmocka_unit_test(busy_blocks_survive_the_loss_of_all_compiled_code),
        cmocka_unit_test(a_muted_run_can_list_every_access),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
