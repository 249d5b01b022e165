/* The shell's variables. They are kept outside the guest's memory, so they need no room there. */
#include <string.h>

#include "os/shell/internal.h"

/* What SETLOCAL puts in the pool, before the strings. */
typedef struct saved_environment {
    uint32_t earlier, size;
} saved_environment;

const char *environment_all(const shell *sh)
{
    return sh->saved->environments[sh->stack->level_count - 1];
}

/* Even an empty list ends with two NULs. */
static char *resize(shell *sh, uint32_t size)
{
    char *strings = machine_edit(sh->dos->m, environment_all(sh),
                                 larger(size, sh->level->environment_size) + 2);
    sh->level->environment_size = size;
    memset(strings + size, 0, size == 0 ? 2 : 1);
    return strings;
}

void environment_replace(shell *sh, const char *strings, uint32_t size)
{
    memcpy(resize(sh, size), strings, size);
}

static const char *find(const shell *sh, const char *name, size_t length)
{
    for (const char *string = environment_all(sh); *string != '\0'; string += strlen(string) + 1)
        if (strncasecmp(string, name, length) == 0 && string[length] == '=')
            return string;
    return NULL;
}

const char *environment_get(const shell *sh, const char *name, size_t length)
{
    const char *string = find(sh, name, length);
    return string != NULL ? string + length + 1 : NULL;
}

void environment_set(shell *sh, const char *name, size_t length, const char *value)
{
    const char *all = environment_all(sh);
    const char *old = find(sh, name, length);
    const size_t size = sh->level->environment_size;
    const size_t before = old != NULL ? (size_t)(old - all) : size;
    const size_t removed = old != NULL ? strlen(old) + 1 : 0;
    const size_t added = *value != '\0' ? length + strlen(value) + 2 : 0;
    if (size - removed + added + 2 > DOS_ENVIRONMENT_LIMIT) {
        shell_refuse(sh, "the environment is larger than the limit of %u bytes",
                     DOS_ENVIRONMENT_LIMIT);
        return;
    }
    char *strings = machine_edit(sh->dos->m, all, size + 1);
    memmove(strings + before, strings + before + removed, size - before - removed);
    char *end = resize(sh, (uint32_t)(size - removed + added)) + size - removed;
    if (added == 0)
        return;
    for (size_t i = 0; i < length; i++)
        *end++ = name_upper(name[i]);
    *end++ = '=';
    memcpy(end, value, strlen(value) + 1);
}

static void run_set(shell *sh, char *rest)
{
    rest += strspn(rest, BLANKS);
    if (*rest == '/') {
        shell_refuse(sh, "SET %.2s is not supported", rest);
        return;
    }
    /* set "name=value" */
    if (*rest == '"' && strrchr(rest, '"') != rest)
        *strrchr(rest++, '"') = '\0';
    const size_t length = strcspn(rest, "=");
    if (length > 0 && rest[length] == '=') {
        environment_set(sh, rest, length, rest + length + 1);
    } else if (*rest == '=') {
        shell_complain(sh, "Syntax error", "SET");
    } else {
        for (const char *string = environment_all(sh); *string != '\0';
             string += strlen(string) + 1)
            if (strncasecmp(string, rest, strcspn(rest, BLANKS)) == 0)
                shell_print(sh, "%s\r\n", string);
    }
}

static void run_path(shell *sh, char *rest)
{
    const char *old = environment_get(sh, "PATH", strlen("PATH"));
    rest += strspn(rest, BLANKS "=");
    if (*rest != '\0')
        environment_set(sh, "PATH", strlen("PATH"), rest + strspn(rest, ";"));
    else if (old != NULL)
        shell_print(sh, "PATH=%s\r\n", old);
    else
        shell_print(sh, "No Path\r\n");
}

static void run_prompt(shell *sh, char *rest)
{
    environment_set(sh, "PROMPT", strlen("PROMPT"), rest + strspn(rest, BLANKS "="));
}

/* The pool is a stack, so a batch file can keep something there only while its frame is on top. */
static shell_frame *top_batch(shell *sh, const char *command)
{
    shell_frame *batch = frame_batch(sh);
    if (batch == NULL || batch == frame_top(sh))
        return batch;
    shell_refuse(sh, "%s is not supported in a loop or with a redirection", command);
    return NULL;
}

static void run_set_local(shell *sh, char *rest)
{
    if (strcasestr(rest, "ENABLEDELAYEDEXPANSION") != NULL)
        shell_refuse(sh, "delayed expansion is not supported");
    shell_frame *batch = top_batch(sh, "SETLOCAL");
    if (batch == NULL)
        return;
    const saved_environment saved = {batch->saved_environment, sh->level->environment_size};
    const uint32_t start = pool_add(sh, &saved, sizeof saved);
    pool_add(sh, environment_all(sh), saved.size);
    if (sh->dos->status == EMU16_OK)
        batch->saved_environment = start;
}

void environment_end_local(shell *sh, shell_frame *batch)
{
    saved_environment saved;
    const char *record = sh->saved->pool + batch->saved_environment;
    memcpy(&saved, record, sizeof saved);
    environment_replace(sh, record + sizeof saved, saved.size);
    sh->stack->pool_used = batch->saved_environment;
    batch->saved_environment = saved.earlier;
}

static void run_end_local(shell *sh, char *rest)
{
    shell_frame *batch = top_batch(sh, "ENDLOCAL");
    if (rest[strspn(rest, BLANKS)] != '\0')
        shell_refuse(sh, "nothing can follow ENDLOCAL on its line");
    else if (batch != NULL && batch->saved_environment != 0)
        environment_end_local(sh, batch);
}

const shell_command environment_commands[] = {{"SET", run_set},
                                              {"PATH", run_path},
                                              {"PROMPT", run_prompt},
                                              {"SETLOCAL", run_set_local},
                                              {"ENDLOCAL", run_end_local},
                                              {0}};
