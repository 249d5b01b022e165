/* Upper memory and the EMS page frame. */
#include "heaps.h"
#include "support/rows.h"

enum {
    FRAME = 0xE000,
    UPPER = 0xD000
};

/* Runs the program, which can also find itself as HIGH.EXE, to its end. */
static const char *output_of(const char *variant, const char *letters, emu16_options options)
{
    install_high(variant);
    options.program = high_path(variant);
    options.drive = scratch_folder();
    options.arguments = (const char *[]){letters, NULL};
    emu16 *m = start_machine(options);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_exit_code(m), 0);
    if (options.check)
        emu16_assert_no_findings(m);
    const char *output = formatted("%s", emu16_output(m, 1));
    emu16_destroy(m);
    assert_int_equal(figure(output, "intact "), 1);
    return output;
}

static const char *const variants[] = {"dos-s", "dos-l"};

static void each_kind_of_memory_adds_nearly_all_its_bytes(void **state)
{
    const emu16_options all = {.upper_memory = true, .ems_kib = 64};
    const unsigned long plain = figure(output_of(*state, "-", (emu16_options){0}), "bytes ");
    const unsigned long upper =
        figure(output_of(*state, "-", (emu16_options){.upper_memory = true}), "bytes ");
    assert_true(upper >= 740000);
    assert_true(upper - plain >= 128000);
    assert_true(figure(output_of(*state, "f", all), "bytes ") - plain >= 128000);
    /* The frame takes half of upper memory's place, and is not used unless it is asked for. */
    assert_int_equal((figure(output_of(*state, "-", all), "bytes ") - plain) / 1000, 64);
}

static void the_frame_is_refused_without_four_pages(void **state)
{
    for (uint32_t kib = 0; kib <= 64; kib += 16) {
        const char *output = output_of(*state, "f", (emu16_options){.ems_kib = kib});
        assert_int_equal(figure(output, "frame "), kib == 64);
    }
}

/* With and without freeing the blocks, by the exit call and past it. */
static const char *const endings[] = {"cf", "cfk", "cft", "cfkt"};

static void nothing_stays_allocated_after_the_end(void **state)
{
    const char *output =
        output_of("dos-l", *state, (emu16_options){.upper_memory = true, .ems_kib = 256});
    assert_int_equal(figure(output, "frame "), 1);
    assert_int_equal(figure(output, "paragraphs lost "), 0);
    assert_int_equal(figure(output, "pages lost "), 0);
    assert_int_equal(figure(output, "vectors changed "), 0);
}

static void the_checker_finds_nothing_in_a_sound_program(void **state)
{
    const emu16_options options = {.upper_memory = true, .ems_kib = 64, .check = true};
    assert_int_equal(figure(output_of("dos-l", *state, options), "frame "), 1);
}

static emu16 *start_high(const char *variant, bool check)
{
    return start_machine((emu16_options){
        .program = high_path(variant), .upper_memory = true, .ems_kib = 64, .check = check});
}

static void use_frame(emu16 *m)
{
    assert_int_equal(call_for_word(m, "heap16_use_ems_frame"), 1);
}

/* Allocates until a block lies in the 64 KiB from `segment`. */
static emu16_far block_from(emu16 *m, uint16_t segment, uint16_t size)
{
    for (;;) {
        const emu16_far block = heap_malloc(m, FAR, size);
        assert_int_not_equal(block, 0);
        if ((emu16_segment_of(block) & 0xF000) == segment)
            return block;
    }
}

static void upper_memory_comes_last_and_doss_settings_stay(void **state)
{
    static const uint16_t choices[] = {0x000, 0x001, 0x002, 0x100, 0x101, 0x081};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        emu16 *m = start_high(*state, false);
        emu16_assert_returns(emu16_call(m, "choose_settings", EMU16_U16(choices[i])));
        block_from(m, UPPER, 5000);
        /* A program that links upper memory itself may be given it sooner. */
        assert_true(heap_totals_of(m).used_bytes > 400000 || choices[i] >> 8 != 0);
        assert_int_equal(emu16_call(m, "settings").u16, choices[i]);
        exhaust(m, FAR, 5000);
        assert_int_equal(emu16_call(m, "settings").u16, choices[i]);
        emu16_assert_heap_intact(m);
        emu16_destroy(m);
    }
}

static void halloc_uses_upper_memory_too(void **state)
{
    emu16 *m = start_high(*state, false);
    emu16_far block;
    do
        block = emu16_assert_returns(emu16_call(m, "halloc", EMU16_U32(60000), EMU16_U16(1))).u32;
    while (block != 0 && emu16_segment_of(block) < UPPER);
    assert_block_holds(m, block, 60000, 0);
    emu16_assert_returns(emu16_call(m, "hfree", EMU16_U32(block)));
    assert_int_equal(emu16_call(m, "halloc", EMU16_U32(60000), EMU16_U16(1)).u32, block);
    emu16_destroy(m);
}

static void the_frame_is_added_once_and_never_given_to_dos(void **state)
{
    emu16 *m = start_high(*state, false);
    use_frame(m);
    use_frame(m);
    emu16_assert_services(m, "67h/43h", 1);
    const uint32_t room = heap_totals_of(m).free_bytes;

    const emu16_far inside = heap_malloc(m, FAR, 60000);
    const emu16_far outside = heap_malloc(m, FAR, 60000);
    assert_int_equal(emu16_segment_of(inside), FRAME);
    assert_int_equal(heap_totals_of(m).used_blocks, 2);
    heap_free(m, FAR, inside);
    heap_free(m, FAR, outside);
    emu16_assert_returns(emu16_call(m, "_fheapmin"));
    assert_int_equal(heap_totals_of(m).free_bytes, room);
    assert_int_equal(call_for_word(m, "_fheapchk"), HEAPOK);
    emu16_destroy(m);
}

static void the_checker_finds_an_overrun_in_both(void **state)
{
    (void)state;
    for (unsigned segment = UPPER; segment <= FRAME; segment += FRAME - UPPER) {
        emu16 *m = start_high("dos-l", true);
        use_frame(m);
        const emu16_far block = block_from(m, (uint16_t)segment, 3000);
        emu16_assert_returns(
            emu16_call(m, "memset", EMU16_PTR(block), EMU16_U16(0), EMU16_U16(3000)));
        emu16_assert_no_findings(m);
        emu16_call(m, "memset", EMU16_PTR(block), EMU16_U16(0), EMU16_U16(3001));
        emu16_assert_finding(m, EMU16_FOUND_OVERRUN, NULL);
        emu16_destroy(m);
    }
}

int main(void)
{
    static const char *const checked[] = {"f", "fk"};
    add_string_rows(each_kind_of_memory_adds_nearly_all_its_bytes, variants);
    add_string_rows(the_frame_is_refused_without_four_pages, variants);
    add_string_rows(upper_memory_comes_last_and_doss_settings_stay, variants);
    add_string_rows(halloc_uses_upper_memory_too, variants);
    add_string_rows(the_frame_is_added_once_and_never_given_to_dos, variants);
    add_string_rows(nothing_stays_allocated_after_the_end, endings);
    add_string_rows(the_checker_finds_nothing_in_a_sound_program, checked);
    add_row(the_checker_finds_an_overrun_in_both, NULL, "dos-l");
    return run_rows();
}
