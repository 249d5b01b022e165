/* The quick length of an instruction is the one that decoding it in full gives. */
#include "decode/decode.h"
#include "support/support.h"

static void compare(decoder *d, const uint8_t *bytes)
{
    const instruction full = decode_instruction(d, 0, bytes, MAX_INSTRUCTION_SIZE);
    const unsigned length = decode_length(d, bytes, MAX_INSTRUCTION_SIZE);
    if (length != full.size && (length != 0 || full.timing.flow != FLOW_INVALID))
        fail_msg("%02X %02X %02X: %u, not %u", bytes[0], bytes[1], bytes[2], length, full.size);
    if (length != 0) {
        assert_int_equal(decode_length(d, bytes, length), length);
        assert_int_equal(decode_length(d, bytes, length - 1), 0);
    }
}

static void every_pair_of_bytes_with_any_tail_or_prefix(void **state)
{
    (void)state;
    decoder *d = decoder_create();
    uint32_t seed = 1;
    /* Two rounds have no prefix. The others have a segment's, REPNE and REP. */
    for (unsigned round = 0; round < 5; round++) {
        for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
            uint8_t bytes[MAX_INSTRUCTION_SIZE + 1] = {
                (uint8_t)(round < 3 ? 0x26 + pair % 4 * 8 : 0xEF + round), (uint8_t)(pair >> 8),
                (uint8_t)pair};
            for (size_t i = 3; i < sizeof bytes; i++)
                bytes[i] = (uint8_t)(next_random(&seed) >> 16);
            compare(d, bytes + (round < 2));
        }
    }
    decoder_destroy(d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_bytes_with_any_tail_or_prefix)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
