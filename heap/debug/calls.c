/* What happens around every call: settings, the guard against re-entry, and the periodic check. */
#include "debug/internal.h"
#include "os/console.h"

static uint8_t __near started;
static uint16_t __near interval = 1;
static uint32_t __near calls_to_skip;
static uint16_t __near known_faults;

/* A value that is not a number is reported and ignored. */
static uint32_t setting(const char __far *name, unsigned base, uint32_t otherwise)
{
    const char __far *text = heap16_os_environment(name);
    const char __far *next = text;
    uint32_t value = 0;

    if (!text)
        return otherwise;
    if (base == 16 && next[0] == '0' && (next[1] | ' ') == 'x')
        next += 2;
    do {
        unsigned digit = *next <= '9' ? *next - '0' : (uint8_t)((*next | ' ') - 'a') + 10;

        if (digit >= base || value >> 28 != 0) {
            heap16_dbg_log("%s=%s is not a valid number; ignored", name, text);
            return otherwise;
        }
        value = (base == 16 ? value << 4 : ((value << 2) + value) << 1) + digit;
        next++;
    } while (*next && *next != ' '); /* a batch file's SET keeps trailing spaces */
    return value;
}

static void read_environment(void)
{
    uint32_t every;

    started = 1;
    if (!heap16_debug.log_path)
        heap16_debug.log_path = heap16_os_environment("MALLOC_LOGFILE");
    heap16_dbg_flags = setting("MALLOC_DEBUG", 16, heap16_dbg_flags);
    calls_to_skip = setting("MALLOC_START", 10, 0);
    every = setting("MALLOC_INTERVAL", 10, 1);
    interval = every > UINT16_MAX ? UINT16_MAX : (uint16_t)every;
}

int heap16_dbg_enter(const char __far *name, const char __far *file, unsigned line)
{
    uint16_t i;

    /* Not logged: the log's own hook or buffer may be what was interrupted. */
    if (CALL.busy) {
        heap16_debug.error = HEAP16_DEBUG_REENTERED;
        return 0;
    }
    CALL.busy = 1;
    CALL.name = name;
    CALL.file = file;
    CALL.line = line;
    CALL.errors = 0;
    if (!started)
        read_environment();
    /* An overrun into a ledger meets a magic word first. Nothing in it can be trusted then. */
    for (i = 0; i < ROOTS.ledger_count; i++) {
        if (!heap16_dbg_has_magic((const dbg_admin __far *)ROOTS.ledgers[i])) {
            CALL.busy = 0;
            return 0;
        }
    }
    return 1;
}

void heap16_dbg_leave(void)
{
    CALL.busy = 0;
}

static int check_and_count(void)
{
    TOTALS.checks++;
    if (FLAG(HEAP_CHECK_MAP))
        heap16_dbg_log_map();
    return heap16_dbg_check_heap();
}

/* A fault stays in the heap, so the check speaks only when the number of faults has changed. */
void heap16_dbg_count_call(void)
{
    if (calls_to_skip != 0) {
        calls_to_skip--;
        return;
    }
    if (!FLAG(CHECK_HEAP) || ++CALL.since_check < interval)
        return;
    CALL.since_check = 0;
    CALL.quiet = 1;
    (void)check_and_count();
    CALL.quiet = 0;
    if (CALL.errors != known_faults) {
        CALL.errors = 0;
        (void)heap16_dbg_check_heap();
        known_faults = CALL.errors;
    }
    CALL.errors = 0;
}

int HEAP16_API heap16_debug_verify(const void __far *block)
{
    dbg_item item;
    int sound;

    if (!heap16_dbg_enter("verify", NULL, 0))
        return 0;
    sound =
        block ? heap16_dbg_find(block, &item) && heap16_dbg_check_fences(&item) : check_and_count();
    heap16_dbg_leave();
    return sound;
}

uint32_t HEAP16_API heap16_debug_set_flags(uint32_t flags)
{
    uint32_t old;
    int was_blank;
    dbg_item item = {0};

    if (!heap16_dbg_enter("set_flags", NULL, 0))
        return heap16_dbg_flags;
    old = heap16_dbg_flags;
    was_blank = BLANKS_FREE_MEMORY;
    heap16_dbg_flags = flags;
    while (!was_blank && BLANKS_FREE_MEMORY && heap16_dbg_next(&item)) {
        if (item.line == DBG_LINE_FREE)
            heap16_dbg_blank(item.start, (uint16_t)item.capacity);
    }
    heap16_dbg_leave();
    return old;
}

void HEAP16_API heap16_debug_set_interval(uint16_t every, uint32_t skip)
{
    if (!heap16_dbg_enter("set_interval", NULL, 0))
        return;
    interval = every;
    calls_to_skip = skip;
    CALL.since_check = 0;
    heap16_dbg_leave();
}

void HEAP16_API heap16_debug_tidy(void)
{
    if (!heap16_dbg_enter("tidy", NULL, 0))
        return;
    heap16_dbg_tidy();
    heap16_dbg_leave();
}

void heap16_dbg_give_back(void)
{
    if (!heap16_dbg_enter("_heapmin", NULL, 0))
        return;
    heap16_dbg_tidy();
    heap16_dbg_trim();
    heap16_dbg_leave();
}
