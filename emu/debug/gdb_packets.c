/* What each of gdb's packets does. */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "debug/command.h"
#include "debug/gdb.h"

/* gdb's own numbers. */
enum {
    SIGNAL_INTERRUPT = 2,
    SIGNAL_ILLEGAL = 4,
    SIGNAL_TRAP = 5,
    SIGNAL_ABORT = 6,
    SIGNAL_ARITHMETIC = 8,
    SIGNAL_SEGMENT = 11
};

/* In gdb's order. FS, GS and the x87 come after these, and are not shown. */
static const char *const gdb_registers[] = {"ax", "cx", "dx",    "bx", "sp", "bp", "si",
                                            "di", "ip", "flags", "cs", "ss", "ds", "es"};

static emu16_address base_of(const gdb_session *s, uint16_t segment)
{
    emu16_address base = 0;
    return emu16_resolve(s->debugger->machine, emu16_make_far(segment, 0), &base) ? base : 0;
}

/* Where gdb's register `index` is kept, and the segment base that gdb sees added to it. */
static uint16_t *find_register(const gdb_session *s, emu16_registers *all, size_t index,
                               emu16_address *base)
{
    const char *name = gdb_registers[index];
    uint16_t *place = register_at(all, (size_t)register_named(name, strlen(name)));
    *base = place == &all->ip ? base_of(s, all->cs) : place == &all->sp ? base_of(s, all->ss) : 0;
    return place;
}

static void reply_register(gdb_session *s, size_t index)
{
    emu16_registers all = emu16_get_registers(s->debugger->machine);
    emu16_address base;
    const uint16_t *place = find_register(s, &all, index, &base);
    uint8_t bytes[4];
    store32(bytes, base + *place);
    gdb_reply_hex(s, bytes, sizeof bytes);
}

static const char *read_registers(gdb_session *s, const char *arguments)
{
    (void)arguments;
    for (size_t i = 0; i < COUNT_OF(gdb_registers); i++)
        reply_register(s, i);
    return "";
}

static const char *read_register(gdb_session *s, const char *arguments)
{
    enum {
        FRAME_INDEX = 14, /* FS; see gdb_frames.c */
        FIRST_X87 = 16,
        X87_COUNT = 8
    };
    uint32_t index;
    if (!gdb_read_number(&arguments, '\0', &index))
        return GDB_MALFORMED;
    if (index == FRAME_INDEX)
        return "00000000";
    if (index >= COUNT_OF(gdb_registers))
        return index - FIRST_X87 < X87_COUNT ? "xxxxxxxxxxxxxxxxxxxx" : "xxxxxxxx";
    reply_register(s, index);
    return "";
}

static const char *write_register(gdb_session *s, const char *arguments)
{
    uint32_t index;
    uint8_t bytes[4];
    if (!gdb_read_number(&arguments, '=', &index) || index >= COUNT_OF(gdb_registers) ||
        !gdb_read_bytes(arguments, bytes, sizeof bytes))
        return GDB_MALFORMED;
    timeline_refresh(s->debugger);
    emu16_registers all = emu16_get_registers(s->debugger->machine);
    emu16_address base;
    uint16_t *place = find_register(s, &all, index, &base);
    if (base != 0 && load32(bytes) - base > UINT16_MAX)
        return GDB_BAD_ADDRESS;
    *place = (uint16_t)(load32(bytes) - base);
    emu16_set_registers(s->debugger->machine, &all);
    emu16_debug_note_change(s->debugger);
    return "OK";
}

/* A far pointer that reaches `address`; on Win16 through a code selector if there is one. */
static bool pointer_to(const gdb_session *s, emu16_address address, emu16_far *pointer)
{
    if (emu16_target_of(s->debugger->machine) == EMU16_TARGET_DOS) {
        *pointer = address < CPU_LOW_MEMORY_SIZE
                       ? emu16_make_far((uint16_t)(address >> 4), address & 15)
                       : address;
        return address < GDB_OWN_MEMORY;
    }
    bool is_found = false;
    for (uint32_t selector = 7; selector <= UINT16_MAX; selector += 8) {
        const cpu_descriptor d =
            cpu_get_descriptor(machine_cpu(s->debugger->machine), (uint16_t)selector);
        const uint32_t offset = address - d.base;
        if (d.type == CPU_SEGMENT_UNUSED || d.is_absent || offset > d.limit || offset > UINT16_MAX)
            continue;
        *pointer = emu16_make_far((uint16_t)selector, (uint16_t)offset);
        is_found = true;
        if (d.type == CPU_SEGMENT_CODE)
            break;
    }
    return is_found;
}

static const char *read_memory(gdb_session *s, const char *arguments)
{
    uint32_t address;
    uint32_t size;
    emu16_far pointer;
    if (!gdb_read_number(&arguments, ',', &address) || !gdb_read_number(&arguments, '\0', &size))
        return GDB_MALFORMED;
    size = smaller(size, GDB_PACKET_SIZE / 2);
    if (address >= GDB_OWN_MEMORY)
        return gdb_read_frames(s, address, size);
    size = pointer_to(s, address, &pointer) ? size : 0;
    while (size > 0 && machine_view(s->debugger->machine, pointer, size) == NULL)
        size--;
    if (size == 0)
        return GDB_BAD_ADDRESS;
    gdb_reply_hex(s, machine_view(s->debugger->machine, pointer, size), size);
    return "";
}

static const char *write_memory(gdb_session *s, const char *arguments)
{
    uint32_t address;
    uint32_t size;
    uint8_t bytes[GDB_PACKET_SIZE / 2];
    emu16_far pointer;
    if (!gdb_read_number(&arguments, ',', &address) || !gdb_read_number(&arguments, ':', &size) ||
        size > sizeof bytes || !gdb_read_bytes(arguments, bytes, size))
        return GDB_MALFORMED;
    timeline_refresh(s->debugger);
    const bool is_written = pointer_to(s, address, &pointer) &&
                            emu16_write(s->debugger->machine, pointer, bytes, size) == EMU16_OK;
    if (is_written)
        emu16_debug_note_change(s->debugger);
    return is_written ? "OK" : GDB_BAD_ADDRESS;
}

static bool read_breakpoint(const char *arguments, breakpoint *b)
{
    return gdb_read_number(&arguments, ',', &b->gdb_type) && b->gdb_type <= 4 &&
           gdb_read_number(&arguments, ',', &b->gdb_address) &&
           gdb_read_number(&arguments, '\0', &b->rule.size);
}

static const char *insert_breakpoint(gdb_session *s, const char *arguments)
{
    static const emu16_trigger triggers[] = {EMU16_ON_CODE, EMU16_ON_CODE, EMU16_ON_CHANGE,
                                             EMU16_ON_READ, EMU16_ON_ACCESS};
    breakpoint b = {.number = s->debugger->last_number + 1, .is_gdbs = true};
    if (!read_breakpoint(arguments, &b))
        return GDB_MALFORMED;
    b.rule.trigger = triggers[b.gdb_type];
    if (!pointer_to(s, b.gdb_address, &b.rule.place) || !breakpoints_add(s->debugger, b))
        return GDB_BAD_ADDRESS;
    s->debugger->last_number++;
    return "OK";
}

static const char *remove_breakpoint(gdb_session *s, const char *arguments)
{
    breakpoint wanted;
    if (!read_breakpoint(arguments, &wanted))
        return GDB_MALFORMED;
    for (size_t i = 0; i < s->debugger->breakpoints.count; i++) {
        const breakpoint *b = &s->debugger->breakpoints.items[i];
        if (b->is_gdbs && b->gdb_type == wanted.gdb_type && b->gdb_address == wanted.gdb_address &&
            b->rule.size == wanted.rule.size) {
            emu16_debug_delete(s->debugger, b->number);
            break;
        }
    }
    return "OK";
}

static void reply_signal(gdb_session *s, int number)
{
    text_print(text_buffer_writer(&s->reply), "T%02x", number);
}

static void reply_hit(gdb_session *s, unsigned number)
{
    static const char *const reasons[] = {"swbreak", "hwbreak", "watch", "rwatch", "awatch"};
    const breakpoint *b = breakpoints_find(s->debugger, number);
    const bool is_gdbs = b != NULL && b->is_gdbs;
    if (!is_gdbs)
        text_print(gdb_console(s), "emu16: breakpoint %u, set by a monitor command\n", number);
    reply_signal(s, SIGNAL_TRAP);
    if (is_gdbs)
        text_print(text_buffer_writer(&s->reply), b->gdb_type < 2 ? "%s:;" : "%s:%x;",
                   reasons[b->gdb_type], b->gdb_address);
}

/* gdb is told that history has ended, not the process, so that it can still go backwards. */
static void reply_end(gdb_session *s, emu16_status status)
{
    const emu16_error *error = emu16_last_error(s->debugger->machine);
    text_print(gdb_console(s), "emu16: %s\n",
               status == EMU16_OK ? "the run has ended" : error->message);
    /* Just before the exit, a Win16 program still has its memory. */
    if (status == EMU16_EXITED)
        (void)emu16_debug_go_to(s->debugger, debugger_now(s->debugger) - 1);
    if (status == EMU16_OK || status == EMU16_EXITED)
        gdb_reply(s, "T05replaylog:end;");
    else if (status != EMU16_FAULT)
        reply_signal(s, SIGNAL_ABORT);
    else if (error->fault.kind == EMU16_FAULT_DIVIDE)
        reply_signal(s, SIGNAL_ARITHMETIC);
    else
        reply_signal(s, error->fault.kind == EMU16_FAULT_OPCODE ? SIGNAL_ILLEGAL : SIGNAL_SEGMENT);
}

static void move(gdb_session *s, emu16_motion motion, bool backwards)
{
    note_stop(s->debugger);
    s->debugger->is_fresh = false;
    atomic_store(&s->debugger->interrupted, false);
    const emu16_pause pause = emu16_debug_move(s->debugger, motion, backwards);
    if (pause.reason == EMU16_PAUSE_BREAKPOINT)
        reply_hit(s, pause.breakpoint);
    else if (pause.reason == EMU16_PAUSE_END)
        reply_end(s, pause.status);
    else if (pause.reason == EMU16_PAUSE_START)
        gdb_reply(s, "T05replaylog:begin;");
    else
        reply_signal(s, pause.reason == EMU16_PAUSE_INTERRUPTED ? SIGNAL_INTERRUPT : SIGNAL_TRAP);
}

static const char *run_monitor_command(gdb_session *s, const char *arguments)
{
    char line[GDB_PACKET_SIZE / 2 + 1] = "";
    if (!gdb_read_bytes(arguments, (uint8_t *)line, strlen(arguments) / 2))
        return GDB_MALFORMED;
    const uint64_t before = debugger_now(s->debugger);
    text_buffer text = {0};
    (void)emu16_debug_command(s->debugger, line[0] != '\0' ? line : "help",
                              text_buffer_writer(&text));
    if (debugger_now(s->debugger) != before)
        text_print(text_buffer_writer(&text),
                   "gdb catches up after: maintenance flush register-cache\n");
    const emu16_writer console = gdb_console(s);
    console.write(console.context, text.bytes, text.size);
    free(text.bytes);
    return "OK";
}

typedef struct packet_kind {
    const char *start;
    const char *(*answer)(gdb_session *s, const char *arguments); /* returns the reply's rest */
    const char *fixed_reply;
} packet_kind;

static const packet_kind packet_kinds[] = {
    {"?", NULL, "T05"},
    {"H", NULL, "OK"},
    {"qAttached", NULL, "1"},
    {"qSupported", NULL,
     "PacketSize=1000;QStartNoAckMode+;swbreak+;hwbreak+;ReverseStep+;ReverseContinue+;"
     "qXfer:features:read+;qXfer:exec-file:read+"},
    {"g", read_registers, NULL},
    {"p", read_register, NULL},
    {"P", write_register, NULL},
    {"m", read_memory, NULL},
    {"M", write_memory, NULL},
    {"Z", insert_breakpoint, NULL},
    {"z", remove_breakpoint, NULL},
    {"qRcmd,", run_monitor_command, NULL},
    {"qXfer:", gdb_answer_transfer, NULL},
    {"vFile:", gdb_answer_file, NULL},
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool gdb_answer(gdb_session *s, const char *packet)
{
    if (packet[0] != 'm')
        s->frame_table.size = 0;
    const bool backwards = packet[0] == 'b';
    const char motion = (char)(packet[0] != '\0' ? packet[backwards] | 0x20 : 0);
    if (motion == 'c' || motion == 's') {
        move(s, motion == 'c' ? EMU16_CONTINUE : EMU16_STEP_INSTRUCTION, backwards);
        return true;
    }
    s->is_killed = packet[0] == 'k' || starts_with(packet, "vKill");
    s->is_over = s->is_killed || packet[0] == 'D';
    const bool ends_acks = strcmp(packet, "QStartNoAckMode") == 0;
    s->skips_acks |= ends_acks;
    if (s->is_over || ends_acks)
        gdb_reply(s, "OK");
    /* An empty reply means that the packet is unknown. */
    for (const packet_kind *kind = packet_kinds; kind < packet_kinds + COUNT_OF(packet_kinds);
         kind++) {
        if (starts_with(packet, kind->start))
            gdb_reply(s, kind->answer != NULL ? kind->answer(s, packet + strlen(kind->start))
                                              : kind->fixed_reply);
    }
    return packet[0] != 'k';
}
