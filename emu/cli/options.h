/* The tables of commands and options, from which come parsing, help, the manual and completion. */
#ifndef EMU16_OPTIONS_H
#define EMU16_OPTIONS_H

#include "cli/cli.h"

/* Which commands take an option. */
enum {
    CLI_RUN = 1 << 0,
    CLI_REPLAY = 1 << 1,
    CLI_COMPARE = 1 << 2,
    CLI_DEBUG = 1 << 3,
    CLI_REPORT = 1 << 4
};

typedef struct cli_command {
    const char *name;
    unsigned bit;
    int (*run)(const cli_settings *settings);
    const char *operands; /* for the usage line */
    bool takes_arguments; /* all that follows the first operand is the guest's */
    const char *summary;
    const char *example;
} cli_command;

/* Each kind says what the field of cli_settings is. */
typedef enum cli_value {
    CLI_FLAG,          /* bool */
    CLI_FILE,          /* const char * */
    CLI_OUTPUT,        /* const char *: a file to write, which needs a line in outputs.c too */
    CLI_FOLDERS,       /* as CLI_LIST */
    CLI_HEAP,          /* const char * */
    CLI_LIST,          /* const char *const *, NULL-ended: the option may be repeated */
    CLI_NUMBER,        /* uint32_t, from 1 */
    CLI_COUNT,         /* uint64_t, from 1 */
    CLI_COUNT_OR_EACH, /* the same, or CLI_EACH */
    CLI_SECONDS,       /* double, above 0 */
    CLI_VERSION,       /* uint16_t: 330 for 3.3 or 3.30 */
    CLI_CHOICE, /* an enum or unsigned: 1 for the first of the value's words, as in "dos|win16" */
    CLI_LETTER  /* char: the first letter of one of the value's words */
} cli_value;

typedef struct cli_option {
    const char *name;
    const char *value; /* its name in the help; NULL for a flag */
    cli_value kind;
    size_t field;
    unsigned commands;
    const char *help;
} cli_option;

/* Both end with a NULL name. */
extern const cli_command cli_commands[];
extern const cli_option cli_options[];

/* Steps `*option`, which starts as NULL, through a command's options. False after the last. */
bool cli_next_option(const cli_command *command, const cli_option **option);

/* `argv[0]` is the command's name. Runs it, or explains the mistake; returns the exit status. */
int cli_dispatch(const cli_command *command, int argc, char **argv);

/* Of one command, or with NULL of all. */
void cli_write_help(const cli_command *command, FILE *out);

/* Remembers the candidate most like a misspelt word. Start from {word}. */
typedef struct cli_guess {
    const char *word;
    char best[48]; /* empty while nothing is close */
    size_t distance;
} cli_guess;

void cli_consider(cli_guess *guess, const char *candidate, size_t length);

#endif
