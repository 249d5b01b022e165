/* A map is used only if it is whole and from the program's own build. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "emu16/cmocka.h"
#include "support/support.h"

typedef struct build {
    const char *name, *extension, *other_map;
} build;

static const build builds[] = {{"runtime-check-com-dos-s", "com", "conform-dos-s.map"},
                               {"bugs-dos-l", "exe", "bugs-dos-s.map"},
                               {"bugs-win16-l", "exe", "bugs-win16-s.map"},
                               {"bclib-win16-l", "dll", "bclib-win16-s.map"}};
static const char *copy_program(const build *b, const char *stem)
{
    return scratch_copy(formatted("%s.%s", stem, b->extension),
                        image_path(formatted("%s.%s", b->name, b->extension)));
}

static const char *own_map(const build *b)
{
    return file_contents(image_path(formatted("%s.map", b->name)), NULL);
}

/* Why the checker cannot see the heap; or an empty string. */
static const char *blind_spot(const char *program)
{
    emu16_error error;
    emu16 *m = emu16_create(&(emu16_options){.program = program, .check = true}, &error);
    if (m == NULL)
        return formatted("%s", error.message);
    const emu16_check_totals totals = emu16_check_totals_of(m);
    const char *why = formatted("%s", totals.is_blind ? totals.blind_spot : "");
    emu16_destroy(m);
    return why;
}

static void a_map_is_found_in_any_letter_case(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        scratch_text(formatted("cAsE%zu.Map", i), own_map(&builds[i]));
        assert_string_equal(blind_spot(copy_program(&builds[i], formatted("CASE%zu", i))), "");
    }
}

static void a_map_of_another_build_is_not_followed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        const char *map = scratch_copy("stale.map", image_path(builds[i].other_map));
        const char *program = copy_program(&builds[i], "stale");
        assert_contains(blind_spot(program), "from another build");

        emu16_error error;
        assert_null(emu16_create(&(emu16_options){.program = program, .map = map}, &error));
        assert_contains(error.message, "is not from this build");
    }
}

/* An edit that moves every function but the entry point, and keeps each segment's size. */
static void functions_that_have_all_moved_give_a_map_away(void **state)
{
    (void)state;
    char *map = (char *)formatted("%s", own_map(&builds[1]));
    const char *end = strstr(map, "Line numbers");
    assert_non_null(end);
    for (char *line = strstr(map, "Memory Map"); line < end; line = strchr(line, '\n') + 1) {
        if (strchr(line, ':') == line + 4)
            memcpy(line + 5, formatted("%04lx", strtoul(line + 5, NULL, 16) + 6), 4);
    }
    scratch_text("moved.map", map);
    assert_contains(blind_spot(copy_program(&builds[1], "moved")), "from another build");
}

static void a_cut_map_is_not_followed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        const char *map = own_map(&builds[i]);
        const char *cut = strchr(strstr(map, "Module: "), '\n') + 1;
        scratch_file("cut.map", map, (size_t)(cut - map));
        assert_contains(blind_spot(copy_program(&builds[i], "cut")), "cut short");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_is_found_in_any_letter_case),
        cmocka_unit_test(a_map_of_another_build_is_not_followed),
        cmocka_unit_test(functions_that_have_all_moved_give_a_map_away),
        cmocka_unit_test(a_cut_map_is_not_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
