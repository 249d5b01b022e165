/* What the tests of the fast heap share. */
#ifndef TESTS_FAST_HEAPS_H
#define TESTS_FAST_HEAPS_H

#include "emu16/cmocka.h"
#include "support/peek.h"
#include "support/support.h"

/* One of the three sets of names: malloc's own, or those that start with _n or _f. */
typedef enum family {
    PLAIN,
    NEAR,
    FAR
} family;

/* The results of _heapchk, _heapset and _heapwalk, from Open Watcom's <malloc.h>. */
enum {
    HEAPOK,
    HEAPEMPTY,
    HEAPBADBEGIN,
    HEAPBADNODE,
    HEAPEND,
    HEAPBADPTR
};

/* Each fails the test unless the call returns. Near pointers are made far; NULL is 0. */
emu16_far heap_malloc(emu16 *m, family f, uint16_t size);
emu16_far heap_calloc(emu16 *m, family f, uint16_t count, uint16_t size);
emu16_far heap_realloc(emu16 *m, family f, emu16_far block, uint16_t size);
void heap_free(emu16 *m, family f, emu16_far block);

/* Calls a function of the family that takes a block, a size or both, by its plain name. */
emu16_result heap_call(emu16 *m, family f, const char *name, emu16_far block, uint16_t size);

/* Calls a function that takes nothing and returns a word. */
uint16_t call_for_word(emu16 *m, const char *name);

void fill_block(emu16 *m, emu16_far block, size_t size, uint8_t value);
void assert_block_holds(emu16 *m, emu16_far block, size_t size, uint8_t value);

/* What the walker finds of the fast heap. */
typedef struct heap_totals {
    uint32_t used_blocks, used_bytes, free_blocks, free_bytes;
} heap_totals;

heap_totals heap_totals_of(emu16 *m);
void assert_walker_sees_damage(emu16 *m);

/* A machine at its main function. The caller destroys it. */
emu16 *start_machine(emu16_options options);

uint16_t data_segment_of(emu16 *m);

/* The system's segment that `pointer` names. */
emu16_segment segment_at(emu16 *m, emu16_far pointer);

/* Allocates until NULL. Returns how many blocks it got. */
unsigned exhaust(emu16 *m, family f, uint16_t size);

/* The path of the program of fixtures/guest/fast/high.c. */
const char *high_path(const char *variant);

/* Copies that program to the scratch folder, as high.exe. */
void install_high(const char *variant);

/* The number after the first `name` in what that program printed. */
unsigned long figure(const char *output, const char *name);

/* Runs the tests on each "<system>-<model>" of an image in fixtures/guest/fast. */
#define run_on_images(tests, image, ...)                                                           \
    run_on_images_(tests, COUNT_OF(tests), image, (const char *[]){__VA_ARGS__, NULL})
int run_on_images_(const struct CMUnitTest *tests, size_t count, const char *image,
                   const char *const *variants);

#endif
