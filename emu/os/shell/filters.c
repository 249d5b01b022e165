/* FIND, SORT and MORE, which are programs on DOS, and which most pipes lead to. */
#include <stdlib.h>
#include <string.h>

#include "os/shell/internal.h"

typedef ARRAY(char *) line_list;

/* Splits the text in place. */
static line_list lines_of(shell *sh, text_buffer *text)
{
    line_list lines = {0};
    for (char *line = text->bytes; line != NULL && line < text->bytes + text->size;) {
        char *end = memchr(line, '\n', (size_t)(text->bytes + text->size - line));
        end = end != NULL ? end : text->bytes + text->size;
        *(end > line && end[-1] == '\r' ? end - 1 : end) = '\0';
        if (!ARRAY_PUSH(&lines, line))
            sh->dos->status = error_no_memory(machine_error(sh->dos->m));
        line = end + 1;
    }
    return lines;
}

static void write_line(shell *sh, const char *line)
{
    shell_write(sh, line, strlen(line));
    shell_write(sh, "\r\n", 2);
}

/* `name` is NULL for the standard input. Returns how many lines were chosen. */
static size_t find_in(shell *sh, const char *name, const char *wanted, uint32_t switches)
{
    text_buffer text = {0};
    if (!copy_read_text(sh, name, &text)) {
        free(text.bytes);
        return 0;
    }
    const bool only_counts = (switches & SWITCH('C')) != 0;
    if (name != NULL)
        shell_print(sh, "\r\n---------- %s%s", name, only_counts ? ": " : "\r\n");
    const line_list lines = lines_of(sh, &text);
    size_t count = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const bool has_it =
            (switches & SWITCH('I') ? strcasestr : strstr)(lines.items[i], wanted) != NULL;
        if ((has_it && wanted[0] != '\0') == ((switches & SWITCH('V')) != 0))
            continue;
        count++;
        if (!only_counts && (switches & SWITCH('N')))
            shell_print(sh, "[%zu]", i + 1);
        if (!only_counts)
            write_line(sh, lines.items[i]);
    }
    if (only_counts)
        shell_print(sh, "%zu\r\n", count);
    free((void *)lines.items);
    free(text.bytes);
    return count;
}

static void run_find(shell *sh, char *rest)
{
    char wanted[SHELL_LINE_SIZE];
    char *opening = strchr(rest, '"');
    char *closing = opening != NULL ? strchr(opening + 1, '"') : NULL;
    operand_list operands;
    sh->level->error_level = 2;
    if (closing == NULL) {
        shell_complain(sh, "The text to find must be in quotation marks", "FIND");
        return;
    }
    *(char *)mempcpy(wanted, opening + 1, (size_t)(closing - opening - 1)) = '\0';
    memset(opening, ' ', (size_t)(closing - opening + 1));
    if (!operands_read(sh, rest, "CINV", 0, OPERAND_LIMIT, &operands))
        return;
    size_t count = operands.count == 0 ? find_in(sh, NULL, wanted, operands.switches) : 0;
    for (size_t i = 0; i < operands.count; i++)
        count += find_in(sh, operands.words[i], wanted, operands.switches);
    sh->level->error_level = sh->level->has_failed ? 2 : count == 0;
}

/* Equal lines keep their order. */
static int compare_lines(const void *left, const void *right)
{
    const char *a = *(char *const *)left;
    const char *b = *(char *const *)right;
    const int order = strcasecmp(a, b);
    return order != 0 ? order : (a > b) - (a < b);
}

/* Reads the file that is named, or else the standard input. Complains of failure. */
static bool read_operand(shell *sh, char *rest, const char *allowed, uint32_t *switches,
                         text_buffer *text)
{
    operand_list operands;
    const bool is_read = operands_read(sh, rest, allowed, 0, 1, &operands) &&
                         copy_read_text(sh, operands.count != 0 ? operands.words[0] : NULL, text);
    *switches = operands.switches;
    sh->level->error_level = !is_read;
    return is_read;
}

static void run_sort(shell *sh, char *rest)
{
    text_buffer text = {0};
    uint32_t switches;
    const line_list lines =
        read_operand(sh, rest, "R", &switches, &text) ? lines_of(sh, &text) : (line_list){0};
    if (lines.count != 0)
        qsort((void *)lines.items, lines.count, sizeof *lines.items, compare_lines);
    for (size_t i = 0; i < lines.count; i++)
        write_line(sh, lines.items[switches & SWITCH('R') ? lines.count - 1 - i : i]);
    free((void *)lines.items);
    free(text.bytes);
}

static void run_more(shell *sh, char *rest)
{
    text_buffer text = {0};
    uint32_t switches;
    if (read_operand(sh, rest, "", &switches, &text))
        shell_write(sh, text.bytes, text.size);
    free(text.bytes);
}

const shell_command external_commands[] = {
    {"FIND", run_find}, {"SORT", run_sort}, {"MORE", run_more}, {"MOVE", move_command}, {0}};
