/* The text of traces, and the heaps that replay them. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "create/create.h"
#include "fuzz/targets.h"
#include "replay/trace.h"

#define MAX_SCRIPT_LINES 100

/* What is read must read the same when it is written out again. */
bool fuzz_trace(const uint8_t *bytes, size_t size)
{
    emu16_error error;
    emu16_trace *trace = emu16_parse_trace("t", (const char *)bytes, size, &error);
    if (trace == NULL) {
        fuzz_check_error(&error);
        return false;
    }
    for (size_t i = 0; i < trace->operations.count; i++) {
        const trace_operation *first = &trace->operations.items[i];
        char text[TRACE_TEXT_SIZE];
        trace_format(first, text);
        emu16_trace *again = emu16_parse_trace("t", text, strlen(text), NULL);
        fuzz_require(again != NULL && memcmp(again->operations.items->arguments, first->arguments,
                                             sizeof first->arguments) == 0);
        emu16_free_trace(again);
    }
    emu16_free_trace(trace);
    return true;
}

/* Mostly small, often near a power of two, and sometimes anything. */
static uint32_t take_number(fuzz_input *in)
{
    const uint32_t form = fuzz_take(in, 1);
    if (form < 128)
        return form;
    if (form < 192)
        return (UINT32_C(1) << form % 32) + 8 - fuzz_take(in, 1) % 32;
    return fuzz_take(in, form < 250 ? 2 : 4);
}

static void write_operation(fuzz_input *in, const replay_syntax *syntax, emu16_writer out)
{
    text_print(out, "%c", syntax->letter);
    for (const char *kind = syntax->arguments; *kind != '\0'; kind++) {
        if (tolower((unsigned char)*kind) == 'i')
            text_print(out, " %u", fuzz_take(in, 1) % 6);
        else if (*kind == 'd')
            text_print(out, " %d", (int)(take_number(in) % 0x20000) - 32);
        else
            text_print(out, " %u", take_number(in));
    }
    text_print(out, "\n");
}

static void write_line(fuzz_input *in, const heap_driver *driver, emu16_writer out)
{
    size_t extras = 0;
    size_t keys = 0;
    while (driver->extras != NULL && driver->extras[extras].letter != '\0')
        extras++;
    while (driver->settings != NULL && driver->settings[keys] != NULL)
        keys++;
    const uint32_t choice = fuzz_take(in, 1);
    if (choice >= 250 && keys > 0)
        text_print(out, "# set %s %u\n", driver->settings[choice % keys], take_number(in));
    else if (choice >= 160 && extras > 0)
        write_operation(in, &driver->extras[choice % extras], out);
    else
        write_operation(in, trace_syntax_of("aarf"[choice % 4], NULL), out);
}

static void check_fields(void *context, const emu16_operation *operation)
{
    (void)context;
    fuzz_require(strchr(operation->fields, '\n') == NULL);
}

/* Well-formed lines in any order, for any heap: they may poke at it and free what they like. */
bool fuzz_script(const uint8_t *bytes, size_t size)
{
    fuzz_input in = {bytes, size};
    size_t heaps = 1;
    while (emu16_heap_at(heaps) != NULL)
        heaps++;
    const heap_driver *driver = heaps_find(emu16_heap_at(fuzz_take(&in, 1) % heaps)->name, NULL);
    const uint32_t mode = fuzz_take(&in, 1);
    const bool on_win16 = mode % 4 == 0;
    text_buffer text = {0};
    for (int i = 0; i == 0 || (i < MAX_SCRIPT_LINES && in.size > 0); i++)
        write_line(&in, driver, text_buffer_writer(&text));
    emu16_trace *trace = emu16_parse_trace("t", text.bytes, text.size, NULL);
    fuzz_require(trace != NULL);

    const emu16_options options = {.heap = driver->info.name,
                                   .target = on_win16 ? EMU16_TARGET_WIN16 : EMU16_TARGET_DEFAULT,
                                   .memory_kib = on_win16 ? 1024 : 0,
                                   .check = mode >= 192,
                                   .budget = 1000000};
    emu16_error error;
    emu16_replay *run = emu16_create_replay(&options, trace, &error);
    if (run != NULL) {
        emu16 *m = emu16_replay_machine(run);
        static const emu16_observer observer = {.operation = check_fields};
        fuzz_require(emu16_add_observer(m, &observer) == EMU16_OK);
        if (emu16_replay_run(run, UINT64_MAX) != EMU16_OK)
            fuzz_check_error(emu16_last_error(m));
        fuzz_inspect(m);
    } else {
        fuzz_check_error(&error);
    }
    const bool has_run = run != NULL;
    emu16_destroy_replay(run);
    emu16_free_trace(trace);
    free(text.bytes);
    return has_run;
}
