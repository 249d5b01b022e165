/* Each format of debug information, in the program and beside it, through a machine. */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"
#include "emu16/emu16.h"
#include "machine/variables.h"
#include "support/peek.h"
#include "support/period.h"
#include "support/rows.h"
#include "support/support.h"

/* What differs between the program in period.h and fixtures/guest/symbols/shapes.c. */
typedef struct source {
    const char *file;
    uint32_t first_line, last_line; /* between which `poke` starts */
    const char *variables;          /* of `poke`, with a ^ before each argument */
    uint8_t index;                  /* the value of that argument */
    type_kind result;
    size_t code_size;
    int status;
} source;

static const source period = {.file = "t.c",
                              .first_line = 3,
                              .last_line = 3,
                              .variables = "^index buffer count ",
                              .index = 7,
                              .result = TYPE_SIGNED,
                              .code_size = 0x30,
                              .status = 7};
static const source shapes = {.file = "shapes.",
                              .first_line = 20,
                              .last_line = 30,
                              .variables = "^node ^index inner buffer calls ",
                              .index = 4,
                              .result = TYPE_VOID,
                              .code_size = 0x78,
                              .status = 5};

typedef struct format {
    const char *name;
    void (*add)(period_file *file); /* NULL for an image that Open Watcom built */
    const char *extension;
    const source *source;
} format;

enum {
    DWARF,
    WATCOM,
    CODEVIEW_4,
    CODEVIEW_3
};

static const format formats[] = {[DWARF] = {"dwarf", NULL, "sym", &shapes},
                                 [WATCOM] = {"watcom", NULL, "SYM", &shapes},
                                 [CODEVIEW_4] = {"codeview", NULL, "sym", &shapes},
                                 [CODEVIEW_3] = {"codeview3", period_add_codeview, "dbg", &period},
                                 {"borland", period_add_borland, "Tds", &period},
                                 {"borland4", period_add_borland4, "tds", &period}};

typedef struct build {
    char program[4096], debug[4096];
    size_t program_size, debug_size;
} build;

static build build_with(const format *f)
{
    period_file program = period_program();
    period_file debug = {0};
    const void *program_bytes = program.bytes;
    const void *debug_bytes = debug.bytes;
    if (f->add != NULL) {
        f->add(&debug);
    } else {
        program_bytes =
            file_contents(image_path(formatted("shapes-%s.exe", f->name)), &program.size);
        debug_bytes = file_contents(image_path(formatted("shapes-%s.sym", f->name)), &debug.size);
    }
    build b = {.program_size = program.size, .debug_size = debug.size};
    assert_uint_in_range(program.size + debug.size, 1, sizeof b.program);
    memcpy(b.program, program_bytes, program.size);
    memcpy(b.debug, debug_bytes, debug.size);
    return b;
}

static const char *write_joined(build b, const char *stem)
{
    memcpy(b.program + b.program_size, b.debug, b.debug_size);
    return scratch_file(formatted("%s.exe", stem), b.program, b.program_size + b.debug_size);
}

static const char *write_apart(const format *f, build b, const char *stem)
{
    scratch_file(formatted("%s-%s.%s", stem, f->name, f->extension), b.debug, b.debug_size);
    return scratch_file(formatted("%s-%s.exe", stem, f->name), b.program, b.program_size);
}

static emu16 *load(const char *program)
{
    return make_machine(&(emu16_options){.program = program});
}

static const char *part_at(emu16 *m, const variable_frame *frame, emu16_far address)
{
    variable_part part;
    return variables_at(m, frame, address, &part)
               ? formatted("%s %s", type_name(part.type).text, part.path.text)
               : "nothing";
}

static void assert_knows_the_globals(emu16 *m)
{
    assert_int_equal(module_at(m, 0)->model, 's');
    variable head;
    assert_true(variables_find(m, NULL, "head", &head));
    assert_int_equal(emu16_segment_of(head.address), module_at(m, 0)->data_segment);
    assert_string_equal(part_at(m, NULL, head.address + 1), "struct node * head.next");
    assert_string_equal(part_at(m, NULL, head.address + 5), "char head.name[3]");
    const type_member *high = &type_resolve(head.type)->members[3];
    assert_string_equal(
        formatted("%s %d.%u:%u", high->name, high->offset, high->bit_offset, high->bit_count),
        "high 12.3:5");
    assert_false(variables_find(m, NULL, "poke", &head));
}

static void names_lines_and_types_are_read_from_the_program_or_beside_it(void **state)
{
    const format *f = *state;
    const build b = build_with(f);
    const char *const programs[] = {write_joined(b, "joined"), write_apart(f, b, "apart")};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        emu16 *m = load(programs[i]);
        assert_knows_the_globals(m);
        const emu16_location place = emu16_locate(m, symbol_address(m, "poke") + 1);
        assert_string_equal(place.symbol.name, "poke");
        assert_non_null(strcasestr(place.file, f->source->file));
        assert_uint_in_range(place.line, f->source->first_line, f->source->last_line);
        assert_string_equal(emu16_locate(m, symbol_address(m, "main")).symbol.name, "main");
        emu16_destroy(m);
    }
}

static variable_frame frame_now(emu16 *m)
{
    const emu16_registers r = emu16_get_registers(m);
    return (variable_frame){emu16_make_far(r.cs, r.ip), emu16_make_far(r.ss, r.bp)};
}

static const char *names_in_scope(emu16 *m)
{
    variable found[8];
    const char *names = "";
    const size_t count = variables_in_scope(m, frame_now(m), found, COUNT_OF(found));
    for (size_t i = 0; i < count; i++)
        names = formatted("%s%s%s ", names, found[i].is_argument ? "^" : "", found[i].name);
    return names;
}

static void arguments_and_locals_are_found_in_their_frame(void **state)
{
    const format *f = *state;
    emu16 *m = load(write_joined(build_with(f), "frame"));
    assert_int_equal(emu16_run_to(m, "poke"), EMU16_OK);
    variable_frame frame = frame_now(m);
    variable index;
    assert_true(variables_find(m, &frame, "index", &index));
    assert_int_equal(index.place, PLACE_UNKNOWN);
    const char *const expected = f->source->variables;
    for (int steps = 0; index.place == PLACE_UNKNOWN || strcmp(names_in_scope(m), expected) != 0;
         steps++) {
        assert_uint_in_range(steps, 0, 20);
        assert_int_equal(emu16_step(m, 1), EMU16_OK);
        frame = frame_now(m);
        assert_true(variables_find(m, &frame, "index", &index));
    }
    assert_int_equal(*machine_view(m, index.address, 2), f->source->index);
    variable other;
    assert_true(variables_find(m, &frame, "buffer", &other));
    assert_string_equal(part_at(m, &frame, other.address + 2), "char buffer[2]");
    if (variables_find(m, &frame, "count", &other))
        assert_string_equal(other.registers[0], "si");
    const symbol_type *signature = variables_signature(m, frame.code);
    assert_string_equal(signature->members[signature->member_count - 1].name, "index");
    assert_int_equal(signature->target->kind, f->source->result);
    emu16_destroy(m);
}

static void assert_refused(const char *program, const char *why)
{
    emu16 *m = load(program);
    emu16_symbol symbol;
    assert_int_equal(emu16_find_symbol(m, "main", &symbol), EMU16_NOT_FOUND);
    assert_contains(emu16_last_error(m)->message, why);
    emu16_destroy(m);
}

static void a_file_from_another_build_is_not_used(void **state)
{
    const format *f = *state;
    build b = build_with(f);
    char *code = b.program + (size_t)16 * (uint8_t)b.program[8];
    memmove(code + 14, code + 12, f->source->code_size);
    assert_refused(write_apart(f, b, "stale"), "from another build");
}

static void a_function_that_is_padded_is_from_the_same_build(void **state)
{
    (void)state;
    build b = build_with(&formats[CODEVIEW_3]);
    const uint8_t ending[] = {0xC3, 0x90}; /* ret; nop, in place of pop bp; ret */
    memcpy(b.program + PERIOD_HEADER_SIZE + PERIOD_MAIN + 12, ending, sizeof ending);
    memcpy(b.program + PERIOD_HEADER_SIZE + PERIOD_POKE + 11, ending, sizeof ending);
    emu16 *m = load(write_apart(&formats[CODEVIEW_3], b, "padded"));
    assert_knows_the_globals(m);
    emu16_destroy(m);
}

static void damaged_information_does_not_stop_the_program(void **state)
{
    const format *f = *state;
    build b = build_with(f);
    memset(b.debug + 8, 0xF7, b.debug_size - 24);
    const char *program = write_joined(b, "damaged");
    assert_refused(program, "cannot be read");
    assert_int_equal(run_emu16("run", program).status, f->source->status);
}

static void a_dump_keeps_them(void **state)
{
    const format *f = *state;
    emu16 *m = load(write_apart(f, build_with(f), "dumped"));
    const char *dump = scratch_path(formatted("%s.dump", f->name));
    assert_int_equal(emu16_write_dump(m, dump, NULL), EMU16_OK);
    emu16_destroy(m);
    m = emu16_open_dump(dump, &(emu16_error){0});
    assert_non_null(m);
    assert_knows_the_globals(m);
    emu16_destroy(m);
}

static void the_first_version_of_codeview_is_read(void **state)
{
    (void)state;
    period_file file = period_program();
    period_add_first_codeview(&file);
    emu16 *m = load(scratch_file("first.exe", file.bytes, file.size));
    assert_knows_the_globals(m);
    assert_int_equal(emu16_locate(m, symbol_address(m, "poke")).line, 3);
    emu16_destroy(m);
}

/* The directory's entry of this kind in a file of CodeView 4: its kind, module, offset and size. */
static uint8_t *codeview_entry(build *b, uint16_t kind)
{
    uint8_t *debug = (uint8_t *)b->debug;
    uint8_t *entry = debug + load32(debug + 4) + 16;
    while (load16(entry) != kind)
        entry += 12;
    return entry;
}

static void an_empty_table_of_codeview_may_lie_anywhere(void **state)
{
    (void)state;
    build b = build_with(&formats[CODEVIEW_4]);
    uint8_t *lines = codeview_entry(&b, 0x127);
    store32(lines + 4, 100000);
    store32(lines + 8, 0);
    emu16 *m = load(write_joined(b, "emptied"));
    assert_knows_the_globals(m);
    emu16_destroy(m);
}

static void quickc_for_windows_does_not_count_its_padding(void **state)
{
    (void)state;
    build b = build_with(&formats[CODEVIEW_4]);
    b.debug[3] = b.debug[b.debug_size - 5] = '7';
    const uint8_t *types = codeview_entry(&b, 0x121);
    uint8_t *start = (uint8_t *)b.debug + load32(types + 4);
    for (uint8_t *record = start + 4, *next; record < start + load32(types + 8); record = next) {
        next = record + 2 + load16(record);
        for (int padding = 1; padding < 4 && next[-padding] == 0xF0 + padding; padding++)
            store16(record, (uint16_t)(load16(record) - 1));
    }
    emu16 *m = load(write_joined(b, "quickc"));
    assert_knows_the_globals(m);
    emu16_destroy(m);
}

/* As with -d1: no record describes a function, or names the compiler. */
static build codeview_with_publics_only(void)
{
    build b = build_with(&formats[CODEVIEW_4]);
    store32(codeview_entry(&b, 0x124) + 8, 0);
    return b;
}

static void assert_knows_main_and_no_static(build b)
{
    emu16 *m = load(write_joined(b, "publics"));
    emu16_symbol symbol;
    assert_int_equal(emu16_find_symbol(m, "head", &symbol), EMU16_OK);
    assert_false(symbol.is_code);
    assert_int_equal(emu16_find_symbol(m, "main", &symbol), EMU16_OK);
    assert_true(symbol.is_code);
    assert_contains(emu16_label_of(m, symbol.address - 1).text, " sub_");
    emu16_destroy(m);
}

static void wlinks_codeview_gives_source_names_without_types(void **state)
{
    (void)state;
    assert_knows_main_and_no_static(codeview_with_publics_only());
}

static void code_is_found_where_no_segment_is_marked_executable(void **state)
{
    (void)state;
    build b = codeview_with_publics_only();
    uint8_t *map = (uint8_t *)b.debug + load32(codeview_entry(&b, 0x12D) + 4);
    for (size_t i = 0; i < load16(map); i++)
        map[4 + 20 * i] &= (uint8_t)~4U;
    assert_knows_main_and_no_static(b);
}

static void watcoms_format_may_leave_out_static_functions(void **state)
{
    (void)state;
    build b = build_with(&formats[WATCOM]);
    uint8_t *trailer = (uint8_t *)b.debug + b.debug_size - 14;
    uint8_t *section =
        trailer + 14 - load32(trailer + 10) + load16(trailer + 6) + load16(trailer + 8);
    /* As with -d1, the module has no blocks of locals and the public names have no statics. */
    store16(section + load32(section) + 6, 0);
    for (uint8_t *name = section + load32(section + 4); name < section + load32(section + 8);
         name += 10 + name[9]) {
        if (name[8] & 1) { /* it becomes a distant variable */
            store16(name + 4, 0x1000);
            name[8] = 3;
        }
    }
    assert_knows_main_and_no_static(b);
}

static void a_map_adds_the_linkers_names(void **state)
{
    (void)state;
    scratch_copy("both.map", image_path("shapes-dwarf.map"));
    emu16 *m = load(write_joined(build_with(&formats[DWARF]), "both"));
    assert_int_equal(symbol_address(m, "main_"), symbol_address(m, "main"));
    assert_knows_the_globals(m);
    variable grid;
    assert_true(variables_find(m, NULL, "grid", &grid));
    assert_string_equal(type_name(grid.type).text, "int [3][4]");
    assert_string_equal(part_at(m, NULL, grid.address + 12), "int grid[1][2]");
    emu16_destroy(m);
}

static void assert_name_at(emu16 *m, uint16_t offset, const char *name)
{
    const emu16_label label = emu16_label_of(m, symbol_address(m, "main") - PERIOD_MAIN + offset);
    assert_string_equal(label.text + strlen("0000:0000 "), name);
}

static void a_static_function_is_not_taken_for_the_one_before_it(void **state)
{
    (void)state;
    period_file file = period_program();
    scratch_text("statics.map", period_map);
    emu16 *m = load(scratch_file("statics.exe", file.bytes, file.size));
    assert_name_at(m, PERIOD_MAIN + 13, "main+13");
    assert_name_at(m, PERIOD_POKE + 3, "sub_00020+3");
    assert_name_at(m, PERIOD_BY_POINTER + 1, "sub_00030+1");
    emu16_destroy(m);

    /* With JMP AX in it, nothing says where main ends. */
    memcpy(file.bytes + PERIOD_HEADER_SIZE + PERIOD_MAIN + 3, "\xFF\xE0", 2);
    m = load(scratch_file("statics.exe", file.bytes, file.size));
    assert_name_at(m, PERIOD_MAIN + 3, "main+3");
    assert_name_at(m, PERIOD_MAIN + 6, "main+6?");
    text_buffer frame = {0};
    emu16_write_frames(m, &(emu16_far){symbol_address(m, "main") + 6}, 1,
                       text_buffer_writer(&frame));
    assert_contains(frame.bytes, " main+6?\n");
    free(frame.bytes);
    assert_name_at(m, PERIOD_POKE + 3, "sub_00020+3");
    emu16_destroy(m);
}

static void an_emulated_x87_instruction_does_not_end_a_function(void **state)
{
    (void)state;
    period_file file = period_program();
    scratch_text("emulated.map", period_map);
    /* INT 35h stands for FLD, here from [0C3C3h]. As code, its operand would reach a RET. */
    memcpy(file.bytes + PERIOD_HEADER_SIZE + PERIOD_MAIN + 3, "\xCD\x35\x06\xC3\xC3\x90\x90", 7);
    emu16 *m = load(scratch_file("emulated.exe", file.bytes, file.size));
    assert_name_at(m, PERIOD_MAIN + 13, "main+13");
    emu16_destroy(m);
}

static void mapsyms_file_gives_public_names(void **state)
{
    (void)state;
    const format mapsym = {"mapsym", period_add_mapsym, "SYM", &period};
    emu16 *m = load(write_apart(&mapsym, build_with(&mapsym), "publics"));
    assert_int_equal(emu16_run_to(m, "main"), EMU16_OK);
    assert_int_equal(emu16_get_registers(m).ip, PERIOD_MAIN);
    assert_int_equal(emu16_get_registers(m).ds, emu16_segment_of(symbol_address(m, "head")));
    assert_name_at(m, PERIOD_POKE + 1, "sub_00020+1");
    emu16_destroy(m);
}

static void a_packed_program_keeps_its_symbols(void **state)
{
    (void)state;
    const period_file file = period_packed_program();
    scratch_text("packed.map", period_map);
    const char *program = scratch_file("packed.exe", file.bytes, file.size);
    emu16 *m = load(program);
    assert_int_equal(emu16_run_to(m, "main"), EMU16_OK);
    assert_int_equal(emu16_get_registers(m).ds, emu16_segment_of(symbol_address(m, "head")));
    assert_name_at(m, PERIOD_BY_POINTER + 1, "sub_00030+1");
    emu16_destroy(m);
    assert_int_equal(run_emu16("run", "--check", program).status, 7);
}

static void a_source_is_found_in_any_letter_case(void **state)
{
    (void)state;
    scratch_text("t.c", "one\ntwo\nthe third line\n");
    const char *program = write_joined(build_with(&formats[CODEVIEW_3]), "source");
    assert_contains(run_emu16_with_input("break *poke\ncontinue\nquit\n", "debug", program).out,
                    "the third line");
}

static void a_source_is_found_beside_the_program(void **state)
{
    (void)state;
    const char *program = write_joined(build_with(&formats[CODEVIEW_3]), "elsewhere");
    run_tool("mkdir", "far");
    run_tool("mv", program, "far/elsewhere.exe");
    run_tool("rm", "-f", "t.c");
    scratch_text("far/t.c", "one\ntwo\nthe line beside it\n");
    assert_contains(
        run_emu16_with_input("break *poke\ncontinue\n", "debug", "far/elsewhere.exe").out,
        "the line beside it");
    run_emu16("run", "--coverage", "far.info", "--callgrind", "far.out", "far/elsewhere.exe");
    assert_contains(file_contents(scratch_path("far.info"), NULL), "SF:far/t.c\n");
    assert_contains(file_contents(scratch_path("far.out"), NULL), "fl=far/t.c\n");
}

static void an_export_has_its_name_in_cxx(void **state)
{
    (void)state;
    size_t size;
    const char *original = file_contents(image_path("cache.dll"), &size);
    char *bytes = (char *)kept_copy(original, size);
    const char mangled[sizeof "CACHE_TOUCH" - 1] = "@Doc@put$qi";
    memcpy(memmem(bytes, size, "CACHE_TOUCH", sizeof mangled), mangled, sizeof mangled);
    emu16 *m =
        emu16_create(&(emu16_options){.program = scratch_file("cache.dll", bytes, size)}, NULL);
    assert_string_equal(emu16_locate(m, symbol_address(m, "Doc::put")).symbol.name, "Doc::put");
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_version_of_codeview_is_read),
        cmocka_unit_test(an_empty_table_of_codeview_may_lie_anywhere),
        cmocka_unit_test(quickc_for_windows_does_not_count_its_padding),
        cmocka_unit_test(wlinks_codeview_gives_source_names_without_types),
        cmocka_unit_test(code_is_found_where_no_segment_is_marked_executable),
        cmocka_unit_test(watcoms_format_may_leave_out_static_functions),
        cmocka_unit_test(a_function_that_is_padded_is_from_the_same_build),
        cmocka_unit_test(a_map_adds_the_linkers_names),
        cmocka_unit_test(a_static_function_is_not_taken_for_the_one_before_it),
        cmocka_unit_test(an_emulated_x87_instruction_does_not_end_a_function),
        cmocka_unit_test(mapsyms_file_gives_public_names),
        cmocka_unit_test(a_packed_program_keeps_its_symbols),
        cmocka_unit_test(a_source_is_found_in_any_letter_case),
        cmocka_unit_test(a_source_is_found_beside_the_program),
        cmocka_unit_test(an_export_has_its_name_in_cxx),
    };
    add_table_rows(names_lines_and_types_are_read_from_the_program_or_beside_it, formats, name);
    add_table_rows(arguments_and_locals_are_found_in_their_frame, formats, name);
    add_table_rows(a_file_from_another_build_is_not_used, formats, name);
    add_table_rows(damaged_information_does_not_stop_the_program, formats, name);
    add_table_rows(a_dump_keeps_them, formats, name);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
