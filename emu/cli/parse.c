/* From the command line to cli_settings. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/options.h"

#define MAX_SECONDS 1e9

enum {
    FIRST_CODE = 256, /* getopt_long's value for cli_options[0] */
    GO_ON = -1
};

typedef struct parser {
    const cli_command *command;
    cli_settings settings;
    struct option *longs;
    const char **lists; /* `room` entries for each option */
    size_t room;
} parser;

bool cli_next_option(const cli_command *command, const cli_option **option)
{
    const cli_option *next = *option == NULL ? cli_options : *option + 1;
    while (next->name != NULL && (next->commands & command->bit) == 0)
        next++;
    *option = next;
    return next->name != NULL;
}

void cli_consider(cli_guess *guess, const char *candidate, size_t length)
{
    char copy[sizeof guess->best];
    snprintf(copy, sizeof copy, "%.*s", (int)length, candidate);
    const size_t typed = strlen(guess->word);
    const bool is_part = typed > 2 && typed < length && strcasestr(copy, guess->word) != NULL;
    const size_t distance = is_part ? 1 : text_distance(guess->word, copy);
    if (distance <= (typed + 3) / 3 && (guess->best[0] == '\0' || distance < guess->distance)) {
        memcpy(guess->best, copy, sizeof copy);
        guess->distance = distance;
    }
}

/* Digits, with an optional power of ten as in 1e9. 0 if it is anything else or too large. */
static uint64_t parse_count(const char *text, uint64_t limit)
{
    if (!isdigit((unsigned char)*text))
        return 0;
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (tolower((unsigned char)end[0]) == 'e' && isdigit((unsigned char)end[1]))
        for (unsigned long power = strtoul(end + 1, &end, 10); power > 0 && value > 0; power--)
            value = value > limit / 10 ? 0 : value * 10;
    return *end == '\0' && errno == 0 && value <= limit ? value : 0;
}

static int store_number(const cli_option *option, const char *text, void *field)
{
    const uint64_t limit = option->kind == CLI_NUMBER ? UINT32_MAX : UINT64_MAX;
    const uint64_t value = parse_count(text, limit);
    if (value == 0)
        return cli_fail("--%s takes a whole number from 1 to %" PRIu64 ", not \"%s\"", option->name,
                        limit, text);
    if (option->kind == CLI_NUMBER)
        *(uint32_t *)field = (uint32_t)value;
    else
        *(uint64_t *)field = value;
    return GO_ON;
}

static int store_count_or_each(const cli_option *option, const char *text, uint64_t *field)
{
    *field = strcmp(text, "each") == 0 ? CLI_EACH : parse_count(text, CLI_EACH - 1);
    if (*field != 0)
        return GO_ON;
    return cli_fail("--%s takes a number from 1, or \"each\", not \"%s\"", option->name, text);
}

static int store_seconds(const cli_option *option, const char *text, double *field)
{
    char *end;
    *field = strtod(text, &end);
    if (*end == '\0' && *field > 0 && *field <= MAX_SECONDS)
        return GO_ON;
    return cli_fail("--%s takes a number of seconds above 0, such as 30 or 0.5, not \"%s\"",
                    option->name, text);
}

static int store_version(const cli_option *option, const char *text, uint16_t *field)
{
    const char *minor = text[0] != '\0' && text[1] == '.' ? text + 2 : NULL;
    const size_t digits = minor != NULL ? strspn(minor, "0123456789") : 0;
    if (text[0] < '1' || text[0] > '9' ||
        (text[1] != '\0' && (digits < 1 || digits > 2 || minor[digits] != '\0')))
        return cli_fail("--%s takes a number such as 3.30 or 7, not \"%s\"", option->name, text);
    *field = (uint16_t)((text[0] - '0') * 100 + (digits > 0 ? (minor[0] - '0') * 10 : 0) +
                        (digits > 1 ? minor[1] - '0' : 0));
    return GO_ON;
}

static int store_choice(const cli_option *option, const char *text, void *field)
{
    cli_guess guess = {.word = text};
    const char *word = option->value;
    for (unsigned number = 1; *word != '\0'; number++) {
        const size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncasecmp(text, word, length) == 0) {
            if (option->kind == CLI_LETTER)
                *(char *)field = word[0];
            else
                memcpy(field, &number, sizeof number);
            return GO_ON;
        }
        if (option->kind == CLI_CHOICE)
            cli_consider(&guess, word, length);
        else if (tolower((unsigned char)text[0]) == word[0] && text[1] != '\0')
            guess.best[0] = word[0];
        word += length + (word[length] == '|');
    }
    if (guess.best[0] != '\0')
        return cli_fail("--%s takes %s, not \"%s\"; did you mean \"%s\"?", option->name,
                        option->value, text, guess.best);
    return cli_fail("--%s takes %s, not \"%s\"", option->name, option->value, text);
}

static int store(parser *in, size_t index, const char *text)
{
    const cli_option *option = &cli_options[index];
    void *field = (char *)&in->settings + option->field;
    if (option->kind == CLI_FLAG) {
        *(bool *)field = true;
        return GO_ON;
    }
    if (option->kind == CLI_NUMBER || option->kind == CLI_COUNT)
        return store_number(option, text, field);
    if (option->kind == CLI_COUNT_OR_EACH)
        return store_count_or_each(option, text, field);
    if (option->kind == CLI_SECONDS)
        return store_seconds(option, text, field);
    if (option->kind == CLI_VERSION)
        return store_version(option, text, field);
    if (option->kind == CLI_CHOICE || option->kind == CLI_LETTER)
        return store_choice(option, text, field);

    const bool is_pair =
        option->kind == CLI_LIST && strchr(option->value, '=') != NULL &&
        (option->field != offsetof(cli_settings, machine.allocators) || strcmp(text, "none") != 0);
    if (*text == '\0' || (is_pair && strchr(text + 1, '=') == NULL) || strncmp(text, "--", 2) == 0)
        return cli_fail("--%s takes %s, not \"%s\"", option->name, option->value, text);
    if (option->kind != CLI_LIST && option->kind != CLI_FOLDERS) {
        *(const char **)field = text;
        return GO_ON;
    }
    const char **list = in->lists + index * in->room;
    *(const char *const **)field = list;
    while (*list != NULL)
        list++;
    *list = text;
    return GO_ON;
}

static int refuse_option(const cli_command *command, const char *argument)
{
    char word[64];
    const char *name = argument + strspn(argument, "-");
    snprintf(word, sizeof word, "%.*s", (int)strcspn(name, "="), name);
    cli_guess guess = {.word = word};
    for (const cli_option *option = cli_options; option->name != NULL; option++) {
        if ((option->commands & command->bit) != 0)
            cli_consider(&guess, option->name, strlen(option->name));
        else if (strcmp(option->name, word) == 0)
            return cli_fail("--%s does not apply to %s; try \"emu16 %s --help\"", word,
                            command->name, command->name);
    }
    cli_consider(&guess, "help", strlen("help"));
    if (guess.best[0] != '\0')
        return cli_fail("%s has no option %s; did you mean --%s?", command->name, argument,
                        guess.best);
    return cli_fail("%s has no option %s; try \"emu16 %s --help\"", command->name, argument,
                    command->name);
}

/* The argument that getopt_long is about to take an option from. */
static const char *next_option(char **argv)
{
    char **argument = argv + optind;
    while (*argument != NULL && ((*argument)[0] != '-' || (*argument)[1] == '\0'))
        argument++;
    return *argument == NULL ? "" : *argument;
}

static int read_option(parser *in, int code, const char *argument)
{
    if (code == 'h' && (argument[1] == '-' || argument[2] == '\0')) {
        cli_write_help(in->command, stdout);
        return 0;
    }
    if (code >= FIRST_CODE)
        return store(in, (size_t)code - FIRST_CODE, optarg);
    if (code == 'h' || optopt < FIRST_CODE)
        return refuse_option(in->command, argument);
    const cli_option *option = &cli_options[optopt - FIRST_CODE];
    return cli_fail("--%s takes %s", option->name,
                    option->value == NULL ? "no value" : option->value);
}

static int parse(parser *in, int argc, char **argv)
{
    const cli_command *command = in->command;
    struct option *next = in->longs;
    *next++ = (struct option){"help", no_argument, NULL, 'h'};
    for (const cli_option *option = NULL; cli_next_option(command, &option);)
        *next++ = (struct option){option->name, option->kind != CLI_FLAG, NULL,
                                  FIRST_CODE + (int)(option - cli_options)};

    for (;;) {
        const char *argument = next_option(argv);
        const int code =
            getopt_long(argc, argv, command->takes_arguments ? "+:h" : ":h", in->longs, NULL);
        if (code == -1)
            break;
        const int status = read_option(in, code, argument);
        if (status != GO_ON)
            return status;
    }
    if (optind == argc)
        return cli_fail("%s needs %s; try \"emu16 %s --help\"", command->name, command->operands,
                        command->name);
    if (optind + 1 < argc && !command->takes_arguments)
        return cli_fail("%s takes one %s, and \"%s\" is a second", command->name, command->operands,
                        argv[optind + 1]);
    in->settings.operands = (const char *const *)argv + optind;
    return cli_check_outputs(&in->settings) == 0 ? GO_ON : CLI_EXIT_FAILURE;
}

int cli_dispatch(const cli_command *command, int argc, char **argv)
{
    size_t count = 0;
    while (cli_options[count].name != NULL)
        count++;
    parser in = {.command = command, .room = (size_t)argc};
    in.longs = calloc(count + 2, sizeof *in.longs);
    in.lists = calloc(count * in.room + 1, sizeof *in.lists);
    int status =
        in.longs == NULL || in.lists == NULL ? cli_fail_for_memory() : parse(&in, argc, argv);
    if (status == GO_ON) {
        cli_start_timeout(in.settings.timeout);
        status = command->run(&in.settings);
    }
    free(in.longs);
    free(in.lists);
    return status;
}
