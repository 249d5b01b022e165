/* What is fuzzed, by libFuzzer and by a short seeded test. docs/building.md gives the commands. */
#ifndef TESTS_FUZZ_TARGETS_H
#define TESTS_FUZZ_TARGETS_H

#include <glob.h>

#include "emu16/emu16.h"

typedef struct fuzz_target {
    const char *name;
    /* Takes any bytes. Returns whether they got past the parser; aborts if a rule is broken. */
    bool (*run)(const uint8_t *bytes, size_t size);
    const char *seeds; /* a glob of well-formed inputs; NULL if any bytes are as good */
    unsigned rounds;   /* in the seeded test */
    const char *(*write_seeds)(void); /* instead of `seeds`; it returns the glob */
} fuzz_target;

/* Ends with a NULL name. */
extern const fuzz_target fuzz_targets[];

/* Empty if the target needs none. Free it with globfree. */
glob_t fuzz_find_seeds(const fuzz_target *target);

bool fuzz_trace(const uint8_t *bytes, size_t size);
bool fuzz_script(const uint8_t *bytes, size_t size);
bool fuzz_map(const uint8_t *bytes, size_t size);
bool fuzz_debug_info(const uint8_t *bytes, size_t size);
bool fuzz_program(const uint8_t *bytes, size_t size);
bool fuzz_dos_guest(const uint8_t *bytes, size_t size);
bool fuzz_win16_guest(const uint8_t *bytes, size_t size);
bool fuzz_batch(const uint8_t *bytes, size_t size);
bool fuzz_gdb(const uint8_t *bytes, size_t size);
bool fuzz_commands(const uint8_t *bytes, size_t size);
bool fuzz_dump(const uint8_t *bytes, size_t size);
bool fuzz_suppressions(const uint8_t *bytes, size_t size);
const char *fuzz_seed_batch(void);
const char *fuzz_seed_codeview(void);
const char *fuzz_seed_borland(void);
const char *fuzz_seed_borland4(void);
const char *fuzz_seed_mapsym(void);
const char *fuzz_seed_packed(void);
const char *fuzz_seed_dumps(void);
const char *fuzz_seed_suppressions(void);

/* Takes up to four bytes from the front of the input, which reads as zeros once it is used up. */
typedef struct fuzz_input {
    const uint8_t *bytes;
    size_t size;
} fuzz_input;

uint32_t fuzz_take(fuzz_input *in, unsigned count);

#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* A failure must come with a sentence that is safe to print. */
void fuzz_check_error(const emu16_error *error);

/* Walks and prints all that a user could look at afterwards. */
void fuzz_inspect(emu16 *m);

#endif
