/* Putting arguments and variables into a line. */
#include <stdio.h>
#include <string.h>

#include "os/shell/internal.h"

#define MODIFIERS "dfnpxDFNPX"

typedef struct expansion {
    shell *sh;
    char *line;
    size_t length; /* may pass the size; the text does not */
} expansion;

static void add(expansion *out, const char *text, size_t length)
{
    if (out->length + length < SHELL_LINE_SIZE)
        memcpy(out->line + out->length, text, length);
    out->length += length;
}

static void add_text(expansion *out, const char *text)
{
    add(out, text, strlen(text));
}

static bool finish(expansion *out)
{
    if (out->length < SHELL_LINE_SIZE)
        out->line[out->length] = '\0';
    else
        shell_refuse(out->sh, "the line is longer than the limit of %u characters",
                     SHELL_LINE_SIZE - 1);
    return out->sh->dos->status == EMU16_OK;
}

static bool has_modifier(const char *modifiers, size_t count, char letter)
{
    return memchr(modifiers, letter, count) != NULL ||
           memchr(modifiers, name_upper(letter), count) != NULL;
}

/* As in %~nx1: the value without quotation marks, or its drive, path, name and extension. */
static void add_parts(expansion *out, const char *modifiers, size_t count, const char *value)
{
    char word[DOS_TEXT_SIZE];
    const size_t length = strlen(value);
    if (count == 0 || length == 0) {
        const bool is_quoted = length >= 2 && value[0] == '"' && value[length - 1] == '"';
        add(out, value + is_quoted, is_quoted ? length - 2 : length);
        return;
    }
    word_take((char **)&value, "", word);
    const char *name = path_given_name(word);
    const char *dot = strrchr(name, '.') != NULL ? strrchr(name, '.') : name + strlen(name);
    char text[DOS_TEXT_SIZE + 1];
    dos_path folder;
    (void)snprintf(text, sizeof text, "%.*s.", (int)(name - word), word);
    (void)path_parse(out->sh->dos, text, false, &folder);
    const bool is_full = has_modifier(modifiers, count, 'f');
    if (is_full || has_modifier(modifiers, count, 'd'))
        add(out, folder.text, strlen("C:"));
    if (is_full || has_modifier(modifiers, count, 'p')) {
        add_text(out, folder.text + strlen("C:"));
        add_text(out, "\\");
    }
    if (is_full || has_modifier(modifiers, count, 'n'))
        add(out, name, (size_t)(dot - name));
    if (is_full || has_modifier(modifiers, count, 'x'))
        add_text(out, dot);
}

static const char *argument(const shell *sh, const shell_frame *batch, char digit)
{
    pool_list arguments = batch->arguments;
    const char *text = NULL;
    for (char at = '0'; at <= digit; at++)
        text = pool_next(sh, &arguments);
    return text != NULL ? text : "";
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* These take the text after a percent sign, and return how much of it they have used. */
static size_t add_argument(expansion *out, const shell_frame *batch, const char *text)
{
    if (*text == '%' || *text == '*' || is_digit(*text)) {
        add_text(out, *text == '%'   ? "%"
                      : *text == '*' ? out->sh->saved->pool + batch->all_arguments
                                     : argument(out->sh, batch, *text));
        return 1;
    }
    if (*text != '~')
        return 0;
    const size_t count = strspn(text + 1, MODIFIERS);
    const char digit = text[1 + count];
    if (!is_digit(digit)) {
        shell_refuse(out->sh, "%%%.*s is not supported", (int)count + 2, text);
        return 0;
    }
    const bool is_own_path = digit == '0' && count > 0;
    add_parts(out, text + 1, count, is_own_path ? batch->path : argument(out->sh, batch, digit));
    return count + 2;
}

static bool is_named(const char *text, size_t length, const char *name)
{
    return length == strlen(name) && strncasecmp(text, name, length) == 0;
}

/* NULL if it is not set. `made` holds the value of one that the shell computes. */
static const char *value_of(const shell *sh, const char *name, size_t length,
                            char made[DOS_PATH_SIZE])
{
    const char *value = environment_get(sh, name, length);
    if (value != NULL)
        return value;
    if (is_named(name, length, "ERRORLEVEL"))
        (void)snprintf(made, DOS_PATH_SIZE, "%u", sh->level->error_level);
    else if (is_named(name, length, "CD"))
        path_show_current(sh->dos, sh->dos->state->drive, made);
    else
        return NULL;
    return made;
}

static size_t add_variable(expansion *out, bool is_in_batch, const char *text)
{
    const size_t length = strcspn(text, "%");
    if (text[length] == '\0')
        return 0;
    char made[DOS_PATH_SIZE];
    const char *value = value_of(out->sh, text, length, made);
    if (value != NULL)
        add_text(out, value);
    else if (is_in_batch && value_of(out->sh, text, strcspn(text, ":%"), made) != NULL)
        shell_refuse(out->sh, "%%%.*s%% is not supported", (int)length, text);
    return value != NULL || is_in_batch ? length + 1 : 0;
}

bool expand_line(shell *sh, const shell_frame *batch, const char *text, char line[SHELL_LINE_SIZE])
{
    expansion out = {.sh = sh};
    out.line = line;
    while (*text != '\0') {
        const size_t plain = strcspn(text, "%");
        add(&out, text, plain);
        text += plain;
        if (*text == '\0')
            break;
        text++;
        size_t used = batch != NULL ? add_argument(&out, batch, text) : 0;
        if (used == 0)
            used = add_variable(&out, batch != NULL, text);
        if (used == 0 && batch == NULL)
            add_text(&out, "%");
        text += used;
    }
    return finish(&out);
}

bool expand_for_variable(shell *sh, const char *text, char variable, const char *value,
                         char line[SHELL_LINE_SIZE])
{
    expansion out = {.sh = sh};
    out.line = line;
    while (*text != '\0') {
        const bool is_modified = text[0] == '%' && text[1] == '~';
        /* The variable may be one of the modifiers' letters, so the last that fits is taken. */
        size_t count = is_modified ? strspn(text + 2, MODIFIERS) : 0;
        while (count > 0 && text[2 + count] != variable)
            count--;
        if (is_modified && text[2 + count] == variable) {
            add_parts(&out, text + 2, count, value);
            text += count + 3;
        } else if (text[0] == '%' && text[1] == variable) {
            add_text(&out, value);
            text += 2;
        } else {
            add(&out, text++, 1);
        }
    }
    return finish(&out);
}
