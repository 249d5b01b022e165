/* Running one line: its pipes and redirections, and then a command or a program. */
#include <stdio.h>
#include <string.h>

#include "os/host/programs.h"
#include "os/shell/internal.h"
#include "os/shell/shell.h"

/* What may follow the name of one of the shell's own commands, as in "cd\" and "echo.". */
#define AFTER_COMMAND DELIMITERS "/\\.:+[](\""

/* ---- Commands and programs ---- */

static const shell_command *find_in(const shell_command *table, const char *text, size_t length)
{
    for (const shell_command *command = table; command->name != NULL; command++)
        if (strlen(command->name) == length && strncasecmp(text, command->name, length) == 0)
            return command;
    return NULL;
}

static const shell_command *find_own_command(const char *text, size_t length)
{
    static const shell_command *const tables[] = {flow_commands, text_commands,
                                                  environment_commands, file_commands};
    const shell_command *command = NULL;
    for (size_t i = 0; i < COUNT_OF(tables) && command == NULL; i++)
        command = find_in(tables[i], text, length);
    return command;
}

static bool find_program(shell *sh, const char *name, char path[DOS_TEXT_SIZE])
{
    const char *folders = environment_get(sh, "PATH", strlen("PATH"));
    program_search search = {.name = name, .folders = folders != NULL ? folders : ""};
    while (name[0] != '\0' && program_search_next(&search, path, DOS_TEXT_SIZE)) {
        dos_path parsed;
        host_entry entry;
        if (path_parse(sh->dos, path, false, &parsed) == DOS_OK && parsed.kind == FILE_ON_DISK &&
            path_look_up(sh->dos, &parsed, &entry) == DOS_OK &&
            (entry.attributes & ATTRIBUTE_FOLDER) == 0)
            return true;
    }
    memcpy(path, SHELL_PATH, sizeof SHELL_PATH);
    return program_is_shell(name);
}

/* A slash may be part of the program's path, as on the host, or begin its first switch. */
static bool run_program(shell *sh, char *command, bool is_call)
{
    char name[DOS_TEXT_SIZE];
    char path[DOS_TEXT_SIZE];
    char *rest = command;
    word_take(&rest, DELIMITERS, name);
    if (!find_program(sh, name, path)) {
        const bool has_slash = strchr(name, '/') != NULL;
        rest = command;
        word_take(&rest, DELIMITERS "/", name);
        if (!has_slash || !find_program(sh, name, path))
            return false;
    }
    if (program_is_batch(path))
        batch_start(sh, path, name, rest, is_call);
    else
        shell_execute(sh, path, rest);
    return true;
}

static bool select_drive(shell *sh, const char *command)
{
    if (command[1] != ':' || command[2 + strspn(command + 2, "\\" BLANKS)] != '\0')
        return false;
    if (is_drive(sh->dos, drive_of_letter(command[0])))
        sh->dos->state->drive = (uint8_t)drive_of_letter(command[0]);
    else
        shell_complain_of(sh, DOS_BAD_DRIVE, command);
    return true;
}

void line_run_command(shell *sh, char *command, bool is_call)
{
    command += strspn(command, DELIMITERS "@");
    if (*command == '\0' || select_drive(sh, command))
        return;
    const size_t length = strcspn(command, AFTER_COMMAND);
    const shell_command *own = find_own_command(command, length);
    /* "set.exe" and "dir\tool" may be programs. */
    const bool may_be_program =
        own == NULL ||
        ((command[length] == '.' || command[length] == '\\') && strcmp(own->name, "ECHO") != 0);
    if (may_be_program && run_program(sh, command, is_call))
        return;
    own = own != NULL ? own : find_in(external_commands, command, length);
    if (own != NULL) {
        own->run(sh, command + length);
        return;
    }
    *word_find_unquoted(command, DELIMITERS) = '\0';
    shell_complain(sh, "Bad command or file name", command);
    sh->level->error_level = 1;
}

/* ---- Redirection ---- */

static bool starts_with_word(char *line, const char *word)
{
    return word_accept(&line, word);
}

static void seek_to_append(dos_services *dos, dos_open_file *file)
{
    char last = 0;
    if (file->kind != FILE_ON_DISK || file_describe(dos, file).size == 0)
        return;
    file_seek(dos, file, FROM_END, (uint32_t)-1);
    file_read_bytes(dos, file, &last, 1);
    if (last == CTRL_Z)
        file_seek(dos, file, FROM_END, (uint32_t)-1);
}

/* Moves `*text` from the sign to the end of the name. Complains and gives NULL on failure. */
static dos_open_file *open_target(shell *sh, char **text)
{
    dos_services *dos = sh->dos;
    const bool is_input = **text == '<';
    const bool appends = !is_input && (*text)[1] == '>';
    *text += appends ? 2 : 1;
    char name[DOS_TEXT_SIZE];
    word_take(text, DELIMITERS "<>", name);
    dos_open_file *file = NULL;
    dos_error error = DOS_BAD_HANDLE;
    if (name[0] == '&' && name[1] >= '0' && name[1] <= '2' && name[2] == '\0') {
        file = handle_file(dos, (uint16_t)(name[1] - '0'));
        if (file != NULL)
            file_retain(file);
    } else {
        dos_path path;
        file_opening how = {.mode = is_input ? MODE_READ : MODE_BOTH,
                            .action = is_input  ? EXISTING_OPEN
                                      : appends ? EXISTING_OPEN | MISSING_CREATE
                                                : EXISTING_REPLACE | MISSING_CREATE};
        error = path_parse(dos, name, false, &path);
        if (error == DOS_OK)
            error = file_open(dos, &path, &how, &file);
        if (error == DOS_OK && appends)
            seek_to_append(dos, file);
    }
    if (file == NULL)
        shell_complain_of(sh, error, name);
    return file;
}

/* As in "2>nul". DOS has no such form, so in "echo 2>file" the digit is what is written. */
static bool has_stream_number(char *line, const char *sign)
{
    return sign - line >= 2 && *sign == '>' && (sign[-1] == '1' || sign[-1] == '2') &&
           strchr(BLANKS, sign[-2]) != NULL && (sign[1] == '&' || !starts_with_word(line, "ECHO"));
}

/* Carries out each redirection, and takes it out of the line. */
static bool redirect(shell *sh, char *line)
{
    shell_frame *frame = NULL;
    for (char *sign; *(sign = word_find_unquoted(line, "<>")) != '\0';) {
        const bool has_number = has_stream_number(line, sign);
        const uint16_t stream = (uint16_t)(has_number ? sign[-1] - '0' : *sign == '>');
        frame = frame != NULL ? frame : frame_push(sh, FRAME_REDIRECTION);
        char *end = sign;
        dos_open_file *file = frame != NULL ? open_target(sh, &end) : NULL;
        if (file == NULL)
            return false;
        frame_redirect(sh, frame, stream, file);
        memmove(sign - has_number, end, strlen(end) + 1);
    }
    return true;
}

/* ---- Pipes, which are files that one command writes before the next reads them ---- */

static void begin_pipe(shell *sh, char *line)
{
    shell_frame *pipe = frame_push(sh, FRAME_PIPE);
    if (pipe == NULL)
        return;
    pipe->items.next = sh->stack->pool_used;
    for (bool has_more = true; has_more;) {
        char *end = word_find_unquoted(line, "|");
        has_more = *end != '\0';
        if (has_more && end[1] == '|')
            shell_refuse(sh, "|| is not supported");
        *end = '\0';
        pool_add_text(sh, line);
        line = end + has_more;
    }
    pipe->items.end = sh->stack->pool_used;
}

static bool connect_pipe(shell *sh, shell_frame *pipe)
{
    dos_services *dos = sh->dos;
    shell_frame *frame = frame_push(sh, FRAME_REDIRECTION);
    if (frame == NULL)
        return false;
    dos_open_file *file = file_at(dos, pipe->pipe);
    pipe->pipe = HANDLE_CLOSED;
    if (file != NULL) {
        file_seek(dos, file, FROM_START, 0);
        frame_redirect(sh, frame, 0, file);
    }
    if (pipe->items.next == pipe->items.end)
        return true;
    const dos_error error = file_open_pipe(dos, &file);
    if (error != DOS_OK) {
        shell_complain_of(sh, error, "the pipe");
        pipe->items.next = pipe->items.end;
        return false;
    }
    file_retain(file);
    pipe->pipe = file->host.slot;
    frame_redirect(sh, frame, 1, file);
    return true;
}

/* ---- Lines ---- */

/* "rem >file" is how DOS makes an empty file. Any other remark does nothing, whatever it holds. */
static bool is_remark(char *line)
{
    if (!word_accept(&line, "REM"))
        return false;
    line += strspn(line, BLANKS);
    char name[DOS_TEXT_SIZE];
    if (*line++ != '>' || !word_take(&line, DELIMITERS "<>|", name))
        return true;
    return line[strspn(line, BLANKS)] != '\0';
}

static bool has_else(const char *command)
{
    for (char *closing = strchr(command, ')'); closing != NULL; closing = strchr(closing + 1, ')'))
        if (starts_with_word(closing + 1, "ELSE"))
            return true;
    return false;
}

bool line_opens_block(shell *sh, const char *command)
{
    const char *closing = strrchr(command, ')');
    if (*command != '(' ||
        (closing != NULL && closing[1 + strspn(closing + 1, BLANKS)] == '\0' && !has_else(command)))
        return false;
    shell_refuse(sh, "blocks in parentheses and ELSE are not supported; use GOTO");
    return true;
}

void line_run(shell *sh, char *line)
{
    line += strspn(line, BLANKS "@");
    if (line_opens_block(sh, line))
        return;
    if (*line == '(') {
        *strrchr(line, ')') = '\0';
        line += 1 + strspn(line + 1, BLANKS);
    }
    if (*line == '\0' || *line == ':' || is_remark(line))
        return;
    sh->level->has_failed = false;
    /* The pipes and redirections after IF and FOR belong to the command that they run. */
    const bool is_whole = starts_with_word(line, "IF") || starts_with_word(line, "FOR");
    if (!is_whole && *word_find_unquoted(line, "|") != '\0')
        begin_pipe(sh, line);
    else if (is_whole || redirect(sh, line))
        line_run_command(sh, line, false);
    else
        sh->level->error_level = 1;
}

static void echo(shell *sh, const char *line)
{
    line += strspn(line, BLANKS);
    if (sh->level->is_silent || *line == '\0' || *line == '@')
        return;
    shell_prompt(sh);
    shell_print(sh, "%s\r\n", line);
}

/* Makes a line to run of the frame's next item. False if there is nothing to run. */
static bool make_line(shell *sh, shell_frame *frame, const char *item, char line[SHELL_LINE_SIZE])
{
    if (frame->kind == FRAME_COMMAND)
        return expand_line(sh, NULL, item, line);
    if (frame->kind == FRAME_PIPE) {
        (void)snprintf(line, SHELL_LINE_SIZE, "%s", item);
        return connect_pipe(sh, frame);
    }
    if (frame->kind == FRAME_FOR) {
        if (!expand_for_variable(sh, sh->saved->pool + frame->text, frame->variable, item, line))
            return false;
        if (frame_batch(sh) != NULL)
            echo(sh, line);
        return true;
    }
    frame->line_number++;
    char *start = (char *)item + strspn(item, BLANKS "@");
    if (is_remark(start))
        echo(sh, item);
    if (*start == ':' || is_remark(start) || !expand_line(sh, frame, item, line))
        return false;
    echo(sh, line);
    return true;
}

bool line_run_next(shell *sh)
{
    char line[SHELL_LINE_SIZE];
    shell_frame *frame = frame_top(sh);
    if (frame != NULL) {
        const char *item = pool_next(sh, &frame->items);
        if (item == NULL)
            frame_pop(sh);
        else if (make_line(sh, frame, item, line))
            line_run(sh, line);
        return true;
    }
    if (!sh->level->reads_input)
        return false;
    char typed[SHELL_LINE_SIZE];
    if (!sh->level->is_silent)
        shell_prompt(sh);
    if (!shell_read_line(sh, typed))
        return false;
    if (expand_line(sh, NULL, typed, line))
        line_run(sh, line);
    return true;
}
