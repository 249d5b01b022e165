/* The log and the one place where errors are reported. Neither allocates nor calls the heap. */
#include "debug/internal.h"
#include "os/console.h"

#include <stdarg.h>
#include <stdlib.h>

#define LINE_BYTES 200
#define LONGEST_FILE_NAME 48

heap16_debug_variables __near heap16_debug = {0, NULL, NULL, NULL, 0, DBG_BINS - 1};
heap16_debug_statistics __near heap16_debug_totals;
uint32_t __near heap16_dbg_flags = HEAP16_DEBUG_DEFAULT_FLAGS;
dbg_call __near heap16_dbg_call;

static char __near text[LINE_BYTES + sizeof "\r\n"];
static unsigned __near length;
static const char __far *__near created_path;

static void put(char letter)
{
    if (length < LINE_BYTES)
        text[length++] = letter;
}

static void put_text(const char __far *part)
{
    while (*part)
        put(*part++);
}

/* By subtraction: a 32-bit division would need the C library. */
static void put_number(uint32_t number)
{
    static const uint32_t __near powers[] = {
        1000000000UL, 100000000UL, 10000000UL, 1000000UL, 100000UL, 10000, 1000, 100, 10};
    unsigned first = length;
    unsigned i;

    for (i = 0; i < sizeof powers / sizeof *powers; i++) {
        char digit = '0';

        for (; number >= powers[i]; number -= powers[i])
            digit++;
        if (digit != '0' || length != first)
            put(digit);
    }
    put((char)('0' + (uint8_t)number));
}

static void put_hex(uint16_t word)
{
    int shift;

    for (shift = 12; shift >= 0; shift -= 4)
        put("0123456789ABCDEF"[word >> shift & 15]);
}

static void put_pointer(uint32_t pointer)
{
    put_hex((uint16_t)(pointer >> 16));
    put(':');
    put_hex((uint16_t)pointer);
}

/* Of a long path the end says most. */
static void put_place(const char __far *file, unsigned line)
{
    unsigned end = 0;

    if (!file) {
        put_text("unknown");
        return;
    }
    while (file[end])
        end++;
    put_text(end > LONGEST_FILE_NAME ? file + end - LONGEST_FILE_NAME : file);
    put(':');
    put_number(line);
}

/* A log file that cannot be written loses nothing: the line goes to standard error. */
static int write_elsewhere(void)
{
    const char __far *path = heap16_debug.log_path;

    if (heap16_debug.log) {
        heap16_debug.log(text);
        return 1;
    }
    if (!path || !heap16_os_append(path, text, path != created_path))
        return 0;
    created_path = path;
    return 1;
}

static void end_line(int also_to_console)
{
    text[length] = '\r';
    text[length + 1] = '\n';
    text[length + 2] = '\0';
    length = 0;
    if (!write_elsewhere() || also_to_console)
        heap16_os_report(text);
}

void heap16_dbg_log(const char __far *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    put_text("heap16: ");
    for (; *format; format++) {
        if (*format != '%') {
            put(*format);
        } else if (*++format == 'u') {
            put_number(va_arg(arguments, unsigned));
        } else if (*format == 'U') {
            put_number(va_arg(arguments, uint32_t));
        } else if (*format == 'p') {
            put_pointer(va_arg(arguments, uint32_t));
        } else if (*format == 's') {
            put_text(va_arg(arguments, const char __far *));
        } else {
            const char __far *file = va_arg(arguments, const char __far *);
            put_place(file, va_arg(arguments, unsigned));
        }
    }
    va_end(arguments);
    end_line(0);
}

const char __far *HEAP16_API heap16_debug_strerror(int error)
{
    switch (error) {
    case 0:
        return "no error";
    case HEAP16_DEBUG_REENTERED:
        return "the heap was re-entered";
    case HEAP16_DEBUG_NULL_POINTER:
        return "null pointer";
    case HEAP16_DEBUG_NOT_IN_HEAP:
        return "pointer outside the heap";
    case HEAP16_DEBUG_UNDER_FENCE:
        return "write below the block";
    case HEAP16_DEBUG_OVER_FENCE:
        return "write past the end of the block";
    case HEAP16_DEBUG_ZERO_SIZE:
        return "size 0";
    case HEAP16_DEBUG_TOO_LARGE:
        return "size too large";
    case HEAP16_DEBUG_NO_MEMORY:
        return "out of memory";
    case HEAP16_DEBUG_NOT_ON_BOUNDARY:
        return "pointer into the middle of a block";
    case HEAP16_DEBUG_ALREADY_FREE:
        return "block already free";
    case HEAP16_DEBUG_NOT_START:
        return "not the start of a block in use";
    case HEAP16_DEBUG_BAD_FREE_LIST:
        return "bad free list";
    case HEAP16_DEBUG_FREE_WRITTEN:
        return "write to free memory";
    case HEAP16_DEBUG_BAD_MAGIC:
        return "administration block overwritten";
    case HEAP16_DEBUG_BAD_CHECKSUM:
        return "bad checksum in administration block";
    case HEAP16_DEBUG_BAD_ENTRY:
        return "inconsistent bookkeeping";
    default:
        return "unknown error";
    }
}

static int report(int error, const void __far *where, const dbg_label __far *block)
{
    CALL.errors++;
    if (CALL.quiet)
        return 0;
    if (CALL.errors == 1)
        heap16_debug.error = error;
    TOTALS.errors++;
    put_text("heap16: error ");
    put_number((unsigned)error);
    put_text(" in ");
    put_text(CALL.name);
    if (CALL.file) {
        put_text(" at ");
        put_place(CALL.file, CALL.line);
    }
    put_text(": ");
    put_text(heap16_debug_strerror(error));
    if (where) {
        put_text(": ");
        put_pointer((uint32_t)where);
    }
    if (block) {
        put_text(", ");
        put_number(block->size);
        put_text(" bytes from ");
        put_place(block->file, block->line);
    }
    end_line(FLAG(PRINT_PERROR));
    /* The heap stays busy, so what runs at exit cannot touch it. */
    if (FLAG(ERROR_ABORT))
        exit(error);
    return 0;
}

int heap16_dbg_fail(int error, const void __far *where)
{
    return report(error, where, NULL);
}

int heap16_dbg_fail_block(int error, const dbg_label __far *block)
{
    return report(error, block->data, block);
}

void heap16_dbg_label(const dbg_item __far *item, dbg_label __far *label)
{
    label->data = DBG_DATA(item);
    label->size = item->size;
    label->file = item->file;
    label->line = item->line & ~DBG_FENCED;
}

int heap16_dbg_fail_item(int error, const dbg_item __far *item)
{
    dbg_label label;

    heap16_dbg_label(item, &label);
    return heap16_dbg_fail_block(error, &label);
}
