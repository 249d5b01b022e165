/* The manual page and the completion scripts, made from the tables so that they cannot drift. */
#include <string.h>

#include "base/array.h"
#include "cli/options.h"

/* Writes `text` with a backslash before each of the `special` characters. */
static void put_escaped(const char *text, const char *special)
{
    for (; *text != '\0'; text++) {
        if (strchr(special, *text) != NULL)
            putchar('\\');
        putchar(*text);
    }
}

static void put_words(const char *alternatives)
{
    for (; *alternatives != '\0'; alternatives++)
        putchar(*alternatives == '|' ? ' ' : *alternatives);
}

static bool has_choices(const cli_option *option)
{
    return option->kind == CLI_HEAP || option->kind == CLI_CHOICE || option->kind == CLI_LETTER;
}

static bool takes_file(const cli_option *option)
{
    return option->kind == CLI_FILE || option->kind == CLI_OUTPUT;
}

static void put_choices(const cli_option *option)
{
    if (option->kind != CLI_HEAP)
        put_words(option->value);
    for (size_t i = 0; option->kind == CLI_HEAP && emu16_heap_at(i) != NULL; i++)
        printf("%s%s", i == 0 ? "" : " ", emu16_heap_at(i)->name);
}

/* Whether the operand is one of some words rather than a file. */
static bool takes_word(const cli_command *command)
{
    return command->bit == 0;
}

static void put_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_escaped(text, "-\\");
    fputs(after, stdout);
}

static void put_manual_option(const cli_option *option)
{
    put_roff(".TP\n\\fB\\-\\-", option->name, "\\fR");
    if (option->value != NULL)
        put_roff(" \\fI", option->value, "\\fR");
    put_roff("\n\\&", option->help, "\n.br\nCommands:");
    const char *separator = " ";
    for (const cli_command *command = cli_commands; command->name != NULL; command++) {
        if ((option->commands & command->bit) == 0)
            continue;
        printf("%s%s", separator, command->name);
        separator = ", ";
    }
    putchar('\n');
}

static void put_manual(void)
{
    puts(".TH EMU16 1 \"\" \"emu16 " EMU16_VERSION "\"\n.SH NAME\n"
         "emu16 \\- run and inspect 16\\-bit DOS and Windows code\n.SH SYNOPSIS");
    for (const cli_command *command = cli_commands; command->name != NULL; command++) {
        printf("\\fBemu16 %s\\fR %s", command->name,
               takes_word(command) ? "" : "[\\fIOPTIONS\\fR] ");
        put_roff("\\fI", command->operands, "\\fR\n.br\n");
    }
    puts("\\fBemu16\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n.br\n\\fBemu16 \\-\\-version\\fR\n"
         ".SH DESCRIPTION\n"
         "emu16 loads COM, MZ and NE programs into an emulated CPU and supplies DOS and the Win16\n"
         "KERNEL.\nSymbols come from a program's debug information and the map beside it.\n.PP\n"
         "A trace has one operation a line:\n"
         "\\fBa\\fR \\fIID SIZE\\fR allocates, \\fBr\\fR \\fIID SIZE\\fR reallocates and\n"
         "\\fBf\\fR \\fIID\\fR frees.\n\\fB#\\fR starts a comment.\n.SH COMMANDS");
    for (const cli_command *command = cli_commands; command->name != NULL; command++) {
        printf(".TP\n.B %s\n", command->name);
        put_roff("", command->summary, ".\n");
    }
    puts(".SH OPTIONS\nDefaults are in parentheses.");
    for (const cli_option *option = cli_options; option->name != NULL; option++)
        put_manual_option(option);
    puts(".SH HEAPS");
    for (size_t i = 0; emu16_heap_at(i) != NULL; i++) {
        put_roff(".TP\n.B ", emu16_heap_at(i)->name, "\n");
        put_roff("\\&", emu16_heap_at(i)->summary, "\n");
    }
    printf(".SH EXIT STATUS\nThe guest program's own, or 0 for a trace, except:\n"
           ".TP\n.B %d\nThe guest faulted, or damage was found.\n"
           ".TP\n.B %d\nThe instruction budget or the time ran out.\n"
           ".TP\n.B %d\nemu16 could not do the job.\n.TP\n.B %d+N\n"
           "Signal N, such as Ctrl\\-C or a closed pipe, stopped the run.\n"
           ".SH EXAMPLES\n.nf\n",
           CLI_EXIT_FAULT, CLI_EXIT_BUDGET, CLI_EXIT_FAILURE, CLI_EXIT_SIGNAL);
    for (const cli_command *command = cli_commands; command->name != NULL; command++)
        put_roff("", command->example, "\n");
    puts(".fi\n.SH SEE ALSO\nThe full manual is in \\fIshare/doc/emu16\\fR, under the installation "
         "prefix.");
}

static void put_bash_value(const cli_option *option)
{
    printf("    --%s) ", option->name);
    if (has_choices(option)) {
        fputs("words='", stdout);
        put_choices(option);
        puts("' ;;");
    } else if (option->kind == CLI_FOLDERS) {
        puts("compopt -o dirnames +o default 2>/dev/null; return ;;");
    } else {
        puts(takes_file(option) ? "return ;;" : "compopt +o default 2>/dev/null; return ;;");
    }
}

static void put_bash(void)
{
    puts("_emu16() {\n"
         "  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} words=\n"
         "  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
         "  [[ $word == = ]] && word=\n"
         "  COMPREPLY=()\n  case $previous in");
    for (const cli_option *option = cli_options; option->name != NULL; option++)
        if (option->kind != CLI_FLAG)
            put_bash_value(option);
    fputs("    *) case $COMP_CWORD:${COMP_WORDS[1]}:$word in\n      1:*) words='", stdout);
    for (const cli_command *command = cli_commands; command->name != NULL; command++)
        printf("%s ", command->name);
    puts("--help --version' ;;");
    for (const cli_command *command = cli_commands; command->name != NULL; command++) {
        printf("      *:%s:%s*) words='", command->name, takes_word(command) ? "" : "-");
        if (takes_word(command))
            put_words(command->operands);
        for (const cli_option *option = NULL; cli_next_option(command, &option);)
            printf(" --%s", option->name);
        puts(" --help' ;;");
    }
    puts("    esac ;;\n  esac\n"
         "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
         "complete -o default -F _emu16 emu16");
}

static void put_zsh_option(const cli_option *option)
{
    printf(" \\\n    \"%s--%s%s[", option->kind == CLI_LIST ? "*" : "", option->name,
           option->kind == CLI_FLAG ? "" : "=");
    put_escaped(option->help, "\"$`\\[]");
    putchar(']');
    if (has_choices(option)) {
        fputs(":value:(", stdout);
        put_choices(option);
        putchar(')');
    } else if (option->kind != CLI_FLAG) {
        printf(":%s:%s", option->value,
               takes_file(option)            ? "_files"
               : option->kind == CLI_FOLDERS ? "_files -/"
                                             : "");
    }
    putchar('"');
}

static void put_zsh(void)
{
    fputs("#compdef emu16\nif ((CURRENT == 2)); then\n  local -a choices=(", stdout);
    for (const cli_command *command = cli_commands; command->name != NULL; command++) {
        printf("\n    \"%s:", command->name);
        put_escaped(command->summary, "\"$`\\");
        putchar('"');
    }
    puts(")\n  _describe command choices\n  return\nfi\nshift words\n((CURRENT--))\n"
         "case $words[1] in");
    for (const cli_command *command = cli_commands; command->name != NULL; command++) {
        printf("  %s) _arguments \"--help[show the options]\"", command->name);
        for (const cli_option *option = NULL; cli_next_option(command, &option);)
            put_zsh_option(option);
        fputs(takes_word(command) ? " \":word:(" : " \"*:file:_files", stdout);
        put_words(takes_word(command) ? command->operands : "");
        puts(takes_word(command) ? ")\" ;;" : "\" ;;");
    }
    puts("esac");
}

static void put_fish_option(const cli_command *command, const cli_option *option)
{
    printf("complete -c emu16 -n '__fish_seen_subcommand_from %s' -l %s", command->name,
           option->name);
    if (has_choices(option)) {
        fputs(" -x -a '", stdout);
        put_choices(option);
        putchar('\'');
    } else if (option->kind != CLI_FLAG) {
        fputs(takes_file(option) || option->kind == CLI_FOLDERS ? " -r" : " -x", stdout);
    }
    fputs(" -d '", stdout);
    put_escaped(option->help, "'\\");
    puts("'");
}

static void put_fish(void)
{
    for (const cli_command *command = cli_commands; command->name != NULL; command++) {
        printf("complete -c emu16 -n __fish_use_subcommand -f -a %s -d '", command->name);
        put_escaped(command->summary, "'\\");
        puts("'");
        for (const cli_option *option = NULL; cli_next_option(command, &option);)
            put_fish_option(command, option);
        if (!takes_word(command))
            continue;
        printf("complete -c emu16 -n '__fish_seen_subcommand_from %s' -f -a '", command->name);
        put_words(command->operands);
        puts("'");
    }
}

int cli_generate(const cli_settings *settings)
{
    static const struct {
        const char *name;
        void (*put)(void);
    } forms[] = {{"man", put_manual}, {"bash", put_bash}, {"zsh", put_zsh}, {"fish", put_fish}};

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (strcmp(forms[i].name, settings->operands[0]) == 0) {
            forms[i].put();
            return 0;
        }
    }
    return cli_fail("generate takes man, bash, zsh or fish, not \"%s\"", settings->operands[0]);
}
