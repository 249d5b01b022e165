/* The names and switches of a file command, and the files that they stand for. */
#include <stdio.h>
#include <string.h>

#include "os/shell/internal.h"

/* Switches stand alone, or end a name as in "a.bin/b". "/-Y" counts as "/Y". */
static bool take_switches(shell *sh, char *word, const char *allowed, uint32_t *switches)
{
    for (char *slash; (slash = strrchr(word, '/')) != NULL;) {
        const char *letter = slash + 1 + (slash[1] == '-');
        const bool is_letter = drive_of_letter(*letter) < DRIVE_COUNT && letter[1] == '\0';
        if (!is_letter && word[0] != '/')
            break;
        if (!is_letter || strchr(allowed, name_upper(*letter)) == NULL) {
            shell_complain(sh, "Invalid switch", slash);
            return false;
        }
        *switches |= SWITCH(name_upper(*letter));
        *slash = '\0';
    }
    return true;
}

bool operands_read(shell *sh, char *text, const char *switches, size_t least, size_t most,
                   operand_list *operands)
{
    const bool joins = strchr(switches, '+') != NULL;
    operands->count = operands->switches = 0;
    memset(operands->is_joined, 0, sizeof operands->is_joined);
    for (text += strspn(text, DELIMITERS); *text != '\0'; text += strspn(text, DELIMITERS)) {
        char word[DOS_TEXT_SIZE];
        if (joins && *text == '+') {
            operands->is_joined[operands->count] = true;
            text++;
            continue;
        }
        word_take(&text, joins ? DELIMITERS "+" : DELIMITERS, word);
        if (!take_switches(sh, word, switches, &operands->switches))
            return false;
        if (word[0] != '\0' && operands->count == most) {
            shell_complain(sh, "Too many parameters", word);
            return false;
        }
        if (word[0] != '\0')
            memcpy(operands->words[operands->count++], word, sizeof word);
    }
    if (operands->count < least)
        shell_complain(sh, "Required parameter missing", "a name");
    return operands->count >= least;
}

dos_error operands_match(shell *sh, const char *pattern, uint8_t attributes, found_files *found)
{
    long_search search;
    found_file file;
    const size_t before = found->count;
    const bool is_named = !name_has_wildcards(pattern);
    const dos_error error = long_search_begin(
        sh->dos, pattern, is_named ? attributes | ATTRIBUTE_HIDDEN : attributes, &search);
    while (long_search_next(sh->dos, &search, &file))
        if (!ARRAY_PUSH(found, file))
            sh->dos->status = error_no_memory(machine_error(sh->dos->m));
    return error == DOS_OK && found->count == before ? DOS_FILE_NOT_FOUND : error;
}

bool operands_is_folder(shell *sh, const char *text)
{
    char inside[DOS_TEXT_SIZE];
    dos_path path;
    operands_join(inside, text, ".");
    return path_parse(sh->dos, inside, false, &path) == DOS_OK && path_is_folder(sh->dos, &path);
}

void operands_join(char path[DOS_TEXT_SIZE], const char *folder, const char *name)
{
    const bool needs_separator = *path_given_name(folder) != '\0';
    if ((size_t)snprintf(path, DOS_TEXT_SIZE, "%s%s%s", folder, needs_separator ? "\\" : "",
                         name) >= DOS_TEXT_SIZE)
        memcpy(path, "|", sizeof "|");
}

void operands_pattern(shell *sh, const char *given, char pattern[DOS_TEXT_SIZE])
{
    const bool is_folder = operands_is_folder(sh, given);
    operands_join(pattern, is_folder ? given : "", is_folder ? "*.*" : given);
}
