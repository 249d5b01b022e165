#include <string.h>

#include "cli/options.h"

static void write_overview(FILE *out)
{
    fputs("Usage: emu16 COMMAND [OPTIONS] FILE\n"
          "Runs and inspects 16-bit DOS and Windows code.\n\nCommands:\n",
          out);
    for (const cli_command *command = cli_commands; command->name != NULL; command++)
        fprintf(out, "  %-9s %s\n", command->name, command->summary);
    fprintf(out, "\nExample:\n  %s\n\n", cli_commands[0].example);
    fputs("\"emu16 COMMAND --help\" lists a command's options; \"emu16 --version\" gives the "
          "version.\n",
          out);
}

static void write_heaps(FILE *out)
{
    fputs("\nHeaps:\n", out);
    const emu16_heap_info *heap;
    for (size_t i = 0; (heap = emu16_heap_at(i)) != NULL; i++)
        fprintf(out, "  %-14s %s\n", heap->name, heap->summary);
}

void cli_write_help(const cli_command *command, FILE *out)
{
    if (command == NULL) {
        write_overview(out);
        return;
    }
    fprintf(out, "Usage: emu16 %s [OPTIONS] %s\n%s.\n\nOptions:\n", command->name,
            command->operands, command->summary);
    bool takes_heap = false;
    for (const cli_option *option = NULL; cli_next_option(command, &option);) {
        takes_heap |= option->kind == CLI_HEAP;
        char form[64];
        snprintf(form, sizeof form, "--%s %s", option->name,
                 option->value == NULL ? "" : option->value);
        fprintf(out, "  %-22s %s\n", form, option->help);
    }
    fprintf(out, "  %-22s %s\n", "-h, --help", "show this help");
    if (takes_heap)
        write_heaps(out);
    fprintf(out, "\nExample:\n  %s\n", command->example);
}
