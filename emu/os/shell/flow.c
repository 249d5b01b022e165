/* The commands that decide what runs next. */
#include <stdlib.h>
#include <string.h>

#include "os/shell/internal.h"

static bool read_number(const char *word, long *number)
{
    char *end = NULL;
    *number = strtol(word, &end, 10);
    return end != word && *end == '\0';
}

/* ---- IF ---- */

typedef enum verdict {
    VERDICT_FALSE,
    VERDICT_TRUE,
    VERDICT_MALFORMED
} verdict;

/* As on DOS, a folder does not count; but a device in it does, so "folder\NUL" tests for one. */
static bool exists(shell *sh, const char *pattern)
{
    dos_path path;
    if (path_parse(sh->dos, pattern, false, &path) == DOS_OK && path.kind != FILE_ON_DISK)
        return path_look_up(sh->dos, &path, &(host_entry){0}) == DOS_OK;
    long_search search;
    found_file found;
    return long_search_begin(sh->dos, pattern, ATTRIBUTE_HIDDEN, &search) == DOS_OK &&
           long_search_next(sh->dos, &search, &found);
}

/* Ends the next word in place, quotation marks and all. `*stop` is the character that ended it. */
static char *cut_word(char **text, char *stop)
{
    char *word = *text + strspn(*text, DELIMITERS);
    char *end = word_find_unquoted(word, DELIMITERS);
    *stop = *end;
    *text = end + (*end != '\0');
    *end = '\0';
    return word;
}

static verdict compare(char **text, bool ignores_case)
{
    static const struct {
        const char *name;
        bool holds[3]; /* if the left is less, equal, greater */
    } relations[] = {{"EQU", {false, true, false}}, {"NEQ", {true, false, true}},
                     {"LSS", {true, false, false}}, {"LEQ", {true, true, false}},
                     {"GTR", {false, false, true}}, {"GEQ", {false, true, true}}};
    char stop = 0;
    if ((*text)[strspn(*text, BLANKS)] == '=')
        return VERDICT_MALFORMED;
    const char *left = cut_word(text, &stop);
    const bool is_equality =
        stop == '=' ? **text == '=' : strncmp(*text + strspn(*text, BLANKS), "==", 2) == 0;
    size_t relation = 0;
    while (!is_equality && !word_accept(text, relations[relation].name))
        if (++relation == COUNT_OF(relations))
            return VERDICT_MALFORMED;
    const char *right = cut_word(text, &stop);
    long a = 0;
    long b = 0;
    const int order = !is_equality && read_number(left, &a) && read_number(right, &b)
                          ? (a > b) - (a < b)
                          : (ignores_case ? strcasecmp : strcmp)(left, right);
    return relations[relation].holds[(order >= 0) + (order > 0)] ? VERDICT_TRUE : VERDICT_FALSE;
}

static verdict test(shell *sh, char **text, bool ignores_case)
{
    char word[DOS_TEXT_SIZE];
    bool holds = false;
    long number = 0;
    /* In `if exist==%1` the word is only a string. */
    const char *equals = word_find_unquoted(*text + strspn(*text, BLANKS), DELIMITERS);
    if (word_accept(text, "ERRORLEVEL")) {
        if (!word_take(text, DELIMITERS, word) || !read_number(word, &number))
            return VERDICT_MALFORMED;
        holds = sh->level->error_level >= number;
    } else if (*equals != '=' && word_accept(text, "EXIST")) {
        holds = word_take(text, DELIMITERS, word) && exists(sh, word);
    } else if (*equals != '=' && word_accept(text, "DEFINED")) {
        holds =
            word_take(text, DELIMITERS, word) && environment_get(sh, word, strlen(word)) != NULL;
    } else {
        return compare(text, ignores_case);
    }
    return holds ? VERDICT_TRUE : VERDICT_FALSE;
}

static void run_if(shell *sh, char *rest)
{
    const bool ignores_case = word_accept(&rest, "/I");
    const bool is_negated = word_accept(&rest, "NOT");
    const verdict result = test(sh, &rest, ignores_case);
    rest += strspn(rest, DELIMITERS);
    if (line_opens_block(sh, rest))
        return;
    if (result == VERDICT_MALFORMED || *rest == '\0')
        shell_complain(sh, "Syntax error", "IF");
    else if ((result == VERDICT_TRUE) != is_negated)
        line_run(sh, rest);
}

/* ---- FOR ---- */

/* A program that knows only 8.3 names gets a long one only if it is a word that it can open. */
static void add_found(shell *sh, const char *pattern, const found_file *found)
{
    char name[NAME_SIZE];
    const char *spelling = found->path.spelling;
    const bool is_usable = sh->dos->uses_long_names || found->entry.is_twin ||
                           (!name_of_host_file(spelling, name) && name_cut(spelling, name));
    pool_add(sh, pattern, (size_t)(path_given_name(pattern) - pattern));
    pool_add_text(sh, is_usable && strpbrk(spelling, DELIMITERS) == NULL ? spelling
                                                                         : found->entry.name);
}

/* All are found before the first is used, so that the loop does not meet the files that it makes.
 */
static void add_values(shell *sh, char *set)
{
    for (set += strspn(set, DELIMITERS); *set != '\0'; set += strspn(set, DELIMITERS)) {
        char stop = 0;
        char *word = cut_word(&set, &stop);
        if (!name_has_wildcards(word)) {
            pool_add_text(sh, word);
            continue;
        }
        char pattern[DOS_TEXT_SIZE];
        found_files found = {0};
        word_take(&word, "", pattern);
        (void)operands_match(sh, pattern, 0, &found);
        for (size_t i = 0; i < found.count; i++)
            add_found(sh, pattern, &found.items[i]);
        free(found.items);
    }
}

static void run_for(shell *sh, char *rest)
{
    char variable[DOS_TEXT_SIZE];
    word_take(&rest, DELIMITERS, variable);
    if (variable[0] == '/') {
        shell_refuse(sh, "FOR %s is not supported", variable);
        return;
    }
    const bool has_head = variable[0] == '%' && strlen(variable) == 2 && word_accept(&rest, "IN");
    char *set = rest + strspn(rest, DELIMITERS);
    char *closing = word_find_unquoted(set, ")");
    char *body = closing + (*closing != '\0');
    if (!has_head || *set != '(' || !word_accept(&body, "DO")) {
        shell_complain(sh, "Syntax error", "FOR");
        return;
    }
    *closing = '\0';
    body += strspn(body, BLANKS);
    shell_frame *loop = line_opens_block(sh, body) ? NULL : frame_push(sh, FRAME_FOR);
    if (loop == NULL)
        return;
    loop->variable = variable[1];
    loop->text = pool_add_text(sh, body);
    loop->items.next = sh->stack->pool_used;
    add_values(sh, set + 1);
    loop->items.end = sh->stack->pool_used;
}

/* ---- Labels and calls ---- */

static void leave_batch(shell *sh, shell_frame *batch)
{
    frame_pop_above(sh, batch);
    batch->items.next = batch->items.end;
}

static void go_to(shell *sh, shell_frame *batch, const char *label)
{
    frame_pop_above(sh, batch);
    if (batch_go_to(sh, batch, label))
        return;
    if (strcasecmp(label, "EOF") != 0) {
        shell_complain(sh, "Label not found", label);
        sh->level->error_level = 1;
    }
    leave_batch(sh, batch);
}

static void run_goto(shell *sh, char *rest)
{
    char label[DOS_TEXT_SIZE];
    rest += strspn(rest, DELIMITERS ":");
    word_take(&rest, DELIMITERS ":", label);
    if (frame_batch(sh) != NULL)
        go_to(sh, frame_batch(sh), label);
}

static void run_call(shell *sh, char *rest)
{
    rest += strspn(rest, DELIMITERS);
    const shell_frame *caller = frame_batch(sh);
    if (*rest != ':' || caller == NULL) {
        line_run_command(sh, rest, true);
        return;
    }
    char label[DOS_TEXT_SIZE];
    word_take(&rest, DELIMITERS, label);
    shell_frame *batch = frame_push(sh, FRAME_BATCH);
    if (batch == NULL)
        return;
    memcpy(batch->path, caller->path, sizeof batch->path);
    batch->text = caller->text;
    batch->items = caller->items;
    batch->line_number = caller->line_number;
    batch_set_arguments(sh, batch, label, rest);
    go_to(sh, batch, label + 1);
}

static void run_shift(shell *sh, char *rest)
{
    if (strchr(rest, '/') != NULL)
        shell_refuse(sh, "SHIFT with a switch is not supported");
    else if (frame_batch(sh) != NULL)
        pool_next(sh, &frame_batch(sh)->arguments);
}

static void run_exit(shell *sh, char *rest)
{
    shell_frame *batch = word_accept(&rest, "/B") ? frame_batch(sh) : NULL;
    char word[DOS_TEXT_SIZE];
    long code = 0;
    /* A code that a byte cannot hold must not become 0. */
    if (word_take(&rest, DELIMITERS, word) && read_number(word, &code))
        sh->level->error_level = code < 0 || code > UINT8_MAX ? UINT8_MAX : (uint8_t)code;
    if (batch != NULL) {
        leave_batch(sh, batch);
        return;
    }
    frame_pop_above(sh, NULL);
    sh->level->reads_input = false;
}

static void run_load_high(shell *sh, char *rest)
{
    line_run_command(sh, rest, false);
}

const shell_command flow_commands[] = {{"IF", run_if},
                                       {"FOR", run_for},
                                       {"GOTO", run_goto},
                                       {"CALL", run_call},
                                       {"SHIFT", run_shift},
                                       {"EXIT", run_exit},
                                       {"LH", run_load_high},
                                       {"LOADHIGH", run_load_high},
                                       {0}};
