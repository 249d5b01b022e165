#include "support/rows.h"

#include <inttypes.h>

static const char *const images[] = {
    "runtime-check-dos-h.exe",
    "runtime-check-win16-c.exe",
    "runtime-check-com-dos-s.com",
};

static const char *hex(uint32_t value)
{
    return formatted("%" PRIX32, value);
}

static void main_gets_its_arguments_and_its_result_is_the_status(void **state)
{
    const char *image = *state;
    command_result result = run_emu16("run", image_path(image), "word");

    assert_string_equal(result.out, "wword1");
    assert_int_equal(result.status, 2);
}

static const uint32_t pairs[][2] = {
    {7, 2},           {0xFFFFFFFF, 1},          {0xFFFFFFFF, 0x10000},
    {0xFFFFFFF9, 2},  {0xFFFFFFF9, 0xFFFFFFFE}, {0x7FFFFFFF, 0xFFFF},
    {5, 0x80000000},  {0xFFFFFFFE, 0x80000001}, {0x12345678, 0xFFFE0001},
    {0x80000000, 10}, {0x89ABCDEF, 0x12345},    {0x10000, 0x10000},
};

static void long_arithmetic_agrees_with_the_hosts(void **state)
{
    const size_t i = *(const size_t *)*state;
    uint32_t a = pairs[i][0];
    uint32_t b = pairs[i][1];
    const char *image = image_path(images[i % COUNT_OF(images)]);

    assert_string_equal(run_emu16("run", image, "long", hex(a), hex(b)).out,
                        formatted("%s %s %s %s %s ", hex(a * b), hex(a / b), hex(a % b),
                                  hex((int32_t)a / (int32_t)b), hex((int32_t)a % (int32_t)b)));
}

static void huge_pointers_step_by_paragraphs_on_dos_and_by_selectors_on_windows(void **state)
{
    const char *dos = image_path(images[0]);
    const char *windows = image_path(images[1]);

    (void)state;
    assert_string_equal(run_emu16("run", dos, "huge", "2000FFF0", "10020").out,
                        "40000010 2000FFF0 10020 0 ");
    assert_string_equal(run_emu16("run", dos, "huge", "20000004", "FFFFFFFB").out,
                        "1000FFFF 20000004 FFFFFFFB 1 ");
    assert_string_equal(run_emu16("run", windows, "huge", "107FFF0", "10020").out,
                        "1170010 107FFF0 10020 0 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(huge_pointers_step_by_paragraphs_on_dos_and_by_selectors_on_windows),
    };

    add_string_rows(main_gets_its_arguments_and_its_result_is_the_status, images);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        add_row(long_arithmetic_agrees_with_the_hosts, kept_row(size_t, i), "%" PRIX32 ", %" PRIX32,
                pairs[i][0], pairs[i][1]);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
