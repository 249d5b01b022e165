/* The debug heap's checks of huge and based blocks. */
#include <string.h>

#include "emu16/cmocka.h"
#include "heap16/debug.h"
#include "support/rows.h"

typedef struct mistake {
    const char *name;
    char letter;
    int error;
    const char *logged; /* a part of the log */
    const char *damage; /* what the walker says, if anything */
} mistake;

static const mistake mistakes[] = {
    {"none", '-', 0, "", NULL},
    {"past a huge block", 'o', HEAP16_DEBUG_OVER_FENCE, "65534 bytes from annexes.c:100", "above"},
    {"below a huge block", 'u', HEAP16_DEBUG_UNDER_FENCE, "65534 bytes from", "below"},
    {"hfree twice", 'd', HEAP16_DEBUG_NOT_START, "in hfree at annexes.c:", NULL},
    {"hfree inside", 'i', HEAP16_DEBUG_NOT_ON_BOUNDARY, "in hfree", NULL},
    {"past a based block", 'O', HEAP16_DEBUG_OVER_FENCE, "in _bfree", "above"},
    {"below a based block", 'U', HEAP16_DEBUG_UNDER_FENCE, "in _bfreeseg", NULL},
    {"a based block's header", 'H', HEAP16_DEBUG_BAD_CHECKSUM, "error 40", "header"},
    {"_bfree twice", 'D', HEAP16_DEBUG_ALREADY_FREE, "in _bfree", NULL},
    {"_brealloc inside", 'I', HEAP16_DEBUG_NOT_ON_BOUNDARY, "in _brealloc", NULL},
    {"a freed based block", 'W', HEAP16_DEBUG_FREE_WRITTEN, "write to free memory", NULL},
    {"no based heap", 'S', HEAP16_DEBUG_NOT_IN_HEAP, "in _bfree", NULL},
    {"leaks", 'l', 0, "not freed: 65545 bytes in 2 blocks, 1 of unknown origin", NULL},
};

static const char *const images[] = {"debug-annexes-dos-l.exe", "debug-annexes-win16-l.exe"};

typedef struct row {
    const char *image;
    const mistake *made;
} row;

static emu16 *open_image(const char *image)
{
    emu16 *m = emu16_create_fixture(&(emu16_options){.program = image_path(image)}, NULL);
    assert_non_null(m);
    return m;
}

static void the_heap_and_the_walker_notice(void **state)
{
    const row *test = *state;
    emu16 *m = open_image(test->image);
    assert_int_equal(
        emu16_assert_returns(emu16_call(m, "mistake", EMU16_U16(test->made->letter))).u16,
        test->made->error);
    assert_contains(emu16_output(m, 2), test->made->logged);
    if (test->made->damage == NULL) {
        emu16_assert_heap_intact(m);
    } else {
        const char *complaint = emu16_expect_heap_intact(m);
        assert_non_null(complaint);
        assert_contains(complaint, test->made->damage);
    }
    emu16_destroy(m);
}

static void a_based_heap_survives_random_calls(void **state)
{
    emu16 *m = open_image(*state);
    assert_int_equal(emu16_assert_returns(emu16_call(m, "churn", EMU16_U16(5000))).u16, 0);
    emu16_assert_heap_intact(m);
    emu16_destroy(m);
}

int main(void)
{
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        for (const mistake *made = mistakes; made < mistakes + COUNT_OF(mistakes); made++) {
            /* Nothing lies below offset 0 of a selector. */
            if (made->letter != 'u' || strstr(images[i], "dos") != NULL)
                add_row(the_heap_and_the_walker_notice, kept_row(row, images[i], made), "%s, %s",
                        images[i], made->name);
        }
    }
    add_string_rows(a_based_heap_survives_random_calls, images);
    return run_rows();
}
