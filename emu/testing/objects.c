/* The expectation about Win16 objects, for emu16/testing.h. */
#include "check/parts.h"
#include "testing/fixture.h"

const char *emu16_expect_objects(emu16 *m, emu16_object_kinds kinds, unsigned expected)
{
    const unsigned count = emu16_object_count(m, kinds);
    if (count == expected)
        return NULL;
    text_buffer text = {0};
    const emu16_writer out = text_buffer_writer(&text);
    text_print(out, "objects in use: %u, but expected %u\n", count, expected);
    for (emu16_object_kind kind = 0; kind < EMU16_OBJECT_KIND_COUNT; kind++) {
        const unsigned of_kind = emu16_object_count(m, kinds & EMU16_OBJECTS_OF(kind));
        if (of_kind != 0)
            text_print(out, "%6u  %s\n", of_kind, emu16_object_kind_name(kind));
    }
    if (findings_if_checked(m) != NULL)
        objects_write_sites(m, kinds, out);
    else if (count != 0)
        text_print(out, "a machine made with .check = true also says where they were made\n");
    return fixture_keep_failure(m, &text);
}
