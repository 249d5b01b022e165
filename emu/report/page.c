/* The HTML page, whose markup, style and script are in the folder `page`. */
#include "report/page.h"

#include <string.h>

#define ESCAPED_LESS_THAN "\\u003c"

/* Each file is found on the include path, and emu/CMakeLists.txt makes this one depend on it. */
#define PAGE_FILE(name) ".incbin \"report/page/" name "\"\n"
#define PAGE_TEXT(text) ".ascii \"" text "\"\n"

/* clang-format off */
__asm__(".pushsection .rodata\n"
        "page_before_data:\n"
        PAGE_FILE("page.html")
        PAGE_TEXT("<style>") PAGE_FILE("page.css") PAGE_TEXT("</style>")
        PAGE_TEXT("<script id=data type=application/json>")
        ".byte 0\n"
        "page_after_data:\n"
        PAGE_TEXT("</script><script>")
        PAGE_FILE("text.js") PAGE_FILE("data.js") PAGE_FILE("chart.js") PAGE_FILE("map.js")
        PAGE_FILE("tables.js") PAGE_FILE("findings.js") PAGE_FILE("view.js") PAGE_FILE("page.js")
        PAGE_TEXT("</script>\\n")
        ".byte 0\n"
        ".popsection");
/* clang-format on */

extern const char page_before_data[] __attribute__((visibility("hidden")));
extern const char page_after_data[] __attribute__((visibility("hidden")));

void page_write(const char *json, emu16_writer out)
{
    out.write(out.context, page_before_data, strlen(page_before_data));
    /* JSON has '<' only inside strings. Without it, no name can end the script element. */
    for (const char *mark; (mark = strchr(json, '<')) != NULL; json = mark + 1) {
        out.write(out.context, json, (size_t)(mark - json));
        out.write(out.context, ESCAPED_LESS_THAN, strlen(ESCAPED_LESS_THAN));
    }
    out.write(out.context, json, strlen(json));
    out.write(out.context, page_after_data, strlen(page_after_data));
}

size_t page_size_of_data(const char *json)
{
    size_t size = strlen(json);
    for (const char *mark = json; (mark = strchr(mark, '<')) != NULL; mark++)
        size += strlen(ESCAPED_LESS_THAN) - 1;
    return size;
}
