/* gdb's packets and the debugger's commands, fed straight to their parsers. */
#include <stdlib.h>
#include <string.h>

#include "debug/gdb.h"
#include "emu16/emu16.h"
#include "fuzz/targets.h"

#define MAX_REQUESTS 20
#define MAX_RUNS_PER_REQUEST 20000

typedef struct subject {
    emu16_trace *trace;
    emu16_replay *replay;
    emu16 *program; /* one with debug information, in place of a replay */
    emu16_debugger *debugger;
    emu16_observer observer;
    unsigned runs;
} subject;

/* Stands in for the user who presses Ctrl-C when a changed guest runs away. */
static void limit_run(void *context, const emu16_code_run *run)
{
    (void)run;
    subject *s = context;
    if (++s->runs > MAX_RUNS_PER_REQUEST)
        emu16_debug_interrupt(s->debugger);
}

static void open_subject(subject *s, fuzz_input *in)
{
    static const char trace[] = "a 1 10\na 2 300\nr 1 50\nf 2\n";
    const uint32_t choice = fuzz_take(in, 1);
    emu16_options options = {.target = choice % 2 ? EMU16_TARGET_WIN16 : EMU16_TARGET_DOS,
                             .budget = 100000};
    *s = (subject){.trace = emu16_parse_trace("t", trace, sizeof trace - 1, NULL),
                   .observer = {.code = limit_run, .context = s}};
    if (choice & 2) {
        options.program =
            choice % 2 ? IMAGES_DIR "/ledger-win16-c.exe" : IMAGES_DIR "/ledger-dos-s.exe";
        s->program = emu16_create(&options, NULL);
    } else {
        s->replay = emu16_create_replay(&options, s->trace, NULL);
    }
    fuzz_require(s->program != NULL || s->replay != NULL);
    emu16 *m = s->program != NULL ? s->program : emu16_replay_machine(s->replay);
    s->debugger = emu16_create_debugger(m, s->replay);
    fuzz_require(s->debugger != NULL);
    /* Anywhere in the program's run, so that there are frames to look at. */
    if (s->program != NULL)
        (void)emu16_debug_go_to(s->debugger, fuzz_take(in, 1));
    emu16_add_observer(m, &s->observer);
}

static void close_subject(subject *s)
{
    emu16_destroy_debugger(s->debugger);
    emu16_destroy_replay(s->replay);
    emu16_destroy(s->program);
    emu16_free_trace(s->trace);
}

static void discard(void *context, const char *bytes, size_t size)
{
    (void)context;
    (void)bytes;
    (void)size;
}

typedef struct vocabulary {
    const char *const *openings, *const *pieces;
    size_t opening_count, piece_count;
} vocabulary;

/* An opening, then known pieces, numbers and single bytes. The caller frees the text. */
static text_buffer take_request(fuzz_input *in, const vocabulary *words)
{
    text_buffer text = {0};
    const emu16_writer out = text_buffer_writer(&text);
    text_print(out, "%s", words->openings[fuzz_take(in, 1) % words->opening_count]);
    for (uint32_t count = fuzz_take(in, 1) % 7; count > 0; count--) {
        const uint32_t form = fuzz_take(in, 1);
        if (form < 160)
            text_print(out, "%s", words->pieces[form % words->piece_count]);
        else if (form < 240)
            text_print(out, "%x", fuzz_take(in, 1 + form % 4));
        else
            text_print(out, "%c", (char)fuzz_take(in, 1));
    }
    return text;
}

bool fuzz_gdb(const uint8_t *bytes, size_t size)
{
    static const char *const openings[] = {"",
                                           "?",
                                           "g",
                                           "G",
                                           "m",
                                           "M",
                                           "X",
                                           "p",
                                           "P",
                                           "c",
                                           "s",
                                           "bc",
                                           "bs",
                                           "Z0,",
                                           "Z2,",
                                           "Z3,",
                                           "z0,",
                                           "z2,",
                                           "H",
                                           "vCont;",
                                           "qSupported",
                                           "qRcmd,",
                                           "qXfer:features:read:target.xml:",
                                           "qXfer:exec-file:read::",
                                           "vFile:open:",
                                           "vFile:open:2f656d7531362d6775657374,",
                                           "mfff000",
                                           "vFile:pread:",
                                           "vFile:fstat:",
                                           "QStartNoAckMode"};
    static const char *const pieces[] = {",",        ",",    ":",    "=", ";", "0", "1", "2",
                                         "ffffffff", "2260", "6274", "}", "#", "$", "*", "\x03"};
    const vocabulary words = {openings, pieces, COUNT_OF(openings), COUNT_OF(pieces)};
    fuzz_input in = {bytes, size};
    subject s;
    open_subject(&s, &in);
    gdb_session session = {.debugger = s.debugger, .out = {discard, NULL}};
    for (int i = 0; i < MAX_REQUESTS && in.size > 0 && !session.is_over; i++) {
        const text_buffer body = take_request(&in, &words);
        uint8_t sum = 0;
        for (size_t j = 0; j < body.size; j++)
            sum = (uint8_t)(sum + body.bytes[j]);
        char end[4];
        snprintf(end, sizeof end, "#%02x", sum);
        s.runs = 0;
        gdb_feed(&session, "$", 1);
        gdb_feed(&session, body.bytes, body.size);
        gdb_feed(&session, end, 3);
        free(body.bytes);
    }
    gdb_feed(&session, (const char *)in.bytes, in.size);
    gdb_end(&session);
    close_subject(&s);
    return true;
}

/* Each opening is a whole command word, so no input can spell one that writes a file. */
bool fuzz_commands(const uint8_t *bytes, size_t size)
{
    static const char *const openings[] = {"continue ",
                                           "stepi ",
                                           "nexti ",
                                           "step ",
                                           "next ",
                                           "finish ",
                                           "run ",
                                           "rc ",
                                           "rsi ",
                                           "rni ",
                                           "rs ",
                                           "rn ",
                                           "reverse-finish ",
                                           "who ",
                                           "goto ",
                                           "break ",
                                           "break op ",
                                           "break service ",
                                           "tbreak ",
                                           "watch ",
                                           "rwatch ",
                                           "awatch ",
                                           "delete ",
                                           "breakpoints ",
                                           "registers ",
                                           "bt ",
                                           "disas ",
                                           "list ",
                                           "x ",
                                           "x /",
                                           "print ",
                                           "services ",
                                           "segments ",
                                           "blocks ",
                                           "whatis ",
                                           "changes ",
                                           "call ",
                                           "call malloc(",
                                           "set ",
                                           "set /b ",
                                           "set $",
                                           "help ",
                                           "frame ",
                                           "up ",
                                           "down ",
                                           "info locals ",
                                           "info args ",
                                           "bt full ",
                                           "condition ",
                                           "print /x ",
                                           "print first",
                                           "print e->",
                                           "set grid[",
                                           "break walk if ",
                                           "watch count if ",
                                           "break Account::"};
    static const char *const pieces[] = {
        " ",    " ",       "malloc", "free", "+",      "-",         ":",          "*",
        "&",    "(",       ")",      ",",    " = ",    "ds:",       "ss:sp",      "$ax",
        "ip",   "cs",      "0x",     "1",    "3",      "65536",     "4294967295", "L",
        "'",    "main.c:", "w",      "s",    "i",      "first",     "e",          "next",
        "name", "grid",    "rate",   "wild", "motto",  "change",    "pay",        "walk",
        "->",   ".",       "[",      "]",    "@",      "^",         "/",          "%",
        "<<",   "==",      "&&",     "!",    "sizeof", "(entry *)", "(double)",   "1e300",
        " if "};
    const vocabulary words = {openings, pieces, COUNT_OF(openings), COUNT_OF(pieces)};
    fuzz_input in = {bytes, size};
    subject s;
    open_subject(&s, &in);
    for (int i = 0; i < MAX_REQUESTS && in.size > 0; i++) {
        const text_buffer line = take_request(&in, &words);
        s.runs = 0;
        emu16_debug_command(s.debugger, line.bytes, (emu16_writer){discard, NULL});
        free(line.bytes);
    }
    close_subject(&s);
    return true;
}
