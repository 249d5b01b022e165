#include "samples.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const char *program_with_markup(void)
{
    const char *map = file_contents(image_path("subject-dos-l.map"), NULL);
    const char *name = strstr(map, "load_levels");
    assert_non_null(name);
    scratch_text("<b>&amp;.map", formatted("%.*s%s%s", (int)(name - map), map, MARKUP,
                                           name + strlen("load_levels")));
    return scratch_copy("<b>&amp;.exe", image_path("subject-dos-l.exe"));
}

const char *trace_of_many_blocks(unsigned blocks)
{
    text_buffer text = {0};
    const emu16_writer out = text_buffer_writer(&text);
    for (unsigned i = 0; i < blocks; i++)
        text_print(out, "a %u %u\n", i, 10 + i * 7 % 50);
    for (unsigned i = 0; i < blocks; i += 2)
        text_print(out, "f %u\n", i);
    for (unsigned i = 0; i < blocks; i += 2)
        text_print(out, "a %u 10\n", i);
    const char *path = scratch_text("many.trace", text.bytes);
    free(text.bytes);
    return path;
}
