/* The NE loader, on files written for the purpose. */
#include <sys/stat.h>
#include <unistd.h>

#include "machine/machine.h"
#include "machines.h"
#include "ne_writer.h"
#include "support/peek.h"

#define PROGRAM 0x0002
#define LIBRARY 0x8001
#define CODE 0x0010
#define DATA 0x0011
#define ITERATED 0x0008
#define READ_ONLY 0x0080

#define RETURN_1 0xB8, 1, 0, 0xCB
#define FAR_CALL 0x9A, 0xFF, 0xFF, 0, 0
#define INIT_TASK_AT(site) 3, 1, WORD(site), WORD(1), WORD(91)
#define EXIT_WITH_AL 0xB4, 0x4C, 0xCD, 0x21

static uint16_t dgroup_of(emu16 *m, const char *name)
{
    emu16_module module;
    emu16_assert_ok(m, emu16_find_module(m, name, &module));
    return module.data_segment;
}

static void assert_bytes(emu16 *m, emu16_far at, piece expected)
{
    uint8_t found[128];
    emu16_assert_ok(m, emu16_read(m, at, found, expected.size));
    assert_memory_equal(found, expected.bytes, expected.size);
}

/* A DLL whose DGROUP has these bytes and relocations. Entry 1 is moveable, at 1:3. */
#define LIBRARY_WITH(...)                                                                          \
    ((ne_plan){.name = "SAMPLE",                                                                   \
               .flags = LIBRARY,                                                                   \
               .segments = {{CODE, 4, .data = BYTES(RETURN_1)}, {__VA_ARGS__}},                    \
               .modules = {"KERNEL"},                                                              \
               .imported_name = "GLOBALSIZE",                                                      \
               .entries = BYTES(1, 0xFF, 1, 0xCD, 0x3F, 1, WORD(3)),                               \
               .exports = {"FIRST"}})

/* clang-format off */
#define EVERY_RELOCATION LIBRARY_WITH(DATA, 64,                                                    \
    BYTES(0xEE, 0xEE,                    /* 00: low byte */                                        \
          WORD(0xFFFF),                  /* 02: selector */                                        \
          WORD(0xFFFF),                  /* 04: offset */                                          \
          WORD(0xFFFF), 0, 0, 0, 0,      /* 06: 48-bit pointer */                                  \
          WORD(0xFFFF), 0xEE, 0xEE,      /* 0C: 32-bit offset */                                   \
          WORD(0x20), 0, 0,              /* 10: far pointer, the start of a chain */               \
          WORD(0x100), WORD(0x5555),     /* 14: far pointer, added to */                           \
          WORD(0xFFFF), 0, 0,            /* 18: far pointer, imported by name */                   \
          0x9B, 0xD9, 0x10, 0,           /* 1C: x87 code; then a low byte, added to */             \
          WORD(0xFFFF), 0, 0,            /* 20: the chain's end */                                 \
          WORD(0xFFFF), 0, 0,            /* 24: far pointer to a moveable entry */                 \
          WORD(0xFFFF)),                 /* 28: a constant */                                      \
    BYTES(0x0, 0, WORD(0x00), WORD(1), WORD(0x1234),                                               \
          0x2, 0, WORD(0x02), WORD(1), WORD(0),                                                    \
          0x5, 0, WORD(0x04), WORD(1), WORD(0x1234),                                               \
          0xB, 0, WORD(0x06), WORD(1), WORD(0x1234),                                               \
          0xD, 0, WORD(0x0C), WORD(1), WORD(0x1234),                                               \
          0x3, 1, WORD(0x10), WORD(1), WORD(15),                                                   \
          0x3, 4, WORD(0x14), WORD(1), WORD(0x23),                                                 \
          0x3, 2, WORD(0x18), WORD(1), WORD(1),                                                    \
          0x5, 7, WORD(0x1C), WORD(5), WORD(0),                                                    \
          0x0, 4, WORD(0x1E), WORD(1), WORD(0x1234),                                               \
          0x3, 0, WORD(0x24), WORD(0xFF), WORD(1),                                                 \
          0x5, 1, WORD(0x28), WORD(1), WORD(114)))
/* clang-format on */

static void every_kind_of_relocation_is_applied(void **state)
{
    (void)state;
    emu16 *m = machine(.program = ne_write(&EVERY_RELOCATION));
    const unsigned code = emu16_segment_of(symbol_address(m, "FIRST"));
    const unsigned alloc = emu16_offset_of(symbol_address(m, "GlobalAlloc"));
    const unsigned size = emu16_offset_of(symbol_address(m, "GlobalSize"));
    const unsigned stubs = emu16_segment_of(symbol_address(m, "GlobalSize"));
    const unsigned words[] = {0xEE34, code,  0x1234, 0x1234, 0,    code,  0x1234, 0,
                              alloc,  stubs, 0x123,  code,   size, stubs, 0xD99B, 0x44,
                              alloc,  stubs, 3,      code,   8,    0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_int_equal(word_in(m, dgroup_of(m, "SAMPLE"), (uint16_t)(2 * i)), words[i]);
}

static void iterated_data_is_expanded(void **state)
{
    (void)state;
    emu16 *m =
        machine(.program = ne_write(&LIBRARY_WITH(DATA | ITERATED, 12,
                                                  BYTES(WORD(3), WORD(2), 'a', 'b', WORD(0xFFFF),
                                                        WORD(0), WORD(2), WORD(1), 0xFF),
                                                  BYTES(5, 0, WORD(6), WORD(1), WORD(0x6463)))));
    assert_bytes(m, emu16_make_far(dgroup_of(m, "SAMPLE"), 0), (piece){"abababcd\0\0\0", 12});
}

static void prologs_are_patched_as_their_entries_say(void **state)
{
    (void)state;
    ne_plan plan = LIBRARY_WITH(DATA, .size = 16);
    plan.segments[0] = (segment_plan){
        CODE, 16,
        .data = BYTES(RETURN_1, 0x1E, 0x58, 0x90, 0x8C, 0xD8, 0x90, 0x1E, 0x58, 0x90, 0x55, 0x89)};
    /* Two unused ordinals come between the bundles. */
    plan.entries = BYTES(2, 1, 0x0B, WORD(4), 3, WORD(7), 2, 0, 2, 1, 1, WORD(10), 3, WORD(13));
    emu16 *m = machine(.program = ne_write(&plan));
    const unsigned ds = dgroup_of(m, "SAMPLE");
    assert_bytes(m, symbol_address(m, "FIRST"),
                 BYTES(0xB8, WORD(ds), 0xB8, WORD(ds), 0x1E, 0x58, 0x90, 0x55, 0x89));
    assert_int_equal(emu16_offset_of(symbol_address(m, "SAMPLE!6")), 13);
    assert_false(machine_has_symbol(m, "SAMPLE!3", NULL));
}

/* Runs `code` after InitTask. Segments 3 to 5 make a huge array, and the last is read-only. */
#define PROGRAM_WITH(...)                                                                          \
    ((ne_plan){.name = "SAMPLE",                                                                   \
               .flags = PROGRAM,                                                                   \
               .segments = {{CODE, 64, BYTES(FAR_CALL, __VA_ARGS__), BYTES(INIT_TASK_AT(1))},      \
                            {1, .size = 32},                                                       \
                            {DATA, .size = 0},                                                     \
                            {DATA, .size = 0},                                                     \
                            {DATA | READ_ONLY, .size = 0}},                                        \
               .modules = {"KERNEL"}})

static void a_program_starts_with_windows_registers(void **state)
{
    (void)state;
    emu16 *m = machine(.program = ne_write(&PROGRAM_WITH(0x90)), .arguments = ARGUMENTS("hi"));
    const emu16_registers entry = emu16_get_registers(m);
    assert_int_equal(entry.ax | entry.cx | entry.si | entry.bp, 0);
    assert_int_equal(entry.bx, 5120);
    assert_int_equal(entry.sp, 32 + 5120);
    assert_true(entry.ds == entry.ss && entry.di + 1 == entry.ds);
    assert_int_equal(word_in(m, entry.es, 0), 0x20CD);

    emu16_assert_ok(m, emu16_step(m, 3));
    const emu16_registers after = emu16_get_registers(m);
    assert_true(after.ax == 1 && after.dx == 1 && after.di == entry.di && after.sp == entry.sp);
    assert_int_equal(after.cx, 32 + 150);
    assert_bytes(m, emu16_make_far(after.es, after.bx), (piece){"hi", 3});
}

static void segments_are_adjacent_in_a_fragmented_table(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    uint16_t blocks[20];
    for (size_t i = 0; i < 20; i++)
        blocks[i] = global_alloc(m, MOVEABLE, 1);
    for (size_t i = 0; i < 20; i += 2)
        call16(m, "GlobalFree", EMU16_U16(blocks[i]));
    /* Steps ES by 8 from DGROUP, and writes to the last byte of each segment. */
    const ne_plan plan =
        PROGRAM_WITH(0x8C, 0xD8, 0x05, WORD(8), 0x8E, 0xC0, 0x26, 0xA2, WORD(0xFFFF), 0xEB, 0xF5);
    emu16_assert_ok(m, emu16_load(m, ne_write(&plan), NULL));
    emu16_assert_status(m, emu16_run(m), EMU16_FAULT);
    const emu16_fault fault = emu16_last_error(m)->fault;
    assert_int_equal(fault.kind, EMU16_FAULT_READ_ONLY);
    assert_int_equal(fault.access, emu16_make_far(dgroup_of(m, "SAMPLE") + 24, 0xFFFF));
}

static void unsupported_interrupts_stop_with_their_number(void **state)
{
    (void)state;
    emu16 *m = machine(.program = ne_write(&PROGRAM_WITH(0xCD, 0x5C, EXIT_WITH_AL)));
    for (int i = 0; i < 2; i++) {
        emu16_assert_status(m, emu16_run(m), EMU16_UNSUPPORTED);
        assert_contains(emu16_last_error(m)->message, "INT 5Ch with AX=0001h is not supported");
    }
}

static void no_virtual_device_has_an_entry_point(void **state)
{
    (void)state;
    /* push ds; pop es; mov di, 1; mov ax, 1684h; int 2Fh; mov ax, es; or ax, di; or al, ah */
    emu16 *m = machine(.program = ne_write(&PROGRAM_WITH(0x1E, 0x07, 0xBF, 1, 0, 0xB8, 0x84, 0x16,
                                                         0xCD, 0x2F, 0x8C, 0xC0, 0x09, 0xF8, 0x08,
                                                         0xE0, EXIT_WITH_AL)));
    assert_int_equal(run_to_exit(m), 0);
    m = machine(.program = ne_write(&PROGRAM_WITH(0xB8, 0x00, 0x17, 0xCD, 0x2F, EXIT_WITH_AL)));
    emu16_assert_status(m, emu16_run(m), EMU16_UNSUPPORTED);
}

/* A DLL that imports `other`, prints `letter` from its entry point and its capital from its WEP. */
static const char *write_talker(const char *name, const char *other, char letter, uint8_t result)
{
#define PRINT(character) 0xB2, (uint8_t)(character), 0xB4, 2, 0xCD, 0x21
    return ne_write(&(ne_plan){.name = name,
                               .flags = 0x8000,
                               .segments = {{CODE, 32,
                                             .data = BYTES(PRINT(letter), 0xB8, result, 0, 0xCB,
                                                           PRINT(letter - 32), 0xCA, 2, 0)}},
                               .modules = {other},
                               .entries = BYTES(1, 1, 1, WORD(10)),
                               .exports = {"WEP"}});
}

static void imports_start_first_and_end_last_even_in_a_cycle(void **state)
{
    (void)state;
    write_talker("THIRD", "SECOND", 'c', 1);
    write_talker("SECOND", "third", 'b', 1);
    emu16 *m = empty_machine();
    const unsigned before = emu16_selector_count(m);
    emu16_assert_ok(m, emu16_load(m, write_talker("FIRST", "SECOND", 'a', 1), NULL));
    emu16_assert_ok(m, emu16_unload(m, "FIRST"));
    assert_string_equal(emu16_output(m, 1), "cbaABC");
    emu16_assert_selectors(m, before);
}

static int load_from_guest(emu16 *m, const char *name)
{
    emu16_assert_ok(m, emu16_load(m, image_path("client.exe"), ARGUMENTS("load", name)));
    return run_to_exit(m);
}

static void a_failed_entry_point_undoes_the_load(void **state)
{
    (void)state;
    write_talker("WILLING", NULL, 'w', 1);
    const char *path = write_talker("REFUSER", "WILLING", 'r', 0);
    emu16 *m = machine(.drive = scratch_folder());
    const unsigned before = emu16_selector_count(m);
    emu16_assert_status(m, emu16_load(m, path, NULL), EMU16_BAD_FILE);
    assert_contains(emu16_last_error(m)->message, "REFUSER refused to load");
    assert_string_equal(emu16_output(m, 1), "wrW");
    assert_int_equal(load_from_guest(m, "refuser"), 20);
    emu16_assert_selectors(m, before);

    ne_plan program = PROGRAM_WITH(EXIT_WITH_AL);
    program.modules[1] = "REFUSER";
    emu16_assert_ok(m, emu16_load(m, ne_write(&program), NULL));
    emu16_assert_status(m, emu16_run(m), EMU16_BAD_FILE);
    assert_contains(emu16_last_error(m)->message, "REFUSER refused to load");
}

static void load_library_stays_on_drive_c(void **state)
{
    (void)state;
    const char *outside = write_talker("OUTSIDE", NULL, 'o', 1);
    assert_int_equal(mkdir(scratch_path("drive"), 0700), 0);
    assert_int_equal(symlink(outside, scratch_path("drive/LINKED.DLL")), 0);
    scratch_text("drive/TEXT.DLL", "not a DLL");
    emu16 *m = machine(.drive = scratch_path("drive"));
    assert_int_equal(load_from_guest(m, "..\\OUTSIDE.DLL"), 2);
    assert_int_equal(load_from_guest(m, "../OUTSIDE"), 2);
    assert_int_equal(load_from_guest(m, "LINKED"), 2);
    assert_int_equal(load_from_guest(m, "TEXT"), 11);

    /* Nor does an import follow a link in its program's folder. */
    ne_plan plan = PROGRAM_WITH(EXIT_WITH_AL);
    plan.modules[1] = "LINKED";
    plan.modules[2] = "../OUTSIDE";
    const ne_bytes file = ne_build(&plan);
    emu16_assert_ok(m, emu16_load(m, scratch_file("drive/a.exe", file.bytes, file.size), NULL));
    assert_int_equal(run_to_exit(m), 1);
    assert_string_equal(emu16_output(m, 1), "");
}

/* Loading fails, leaves nothing behind, and says why. */
static void assert_refused(emu16 *m, const ne_bytes *file, const char *cause)
{
    const emu16_holdings before = emu16_get_holdings(m);
    emu16_assert_status(m, emu16_load(m, scratch_file("bad.dll", file->bytes, file->size), NULL),
                        EMU16_BAD_FILE);
    assert_contains(emu16_last_error(m)->message, cause);
    emu16_assert_selectors(m, before.selectors);
    assert_int_equal(emu16_get_holdings(m).bytes, before.bytes);
}

static void flaws_are_named(void **state)
{
    (void)state;
    const piece data = BYTES(WORD(0), WORD(0xFFFF));
    const struct {
        ne_plan plan;
        const char *cause;
    } cases[] = {
        {LIBRARY_WITH(DATA, 4, data, BYTES(3, 0, WORD(2), WORD(1), WORD(0))), "lies outside"},
        {LIBRARY_WITH(DATA, 4, data, BYTES(5, 0, WORD(0), WORD(1), WORD(0))), "never ends"},
        {LIBRARY_WITH(DATA, 4, data, BYTES(9, 0, WORD(2), WORD(1), WORD(0))), "unknown type"},
        {LIBRARY_WITH(DATA, 4, data, BYTES(5, 0, WORD(2), WORD(3), WORD(0))), "has no target"},
        {LIBRARY_WITH(DATA, 4, data, BYTES(5, 0, WORD(2), WORD(0xFF), WORD(2))), "has no target"},
        {LIBRARY_WITH(DATA, 4, data, BYTES(5, 1, WORD(2), WORD(2), WORD(1))), "has no target"},
        {LIBRARY_WITH(DATA | ITERATED, 4, .data = BYTES(WORD(5), WORD(1), 0)), "iterated data"},
        {{"SAMPLE", 0xA000, .segments = {{CODE, .size = 1}}}, "linker marked"},
        {{"SAMPLE", PROGRAM, .segments = {{CODE, .size = 1}}}, "a segment that it does not have"}};
    emu16 *m = empty_machine();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ne_bytes file = ne_build(&cases[i].plan);
        assert_refused(m, &file, cases[i].cause);
    }
    ne_bytes file = ne_build(&EVERY_RELOCATION);
    while (--file.size > NE_HEADER_AT + 1)
        assert_refused(m, &file, "truncated");
    file = ne_build(&EVERY_RELOCATION);
    file.bytes[NE_HEADER_AT + 0x36] = 1;
    assert_refused(m, &file, "OS/2");
}

static void no_damage_to_a_file_harms_the_host(void **state)
{
    (void)state;
    const ne_bytes good = ne_build(&EVERY_RELOCATION);
    emu16 *m = machine(.budget = 1000);
    emu16_snapshot *empty = emu16_take_snapshot(m);
    unsigned refusals = 0;
    for (size_t at = NE_HEADER_AT; at < good.size; at++) {
        for (unsigned value = 0; value < 256; value += 0x55) {
            ne_bytes file = good;
            file.bytes[at] = (uint8_t)value;
            const emu16_status status =
                emu16_load(m, scratch_file("damaged.dll", file.bytes, file.size), NULL);
            assert_int_not_equal(status, EMU16_HOST_ERROR);
            refusals += status == EMU16_BAD_FILE;
            emu16_assert_ok(m, emu16_restore(m, empty));
        }
    }
    emu16_free_snapshot(empty);
    assert_true(refusals > 100 && refusals < 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_relocation_is_applied),
        cmocka_unit_test(iterated_data_is_expanded),
        cmocka_unit_test(prologs_are_patched_as_their_entries_say),
        cmocka_unit_test(a_program_starts_with_windows_registers),
        cmocka_unit_test(segments_are_adjacent_in_a_fragmented_table),
        cmocka_unit_test(unsupported_interrupts_stop_with_their_number),
        cmocka_unit_test(no_virtual_device_has_an_entry_point),
        cmocka_unit_test(imports_start_first_and_end_last_even_in_a_cycle),
        cmocka_unit_test(a_failed_entry_point_undoes_the_load),
        cmocka_unit_test(load_library_stays_on_drive_c),
        cmocka_unit_test(flaws_are_named),
        cmocka_unit_test(no_damage_to_a_file_harms_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
