#include "cases.h"

#include "emu16/cmocka.h"
#include "emu16/win16.h"
#include "support/rows.h"

#include <string.h>

#define LEAST_CASES 19

/* In the order of FILE_NUMBER, from 1. */
static const char *const files[] = {"blocks.c", "growth.c", "library.c", "new.cpp"};

typedef struct contract_row {
    const char *program;
    uint16_t number;
} contract_row;

static emu16 *open_program(const char *program)
{
    const bool is_dos = strstr(strrchr(program, '/'), "-dos-") != NULL;
    /* Windows gets little enough memory for a case to use it all. */
    const emu16_options options = {
        .program = program, .drive = scratch_folder(), .memory_kib = is_dos ? 0 : 1024};
    emu16 *m = emu16_create_fixture(&options, NULL);

    assert_non_null(m);
    /* This fills new memory with a pattern, so that only a request for zeros gives them. */
    if (!is_dos)
        emu16_assert_ok(m, emu16_set_hostile(m, true));
    return m;
}

static void the_contract_holds(void **state)
{
    const contract_row *row = *state;
    scratch_copy("child.exe", row->program);
    emu16 *m = open_program(row->program);
    const unsigned place =
        emu16_assert_returns(emu16_call(m, "run_case", EMU16_U16(row->number))).u16;
    emu16_assert_heap_intact(m);
    emu16_destroy(m);
    if (place != 0) {
        assert_true(place > 1000 && place / 1000 <= COUNT_OF(files));
        fail_msg("the check at %s:%u failed", files[place / 1000 - 1], place % 1000);
    }
}

void add_contract_cases(const char *image)
{
    const char *program = image_path(image);
    emu16 *m = open_program(program);
    uint16_t number = 0;

    for (;; number++) {
        const emu16_far address =
            emu16_assert_returns(emu16_call(m, "case_address", EMU16_U16(number))).u32;
        if (address == 0)
            break;
        const char *name = emu16_locate(m, address).symbol.name;
        assert_non_null(name);
        add_row(the_contract_holds, kept_row(contract_row, program, number), "%s, %s", image, name);
    }
    assert_true(number >= LEAST_CASES);
    emu16_destroy(m);
}
