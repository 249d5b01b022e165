/* Each fuzz target takes the same damaged inputs every time. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/targets.h"
#include "support/rows.h"

#define MAX_RANDOM_SIZE 400
#define HEADER_SIZE 400

static size_t below(unsigned short *seed, size_t limit)
{
    return (size_t)nrand48(seed) % limit;
}

static void damage(uint8_t *bytes, size_t size, unsigned short *seed)
{
    static const uint8_t telling[] = {0, 0xFF, 0x80, '\n', ' ', '9', '-', ':', '#', 0x1B};
    for (size_t count = 1 + below(seed, 4); count > 0; count--) {
        const size_t at = below(seed, below(seed, 2) && size > HEADER_SIZE ? HEADER_SIZE : size);
        const size_t from = below(seed, size);
        const size_t way = below(seed, 3);
        if (way == 0)
            bytes[at] = telling[below(seed, sizeof telling)];
        else if (way == 1)
            bytes[at] ^= (uint8_t)(1 << below(seed, 8));
        else
            memmove(bytes + at, bytes + from, below(seed, size - (at > from ? at : from)) % 40);
    }
}

/* The copy is exactly as large as the input, so that the sanitizer sees any read past its end. */
static bool run_once(const fuzz_target *target, const char *path, unsigned short *seed)
{
    size_t size = 1 + below(seed, MAX_RANDOM_SIZE);
    const char *original = path == NULL ? NULL : file_contents(path, &size);
    if (below(seed, 8) == 0)
        size = 1 + below(seed, size);
    uint8_t *bytes = malloc(size);
    assert_non_null(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(original == NULL ? below(seed, 256) : (size_t)original[i]);
    damage(bytes, size, seed);
    const bool is_accepted = target->run(bytes, size);
    free(bytes);
    return is_accepted;
}

static void survives_damaged_input(void **state)
{
    const fuzz_target *target = *state;
    glob_t seeds = fuzz_find_seeds(target);
    unsigned short seed[3] = {8, 0, 86};
    unsigned accepted = 0;
    for (unsigned i = 0; i < target->rounds; i++)
        accepted +=
            run_once(target, seeds.gl_pathc == 0 ? NULL : seeds.gl_pathv[i % seeds.gl_pathc], seed);
    globfree(&seeds);
    assert_true(accepted > target->rounds / 20);
}

int main(void)
{
    for (const fuzz_target *target = fuzz_targets; target->name != NULL; target++)
        add_row(survives_damaged_input, target, "%s", target->name);
    return run_rows();
}
