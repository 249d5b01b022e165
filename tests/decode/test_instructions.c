/* Rare instructions, against Intel's descriptions. tests/cpu runs the common ones. */
#include "decode/action.h"
#include "decode/decode.h"
#include "support/rows.h"

#define SEGMENT 0x1000
#define OFFSET 0x100

static instruction decoded(const uint8_t bytes[MAX_INSTRUCTION_SIZE])
{
    decoder *d = decoder_create();
    assert_non_null(d);
    const instruction i =
        decode_instruction(d, emu16_make_far(SEGMENT, OFFSET), bytes, MAX_INSTRUCTION_SIZE);
    decoder_destroy(d);
    return i;
}

static const struct target_row {
    const char *what;
    uint8_t bytes[MAX_INSTRUCTION_SIZE];
    uint16_t segment, offset;
} targets[] = {
    {"jmp short", {0xEB, 0xFE}, SEGMENT, OFFSET},
    {"call", {0xE8, 0x10, 0}, SEGMENT, OFFSET + 3 + 0x10},
    {"jz near", {0x0F, 0x84, 0xF0, 0xFF}, SEGMENT, OFFSET + 4 - 0x10},
    {"call far", {0x9A, 0x78, 0x56, 0x34, 0x12}, 0x1234, 0x5678},
    {"32-bit call", {0x66, 0xE8, 0x10, 0, 0, 0}, SEGMENT, OFFSET + 6 + 0x10},
    {"32-bit jz", {0x66, 0x0F, 0x84, 0xF0, 0xFF, 0xFF, 0xFF}, SEGMENT, OFFSET + 7 - 0x10},
    {"32-bit jmp far", {0x66, 0xEA, 0x78, 0x56, 0, 0, 0x34, 0x12}, 0x1234, 0x5678}};

static void a_direct_transfer_has_its_target(void **state)
{
    const struct target_row *row = *state;
    assert_int_equal(decoded(row->bytes).target, emu16_make_far(row->segment, row->offset));
}

static void xlat_takes_any_segment(void **state)
{
    (void)state;
    static const uint8_t prefixes[][2] = {{0xF2, REGISTER_DS}, {0x26, REGISTER_ES},
                                          {0x2E, REGISTER_CS}, {0x36, REGISTER_SS},
                                          {0x64, REGISTER_FS}, {0x65, REGISTER_GS}};
    for (size_t n = 0; n < COUNT_OF(prefixes); n++) {
        const instruction i = decoded((const uint8_t[MAX_INSTRUCTION_SIZE]){prefixes[n][0], 0xD7});
        assert_int_equal(instruction_memory(&i)->segment, prefixes[n][1]);
    }
}

static void bound_and_arpl_pay_for_their_operands(void **state)
{
    (void)state;
    const timing bound = timing_of((const uint8_t[]){0x62, 0x07}, 2, false); /* bound ax, [bx] */
    assert_int_equal(bound.once.bus_bytes, 2 + 4);
    assert_int_equal(bound.once.cycles_286, 13);
    const timing arpl = timing_of((const uint8_t[]){0x63, 0x07}, 2, true); /* arpl [bx], ax */
    assert_int_equal(arpl.once.bus_bytes, 2 + 2 + 2);
    assert_int_equal(arpl.once.cycles_286, 11);
}

/* clang-format off */
#define IN_REGISTER(slot, size) {PLACE_REGISTER, slot, size}
#define IN_MEMORY(size) {PLACE_MEMORY, 0, size}
#define CONSTANT(size) {PLACE_CONSTANT, 0, size}
#define NOWHERE {PLACE_NONE, 0, 0}
/* clang-format on */

static const struct action_row {
    const char *what;
    uint8_t bytes[2 * MAX_INSTRUCTION_SIZE + 1];
    action_kind kind;
    place target, source;
} actions[] = {
    {"bt [bx], cx", {0x0F, 0xA3, 0x0F}, ACTION_PROBE, IN_MEMORY(2), IN_REGISTER(SLOT_CX, 2)},
    {"bts [bx], cx", {0x0F, 0xAB, 0x0F}, ACTION_MIX, IN_MEMORY(2), IN_REGISTER(SLOT_CX, 2)},
    {"bt dx, 3", {0x0F, 0xBA, 0xE2, 3}, ACTION_PROBE, IN_REGISTER(SLOT_DX, 2), CONSTANT(1)},
    {"btc edx, 3", {0x66, 0x0F, 0xBA, 0xFA, 3}, ACTION_MIX, IN_REGISTER(SLOT_DX, 4), CONSTANT(1)},
    {"bsf cx, [bx]", {0x0F, 0xBC, 0x0F}, ACTION_QUERY, IN_REGISTER(SLOT_CX, 2), IN_MEMORY(2)},
    {"lsl cx, [bx]", {0x0F, 0x03, 0x0F}, ACTION_QUERY, IN_REGISTER(SLOT_CX, 2), IN_MEMORY(2)},
    {"verr [bx]", {0x0F, 0x00, 0x27}, ACTION_PROBE, IN_MEMORY(2), NOWHERE},
    {"sgdt [bx]", {0x0F, 0x01, 0x07}, ACTION_QUERY, IN_MEMORY(6), NOWHERE},
    {"push gs", {0x0F, 0xA8}, ACTION_PUSH, NOWHERE, IN_REGISTER(SLOT_GS, 2)},
    {"pop fs", {0x0F, 0xA1}, ACTION_POP, IN_REGISTER(SLOT_FS, 2), NOWHERE}};

static void an_action_has_its_operands(void **state)
{
    const struct action_row *row = *state;
    const action a = action_decode(row->bytes);
    assert_int_equal(a.kind, row->kind);
    assert_memory_equal(&a.target, &row->target, sizeof(place));
    assert_memory_equal(&a.source, &row->source, sizeof(place));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(xlat_takes_any_segment),
        cmocka_unit_test(bound_and_arpl_pay_for_their_operands),
    };
    add_table_rows(a_direct_transfer_has_its_target, targets, what);
    add_table_rows(an_action_has_its_operands, actions, what);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
