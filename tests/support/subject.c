#include "support/subject.h"

unsigned subject_line(const char *text)
{
    const char *source = file_contents(SOURCE_DIR "/" SUBJECT_SOURCE, NULL);
    const char *found = strstr(source, text);
    assert_non_null(found);
    unsigned line = 1;
    for (; source < found; source++)
        line += *source == '\n';
    return line;
}

emu16 *make_machine(const emu16_options *options)
{
    emu16_error error;
    emu16 *m = emu16_create(options, &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    return m;
}

const char *take_text(text_buffer *buffer)
{
    const char *text = formatted("%s", buffer->bytes != NULL ? buffer->bytes : "");
    free(buffer->bytes);
    *buffer = (text_buffer){0};
    return text;
}
