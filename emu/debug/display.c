/* Showing instructions, registers and source. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "debug/command.h"

#define LABEL_WIDTH 30
#define TEXT_WIDTH 34

void show_in(const request *r, colour c, const char *format, ...)
{
    emu16_error text;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&text, EMU16_OK, format, arguments);
    va_end(arguments);
    if (r->debugger->has_colour && c != COLOUR_NONE)
        text_print(r->out, "\x1B[%dm%s\x1B[0m", c, text.message);
    else
        text_print(r->out, "%s", text.message);
}

unsigned show_instruction(const request *r, emu16_far code, bool is_next, const char *changes)
{
    emu16_instruction listing = {.text = "(no memory here)"};
    (void)emu16_disassemble(r->machine, code, &listing);
    text_print(r->out, "%s ", is_next ? "=>" : "  ");
    show_in(r, COLOUR_SYMBOL, "%-*s", LABEL_WIDTH, emu16_label_of(r->machine, code).text);

    const emu16_location target = emu16_locate(r->machine, listing.target);
    char name[200] = "";
    if (listing.target != 0 && target.symbol.name != NULL)
        (void)snprintf(name, sizeof name, target.offset != 0 ? " <%.150s+%u>" : " <%.150s>",
                       target.symbol.name, target.offset);
    const int padding = TEXT_WIDTH - (int)(strlen(listing.text) + strlen(name));
    text_print(r->out, " %s%s", listing.text, name);
    if (changes != NULL)
        text_print(r->out, "%*s%s", padding > 0 ? padding : 0, "", changes);
    text_print(r->out, "\n");
    return listing.size;
}

void show_flags(const request *r, uint16_t flags)
{
    static const char *const names[] = {"CF", NULL, "PF", NULL, "AF", NULL,
                                        "ZF", "SF", "TF", "IF", "DF", "OF"};
    const char *gap = "";
    text_print(r->out, "[");
    for (size_t bit = 0; bit < COUNT_OF(names); bit++) {
        if (names[bit] != NULL && (flags >> bit & 1)) {
            text_print(r->out, "%s%s", gap, names[bit]);
            gap = " ";
        }
    }
    text_print(r->out, "]");
}

void show_register_changes(const request *r, emu16_registers before, emu16_registers after)
{
    for (size_t i = 0; i < COUNT_OF(register_names); i++) {
        const uint16_t *now = register_at(&after, i);
        if (*now != *register_at(&before, i) && now != &after.ip && now != &after.flags)
            show_in(r, COLOUR_CHANGE, " %s=%04X", register_names[i], *now);
    }
    if (before.flags != after.flags) {
        show_in(r, COLOUR_CHANGE, " flags=");
        show_flags(r, after.flags);
    }
}

static void free_source(source_file *source)
{
    free(source->name);
    source->name = NULL;
    source_text_free(&source->text);
}

void display_free(emu16_debugger *d)
{
    free_source(&d->source);
    free(d->source_folder);
    d->source_folder = NULL;
}

/* The name is untrusted, so only an ordinary file will do: no device, no pipe. */
static char *find_in_folder(const char *folder, const char *name)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return file_find_in_any_case(path);
}

/*
 * Tries the usual places, and then under the user's folder, dropping one more of its leading
 * folders each time.
 */
char *display_find_source(const emu16_debugger *d, const char *name)
{
    const char *folder = d->source_folder != NULL ? d->source_folder : ".";
    char *found = machine_find_source(d->machine, name);
    for (const char *tail = name; found == NULL && tail != NULL;
         tail = strpbrk(tail + (tail[0] != '\0'), "/\\"))
        found = find_in_folder(folder, tail);
    return found;
}

static void load_source(emu16_debugger *d, const char *name)
{
    source_file *source = &d->source;
    free_source(source);
    source->name = strdup(name);
    char *path = display_find_source(d, name);
    if (path != NULL)
        source->text = source_text_read(path);
    free(path);
}

static const char *source_line(const request *r, const char *file, uint32_t line)
{
    const source_file *source = &r->debugger->source;
    if (source->name == NULL || strcmp(source->name, file) != 0)
        load_source(r->debugger, file);
    return source_text_line(&source->text, line);
}

static void show_source_text(const request *r, const char *text)
{
    char spaced[EMU16_MESSAGE_SIZE];
    size_t size = 0;
    for (; *text != '\0' && size + 9 < sizeof spaced; text++) {
        do
            spaced[size++] = (char)(*text == '\t' ? ' ' : *text);
        while (*text == '\t' && size % 8 != 0);
    }
    show_in(r, COLOUR_SOURCE, "%.*s", (int)size, spaced);
    text_print(r->out, "\n");
}

bool show_source_line(const request *r, const char *file, uint32_t line, bool is_current)
{
    const char *text = source_line(r, file, line);
    if (text == NULL)
        return false;
    text_print(r->out, "%s %-5u ", is_current ? "=>" : "  ", line);
    show_source_text(r, text);
    return true;
}

void show_source_of(const request *r, emu16_far code)
{
    const emu16_location place = emu16_locate(r->machine, code);
    if (place.file == NULL)
        return;
    const char *text = source_line(r, place.file, place.line);
    text_print(r->out, "%s:%u%s", place.file, place.line, text != NULL ? "  " : "\n");
    if (text != NULL)
        show_source_text(r, text + strspn(text, " \t"));
}
