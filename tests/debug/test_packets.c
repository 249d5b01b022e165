/* gdb's protocol, with packets that gdb would never send. */
#include <string.h>

#include "debug/gdb.h"
#include "emu16/cmocka.h"
#include "support/rows.h"
#include "support/support.h"

static const char *framed(const char *body)
{
    uint8_t sum = 0;
    for (const char *at = body; *at != '\0'; at++)
        sum = (uint8_t)(sum + *at);
    return formatted("$%s#%02x", body, sum);
}

static const char *answer_to(emu16 *m, const char *bytes)
{
    text_buffer sent = {0};
    gdb_session session = {.debugger = emu16_create_debugger(m, NULL),
                           .out = text_buffer_writer(&sent)};
    gdb_feed(&session, bytes, strlen(bytes));
    gdb_end(&session);
    emu16_destroy_debugger(session.debugger);
    return take_text(&sent);
}

static const char *const malformed_packets[] = {"m",
                                                "m10",
                                                "m10,",
                                                "mzz,1",
                                                "m123456789,1",
                                                "mffffffff,ffffffff",
                                                "M0,2:11",
                                                "M0,ffff:",
                                                "p",
                                                "P0",
                                                "P0=1",
                                                "P63=00000000",
                                                "P8=ffffffff",
                                                "Z",
                                                "Z9,0,1",
                                                "Z0,ffffffff,1",
                                                "Z2,400,0",
                                                "z0",
                                                "qRcmd,7",
                                                "qRcmd,zz",
                                                "qXfer:features:read:target.xml:",
                                                "qXfer:features:read:"};

typedef struct packet_row {
    const char *image, *packet;
} packet_row;

static void malformed_packets_get_an_error(void **state)
{
    const packet_row *row = *state;
    emu16 *m = emu16_create_fixture(&(emu16_options){.program = image_path(row->image)}, NULL);
    assert_non_null(m);
    if (strncmp(answer_to(m, framed(row->packet)), "+$E", 3) != 0)
        fail_msg("%s got %s", row->packet, answer_to(m, framed(row->packet)));
    emu16_destroy(m);
}

static void an_oversized_packet_gets_an_error(void **state)
{
    assert_contains(answer_to(*state, framed(formatted("m%09000d", 0))), "+$E");
}

static void framing_errors_are_refused_and_the_next_packet_is_served(void **state)
{
    assert_string_equal(answer_to(*state, formatted("$?#00junk$half%s-", framed("?"))),
                        formatted("-+%s%s", framed("T05"), framed("T05")));
    assert_string_equal(answer_to(*state, framed("qUnknown")), "+$#00");
    assert_string_equal(answer_to(*state, framed("")), "+$#00");
}

static void no_file_of_the_host_can_be_opened(void **state)
{
    const char *path = scratch_text("secret", "x");
    const char *packet = "vFile:open:";
    for (; *path != '\0'; path++)
        packet = formatted("%s%02x", packet, (uint8_t)*path);
    assert_contains(answer_to(*state, framed(formatted("%s,0,0", packet))), "$F-1,2#");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_oversized_packet_gets_an_error),
        cmocka_unit_test(framing_errors_are_refused_and_the_next_packet_is_served),
        cmocka_unit_test(no_file_of_the_host_can_be_opened),
    };
    const char *const images[] = {"calls-dos-l.exe", "calls-win16-l.exe"};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        for (size_t j = 0; j < COUNT_OF(malformed_packets); j++)
            add_row(malformed_packets_get_an_error,
                    kept_row(packet_row, images[i], malformed_packets[j]), "%s, %s", images[i],
                    malformed_packets[j]);
    }
    return emu16_run_tests(tests, .program = image_path("calls-dos-l.exe")) +
           emu16_run_tests(tests, .program = image_path("calls-win16-l.exe")) + run_rows();
}
