/* Batch files. Each is read whole when it starts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/shell/internal.h"

#define LABEL_LENGTH 8U /* of those that DOS compares */

static void add_lines(shell *sh, const char *path, char *text, size_t size)
{
    dos_services *dos = sh->dos;
    text_lines lines;
    dos->status = text_lines_open(&lines, path, text, size, machine_error(dos->m));
    for (char *line; dos->status == EMU16_OK && (line = text_lines_next(&lines)) != NULL;)
        pool_add_text(sh, line);
}

shell_frame *batch_push(shell *sh, const char *path, const uint8_t *bytes, size_t size)
{
    const bool is_outermost = frame_batch(sh) == NULL;
    /* DOS reads no further than a Ctrl-Z, and editors leave anything after it. */
    bytes = size != 0 ? bytes : (const uint8_t *)"";
    const uint8_t *end = memchr(bytes, CTRL_Z, size);
    size = end != NULL ? (size_t)(end - bytes) : size;
    char *text = calloc(1, size + 1);
    shell_frame *batch = text != NULL ? frame_push(sh, FRAME_BATCH) : NULL;
    if (batch != NULL) {
        (void)snprintf(batch->path, sizeof batch->path, "%s", path);
        batch->restores_echo = is_outermost;
        batch->was_silent = sh->level->is_silent;
        batch->text = sh->stack->pool_used;
        add_lines(sh, path, memcpy(text, bytes, size), size);
        batch->items = (pool_list){batch->text, sh->stack->pool_used};
    } else if (text == NULL) {
        sh->dos->status = error_no_memory(machine_error(sh->dos->m));
    }
    free(text);
    return sh->dos->status == EMU16_OK ? batch : NULL;
}

void batch_set_arguments(shell *sh, shell_frame *batch, const char *name, const char *rest)
{
    batch->all_arguments = pool_add_text(sh, rest + strspn(rest, BLANKS));
    batch->arguments.next = pool_add_text(sh, name);
    for (rest += strspn(rest, DELIMITERS); *rest != '\0'; rest += strspn(rest, DELIMITERS)) {
        const char *end = word_find_unquoted(rest, DELIMITERS);
        pool_add(sh, rest, (size_t)(end - rest));
        pool_add_text(sh, "");
        rest = end;
    }
    batch->arguments.end = sh->stack->pool_used;
}

void batch_start(shell *sh, const char *path, const char *name, const char *rest, bool is_call)
{
    dos_file file;
    const emu16_status status = dos_read_file(sh->dos, path, &file);
    shell_frame *old = is_call ? NULL : frame_batch(sh);
    const shell_frame ended = old != NULL ? *old : (shell_frame){0};
    const bool takes_place = old != NULL && old == frame_top(sh) && old->saved_environment == 0;
    if (status == EMU16_OK && file.error != DOS_OK) {
        shell_complain_of(sh, (dos_error)file.error, path);
    } else if (status == EMU16_OK) {
        if (old != NULL)
            old->items.next = old->items.end;
        /* Files may chain to each other for ever, so the old frame goes where it can. */
        if (takes_place) {
            old->restores_echo = false;
            frame_pop(sh);
        }
        shell_frame *batch = batch_push(sh, file.path, file.program.bytes, file.program.size);
        if (batch != NULL && takes_place)
            batch->was_silent = ended.was_silent;
        if (batch != NULL)
            batch_set_arguments(sh, batch, name, rest);
    }
    dos_release_program(&file);
}

static bool find_label(shell *sh, shell_frame *batch, const char *label, size_t most)
{
    pool_list lines = {batch->text, batch->items.end};
    const size_t length = strnlen(label, most);
    uint32_t number = 1;
    for (const char *line; (line = pool_next(sh, &lines)) != NULL; number++) {
        line += strspn(line, BLANKS);
        if (*line != ':')
            continue;
        line += 1 + strspn(line + 1, BLANKS);
        const size_t own = strcspn(line, DELIMITERS ":");
        if ((own < most ? own : most) == length && strncasecmp(line, label, length) == 0) {
            batch->items = lines;
            batch->line_number = number;
            return true;
        }
    }
    return false;
}

bool batch_go_to(shell *sh, shell_frame *batch, const char *label)
{
    return label[0] != '\0' && (find_label(sh, batch, label, DOS_TEXT_SIZE) ||
                                find_label(sh, batch, label, LABEL_LENGTH));
}
