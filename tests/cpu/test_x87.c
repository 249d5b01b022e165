/* The x87: every form against the host's own, and what emu16 adds around it. */
#include <string.h>
#include <sys/mman.h>

#include "base/bytes.h"
#include "rig.h"

#define CASES_PER_FORM 48
#define FRSTOR_32 0x66, 0xDD, 0x26
#define FNSAVE_32 0x66, 0xDD, 0x36
#define FLD1 0xD9, 0xE8
#define FLDZ 0xD9, 0xEE
#define FDIVP 0xDE, 0xF9
#define FWAIT 0x9B

/* What an instruction reads and changes. The first 108 bytes are as a 32-bit FNSAVE has them. */
typedef struct scene {
    uint32_t control, status, tags, pointers[4];
    uint8_t registers[8][10];
    uint8_t operand[10];
    uint16_t ax; /* AH holds the flags */
} scene;

#define OPERAND_AT offsetof(scene, operand)

static uint64_t random_64(uint64_t *seed)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed;
}

#define PICK(seed, choices) ((choices)[random_64(seed) % COUNT_OF(choices)])

/* Zeros, denormals, unnormals, infinities, NaNs, and numbers near each format's limits. */
static void make_real(uint64_t *seed, uint8_t *bytes)
{
    static const uint16_t exponents[] = {0,      1,      0x3BCD, 0x3C00, 0x3F80, 0x3FBF, 0x3FFD,
                                         0x3FFE, 0x3FFF, 0x3FFF, 0x4000, 0x4003, 0x400E, 0x401E,
                                         0x403A, 0x403E, 0x407F, 0x43FF, 0x7FFE, 0x7FFF};
    const uint64_t top = UINT64_C(1) << 63;
    const uint64_t any = random_64(seed);
    const uint64_t fractions[] = {0,         top,       top | top >> 1, UINT64_MAX,      any >> 3,
                                  top | any, top | any, top | any,      top | any << 56, top | 1};
    memcpy(bytes, &PICK(seed, fractions), sizeof(uint64_t));
    store16(bytes + 8, (uint16_t)(PICK(seed, exponents) | (any & 0x8000)));
}

static scene make_scene(uint64_t *seed)
{
    static const uint16_t precisions[] = {0, 0x200, 0x300};
    static const uint32_t tags[] = {0, 0xC000, 0xC000, 0xC000, 0xFFF0, 0xFFFC, 0xFFFF};
    static const uint64_t specials[] = {
        0,          1,          0x7F800000,         0xFFA00000,
        0x80008000, 0x12345678, 0x7FF0000000000000, 0xFFF4000000000000};
    const uint64_t bits = random_64(seed);
    const uint32_t masks = bits >> 32 & 3 ? 0x3F : bits >> 40 & 0x3F;
    const unsigned top = bits >> 27 & 7;
    const uint32_t empty = PICK(seed, tags) << 2 * top;
    scene s = {.control = 0x40 | masks | PICK(seed, precisions) | (bits & 0xC00),
               .status = (uint32_t)((bits >> 16 & 0x7F00) | (bits >> 48 & bits >> 56 & masks)),
               .tags = (uint16_t)(empty | empty >> 16),
               .ax = (uint16_t)random_64(seed)};
    for (size_t i = 0; i < COUNT_OF(s.registers); i++)
        make_real(seed, s.registers[i]);
    make_real(seed, s.operand);
    if ((bits & 3) == 0)
        memcpy(s.operand, &PICK(seed, specials), sizeof(uint64_t));
    return s;
}

/* The reference shares nothing with emu16: it is machine code, written to a page of its own. */
static void run_on_host(void *page, const uint8_t *form, scene *s)
{
    const uint8_t code[] = {0x66,
                            0x8B,
                            0x47,
                            offsetof(scene, ax),
                            0x9E, /* mov ax, [rdi + ax]; sahf */
                            0xDD,
                            0x27, /* frstor [rdi] */
                            form[0],
                            form[1],
                            form[2], /* with [rdi + operand], or a NOP after it */
                            0xDD,
                            0x37, /* fnsave [rdi] */
                            0x88,
                            0x67,
                            offsetof(scene, pointers),
                            0x9F, /* mov [rdi + pointers], ah; lahf */
                            0x66,
                            0x89,
                            0x47,
                            offsetof(scene, ax),
                            0xC3};
    assert_int_equal(mprotect(page, CPU_PAGE_SIZE, PROT_READ | PROT_WRITE), 0);
    memcpy(page, code, sizeof code);
    assert_int_equal(mprotect(page, CPU_PAGE_SIZE, PROT_READ | PROT_EXEC), 0);
    void (*function)(scene *);
    memcpy(&function, &page, sizeof function);
    for (size_t i = 0; i < CASES_PER_FORM; i++)
        function(&s[i]);
}

static cpu_event run_from_start(cpu *c, bool steps)
{
    cpu_registers(c)->ip = 0;
    cpu_event event;
    do
        event = cpu_run(c, steps ? cpu_counts(c).instructions + 1 : UINT64_MAX);
    while (event.kind == CPU_EVENT_DEADLINE);
    return event;
}

static void *data(cpu *c, uint16_t offset)
{
    return cpu_poke(c, address_of(c, DATA, offset), sizeof(scene));
}

static cpu *roomy_rig(cpu_mode mode, const uint8_t *code, size_t size)
{
    cpu *c = rig_with(mode, code, size);
    if (mode == CPU_PROTECTED)
        add_segment(c, DATA, CPU_SEGMENT_DATA, 0x100);
    return c;
}

#define roomy(mode, ...)                                                                           \
    roomy_rig(mode, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

/* False if the guest finds the form invalid. */
static bool compare_form(cpu *c, void *page, uint8_t opcode, uint8_t modrm)
{
    /* 47h is [rdi + byte] on the host and [bx + byte] in the guest. */
    const uint8_t form[] = {opcode, modrm, modrm < 0xC0 ? OPERAND_AT : 0x90};
    const uint8_t code[] = {0x9E,
                            FRSTOR_32,
                            0,
                            0,
                            form[0],
                            form[1],
                            form[2],
                            FNSAVE_32,
                            0,
                            0,
                            0x88,
                            0x67,
                            offsetof(scene, pointers),
                            0x9F,
                            INT_3};
    memcpy(cpu_poke(c, address_of(c, CODE, 0), sizeof code), code, sizeof code);
    uint64_t seed = UINT64_C(0x9E3779B97F4A7C15) * (opcode * 256U + modrm);
    scene expected[CASES_PER_FORM];
    for (size_t i = 0; i < CASES_PER_FORM; i++)
        expected[i] = make_scene(&seed);
    scene found[CASES_PER_FORM];
    for (size_t i = 0; i < CASES_PER_FORM; i++) {
        memcpy(data(c, 0), &expected[i], sizeof(scene));
        cpu_registers(c)->ax = expected[i].ax;
        const uint64_t before = cpu_counts(c).instructions;
        const cpu_event event = run_from_start(c, i % 8 == 0);
        if (event.fault.kind == EMU16_FAULT_OPCODE)
            return false;
        assert_int_equal(event.vector, 3);
        assert_int_equal(cpu_counts(c).instructions - before, modrm < 0xC0 ? 7 : 8);
        memcpy(&found[i], data(c, 0), sizeof(scene));
        found[i].ax = cpu_registers(c)->ax;
    }
    run_on_host(page, form, expected);
    for (size_t i = 0; i < CASES_PER_FORM; i++) {
        /* The pointers differ, but for the byte that the code has put there. */
        const size_t rest = sizeof found->pointers - 1;
        memcpy((uint8_t *)found[i].pointers + 1, (uint8_t *)expected[i].pointers + 1, rest);
        if (memcmp(&found[i], &expected[i], sizeof(scene)) != 0)
            fail_msg("%02X %02X differs in case %zu", opcode, modrm, i);
    }
    return true;
}

static void every_form_agrees_with_the_host(void **state)
{
    (void)state;
    void *page = mmap(NULL, CPU_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    for_each_mode(mode)
    {
        cpu *c = roomy_rig(mode, (const uint8_t[32]){0}, 32);
        unsigned valid = 0;
        for (unsigned opcode = 0xD8; opcode <= 0xDF; opcode++) {
            for (unsigned modrm = 0xC0; modrm <= 0xFF; modrm++)
                valid += compare_form(c, page, (uint8_t)opcode, (uint8_t)modrm);
            /* The environment's 16-bit formats have a test of their own. */
            for (unsigned field = 0; field < 8; field++) {
                if ((opcode & 0xFB) != 0xD9 || (field & 5) != 4)
                    valid += compare_form(c, page, (uint8_t)opcode, (uint8_t)(0x47 | field << 3));
            }
        }
        assert_int_equal(valid, 420 + 56);
        cpu_destroy(c);
    }
    munmap(page, CPU_PAGE_SIZE);
}

static void the_environment_has_each_modes_format(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = roomy(mode, 0x90, 0xD9, 0x06, 0xF0, 0, /* nop; fld dword [0F0h] */
                       0xDD, 0x36, 0, 0,                /* fnsave [0] */
                       0xDD, 0x26, 0, 0,                /* frstor [0] */
                       0xD9, 0x36, 0x60, 0,             /* fnstenv [60h] */
                       0xDB, 0xE3, 0xD9, 0x26, 0x60, 0, /* fninit; fldenv [60h] */
                       0xD9, 0x36, 0x70, 0, INT_3);
        store32(cpu_poke(c, address_of(c, DATA, 0xF0), 4), 0x3F800000);
        run_to_int_3(c);
        const uint16_t real[] = {0x037F, 0x3800, 0x3FFF, 0x0071, 0x1106, 0x0160, 0x2000};
        const uint16_t protected[] = {0x037F, 0x3800, 0x3FFF, 1, CODE, 0xF0, DATA};
        static const uint8_t one[] = {0, 0, 0, 0, 0, 0, 0, 0x80, 0xFF, 0x3F};
        const uint16_t *expected = mode == CPU_PROTECTED ? protected : real;
        assert_memory_equal(data(c, 0), expected, sizeof real);
        assert_memory_equal(data(c, sizeof real), one, sizeof one);
        assert_memory_equal(data(c, 0x60), expected, sizeof real);
        assert_memory_equal(data(c, 0x70), expected, sizeof real);
        cpu_destroy(c);
    }
}

static void an_unmasked_exception_interrupts_once_at_the_next_wait(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        for (unsigned kind = 0; kind < 4; kind++) {
            cpu *c = roomy(mode, 0xD9, 0x2F, FLDZ, FLDZ, FDIVP,             /* fldcw [bx]; 0 / 0 */
                           0xDF, 0xE0, 0xF9,                                /* fnstsw ax; stc */
                           kind & 1 ? FWAIT : 0xD9, kind & 1 ? 0x90 : 0xE8, /* or fld1 */
                           0xF8, 0xFF, 0x07, FWAIT, FLD1, INT_3);           /* clc; inc word [bx] */
            store16(data(c, 0), 0x037E);
            assert_int_equal(run_from_start(c, kind & 2).vector, 2);
            assert_true(cpu_x87_interrupted(c));
            assert_int_equal(cpu_registers(c)->ip, 11);
            assert_int_equal(cpu_registers(c)->ax, 0xB081);
            assert_true(cpu_registers(c)->flags & CPU_FLAG_CARRY);
            assert_int_equal(cpu_counts(c).instructions, 6);
            assert_int_equal(load16(data(c, 0)), 0x037E);
            run_to_int_3(c);
            assert_int_equal(load16(data(c, 0)), 0x037F);
            cpu_destroy(c);
        }
    }
}

static void a_fault_in_a_block_is_exact(void **state)
{
    (void)state;
    cpu *c = rig(CPU_PROTECTED, FLD1, 0x2D, 1, 0, /* sub ax, 1 */
                 0xDD, 0x1E, DATA_SIZE - 7, 0,    /* fstp qword, one byte too far */
                 0x40, 0x50, INT_3);              /* inc ax; push ax */
    store16(cpu_poke(c, address_of(c, STACK, STACK_SIZE - 2), 2), 0x1234);
    const cpu_event event = cpu_run(c, UINT64_MAX);
    assert_int_equal(event.fault.kind, EMU16_FAULT_LIMIT);
    assert_int_equal(event.fault.instruction, emu16_make_far(CODE, 5));
    assert_int_equal(event.fault.access, emu16_make_far(DATA, DATA_SIZE - 7));
    assert_int_equal(event.fault.size, 8);
    assert_true(event.fault.is_write);
    assert_int_equal(cpu_registers(c)->ax, 0xFFFF);
    assert_int_equal(cpu_registers(c)->flags & 0x8D5, 0x095);
    assert_int_equal(cpu_counts(c).instructions, 2);
    assert_int_equal(load16(cpu_peek(c, address_of(c, STACK, STACK_SIZE - 2))), 0x1234);
    cpu_destroy(c);
}

static void a_store_changes_the_code_that_follows(void **state)
{
    (void)state;
    for_each_dos_mode(mode)
    {
        cpu *c = rig(mode, FLD1, 0x2E, 0xDF, 0x1E, 8, 0, 0xB8, 7, 7, INT_3); /* fistp cs:[8] */
        run_to_int_3(c);
        assert_int_equal(cpu_registers(c)->ax, 1);
        assert_int_equal(cpu_counts(c).instructions, 4);
        cpu_destroy(c);
    }
}

static void a_store_cannot_make_code_that_ends_the_process(void **state)
{
    (void)state;
    for_each_dos_mode(mode)
    {
        /* fild dword [bx]; fistp dword cs:[41h]; jmp 41h */
        cpu *c = rig(mode, 0xDB, 0x07, 0x2E, 0xDB, 0x1E, 0x41, 0, 0xEB, 0x38);
        store32(data(c, 0), 0xC0A30FF0); /* lock bt ax, ax */
        const cpu_event event = cpu_run(c, UINT64_MAX);
        assert_int_equal(event.fault.kind, EMU16_FAULT_OPCODE);
        assert_int_equal(event.fault.instruction, emu16_make_far(CODE, 0x41));
        cpu_destroy(c);
    }
}

static void loops_and_snapshots_keep_counts_and_registers(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        /* mov cx, 1000; add 1 that often; fistp word [bx] */
        cpu *c = roomy(mode, 0xB9, 0xE8, 3, FLDZ, FLD1, 0xDE, 0xC1, 0xE2, 0xFA, 0xDF, 0x1F, INT_3);
        assert_int_equal(cpu_run(c, 1000).kind, CPU_EVENT_DEADLINE);
        cpu_snapshot *snapshot = cpu_take_snapshot(c);
        for (int round = 0; round < 2; round++) {
            run_to_int_3(c);
            const emu16_address result = address_of(c, DATA, 0);
            assert_int_equal(load16(cpu_peek(c, result)), 1000);
            assert_int_equal(cpu_counts(c).instructions, 3004);
            cpu_restore(c, snapshot);
            assert_int_equal(load16(cpu_peek(c, result)), 0);
        }
        cpu_free_snapshot(snapshot);
        cpu_destroy(c);
    }
}

typedef struct listener {
    cpu *c;
    unsigned count;
    emu16_access accesses[4];
    uint16_t ips[4];
} listener;

static void on_access(void *context, const emu16_access *access)
{
    listener *l = context;
    uint16_t status;
    __asm__ volatile("fnstsw %0" : "=m"(status));
    assert_int_equal(status & 0x3800, 0); /* the guest's stack is not in the host's x87 */
    assert_true(l->count < COUNT_OF(l->ips));
    l->ips[l->count] = cpu_registers(l->c)->ip;
    l->accesses[l->count++] = *access;
}

static void the_access_hook_hears_operands_and_has_the_hosts_x87(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        /* mov ax, [bx]; fiadd word [bx + si + 2]; fstp tbyte [ebx + 4] */
        listener l = {.c = rig(mode, FLD1, 0x8B, 0x07, 0xDE, 0x40, 2, 0x67, 0xDB, 0x7B, 4, INT_3)};
        assert_true(cpu_set_hooks(l.c, &(cpu_hooks){.access = on_access, .access_context = &l}));
        run_to_int_3(l.c);
        assert_int_equal(l.count, 4);
        assert_memory_equal(l.ips, ((const uint16_t[]){2, 4, 7, 7}), sizeof l.ips);
        assert_int_equal(l.accesses[1].address, address_of(l.c, DATA, 2));
        assert_false(l.accesses[1].is_write);
        assert_true(l.accesses[2].is_write);
        assert_int_equal(l.accesses[3].address, address_of(l.c, DATA, 12));
        assert_int_equal(l.accesses[3].size, 2);
        assert_int_equal(l.accesses[3].value, 0x3FFF);
        cpu_destroy(l.c);
    }
}

static void cpuid_mmx_and_clts_still_work(void **state)
{
    (void)state;
    for_each_mode(mode)
    {
        cpu *c = rig(mode, FLD1, 0x0F, 0xA2,               /* cpuid */
                     0x0F, 0x6E, 0xC3, 0x0F, 0x7E, 0xC6,   /* movd mm0, ebx; movd esi, mm0 */
                     0x0F, mode == CPU_REAL ? 0x06 : 0x77, /* clts or emms */
                     0xDF, 0xE0, INT_3);
        run_to_int_3(c);
        assert_int_not_equal(cpu_registers(c)->si, 0);
        assert_int_equal(cpu_registers(c)->ax, 0x3800);
        assert_int_equal(cpu_counts(c).instructions, 7);
        cpu_destroy(c);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_agrees_with_the_host),
        cmocka_unit_test(the_environment_has_each_modes_format),
        cmocka_unit_test(an_unmasked_exception_interrupts_once_at_the_next_wait),
        cmocka_unit_test(a_fault_in_a_block_is_exact),
        cmocka_unit_test(a_store_changes_the_code_that_follows),
        cmocka_unit_test(a_store_cannot_make_code_that_ends_the_process),
        cmocka_unit_test(loops_and_snapshots_keep_counts_and_registers),
        cmocka_unit_test(the_access_hook_hears_operands_and_has_the_hosts_x87),
        cmocka_unit_test(cpuid_mmx_and_clts_still_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
