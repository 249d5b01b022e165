/* fuzz TARGET [LIBFUZZER OPTIONS] [CORPUS]: runs libFuzzer on one target, from its seeds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "fuzz/targets.h"

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const uint8_t *bytes, size_t size));

static const fuzz_target *target = fuzz_targets;
static text_buffer seed_option;

static int run(const uint8_t *bytes, size_t size)
{
    target->run(bytes, size);
    return 0;
}

int main(int argc, char **argv)
{
    while (target->name != NULL && (argc < 2 || strcmp(target->name, argv[1]) != 0))
        target++;
    if (target->name == NULL) {
        fputs("The first argument is one of:", stderr);
        for (target = fuzz_targets; target->name != NULL; target++)
            fprintf(stderr, " %s", target->name);
        fputc('\n', stderr);
        return EXIT_FAILURE;
    }

    glob_t seeds = fuzz_find_seeds(target);
    const emu16_writer out = text_buffer_writer(&seed_option);
    text_print(out, "%s", seeds.gl_pathc > 0 ? "-seed_inputs=" : "-len_control=0");
    for (size_t i = 0; i < seeds.gl_pathc; i++)
        text_print(out, "%s%s", i == 0 ? "" : ",", seeds.gl_pathv[i]);
    globfree(&seeds);
    argv[1] = seed_option.bytes;
    return LLVMFuzzerRunDriver(&argc, &argv, run);
}
