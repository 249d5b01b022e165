/* TOOLHELP's walkers of heaps, modules and tasks. Each structure starts with its own size. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "os/win16/blocks.h"
#include "os/win16/clock.h"
#include "os/win16/local.h"
#include "os/win16/objects.h"
#include "os/win16/pointers.h"
#include "os/win16/selectors.h"
#include "os/win16/tasks.h"

#define PACKED __attribute__((packed))

/* Reads just the size, into the start of `structure`. False unless the program has set it. */
static bool read_size(kernel_call *call, void *structure, uint32_t size)
{
    emu16 *m = call->k->m;
    return call_ok(call, machine_read(m, call->arguments[0], structure, sizeof size)) &&
           load32(structure) == size;
}

/* The same, with the field that says where a walk has got to. */
static bool read_cursor(kernel_call *call, uint32_t size, size_t offset, void *field,
                        uint32_t width)
{
    uint32_t stated;
    return read_size(call, &stated, size) &&
           call_ok(call,
                   machine_read(call->k->m, emu16_far_add(call->arguments[0], (int32_t)offset),
                                field, width));
}

#define READ_CURSOR(call, type, field, to)                                                         \
    read_cursor(call, sizeof(type), offsetof(type, field), to, sizeof(((type *)NULL)->field))

/* Fills in the program's structure, if it has set the size. */
static bool give(kernel_call *call, void *structure, uint32_t size)
{
    return read_size(call, structure, size) &&
           call_ok(call, machine_write(call->k->m, call->arguments[0], structure, size));
}

/* ---- The global heap, in the order of its selectors ---- */

enum {
    GLOBAL_ALL,
    GLOBAL_LRU,
    GLOBAL_FREE
};

enum {
    GT_UNKNOWN,
    GT_DGROUP,
    GT_DATA,
    GT_CODE,
    GT_TASK,
    GT_RESOURCE,
    GT_MODULE,
    GT_FREE,
    GT_INTERNAL
};

typedef struct PACKED global_entry {
    uint32_t size, address, block_size;
    uint16_t handle, locks, page_locks, flags, has_heap, owner, type, data;
    uint32_t next, unused;
} global_entry;

static uint16_t type_of(const kernel *k, uint16_t selector, const win16_module *module)
{
    const ldt_entry *block = entry_of(k, selector);
    if (block->kind == EMU16_SEGMENT_BLOCK)
        return block->resource != 0 ? GT_RESOURCE : GT_UNKNOWN;
    if (module == NULL)
        return block->owner == selector ? GT_TASK : GT_INTERNAL;
    if (block->kind == EMU16_SEGMENT_SYSTEM)
        return GT_MODULE;
    if (block->kind == EMU16_SEGMENT_CODE)
        return GT_CODE;
    return selector == module->data_segment ? GT_DGROUP : GT_DATA;
}

static bool give_block(kernel_call *call, uint16_t selector)
{
    if (selector == 0)
        return false;
    const ldt_entry *block = entry_of(call->k, selector);
    const win16_module *module = module_of_segment(call->k, selector);
    block_expose(call->k, selector);
    global_entry entry = {.address = block->store,
                          .block_size = block->size,
                          .handle = block_handle(call->k, selector),
                          .locks = block->locks,
                          .page_locks = block->page_locks,
                          .has_heap = block->has_local_heap,
                          .owner = block->owner,
                          .type = type_of(call->k, selector, module),
                          .next = selector};
    if (module != NULL && entry.type >= GT_DGROUP && entry.type <= GT_CODE)
        entry.data = module_segment_number(module, selector);
    return give(call, &entry, sizeof entry);
}

/* A discarded block takes no place in the heap. Code counts as discardable, as most is. */
static uint16_t block_after(const kernel *k, uint16_t selector, uint16_t list)
{
    while ((selector = selectors_next(k, selector)) != 0) {
        const ldt_entry *block = entry_of(k, selector);
        const bool is_discardable = block->is_listed || block->kind == EMU16_SEGMENT_CODE;
        if (block->use == ENTRY_BLOCK && block->size != 0 &&
            (list == GLOBAL_ALL || (list == GLOBAL_LRU && is_discardable)))
            break;
    }
    return selector;
}

/* Free memory is only a count, but programs take it for granted that no list is empty. */
static bool give_free_block(kernel_call *call)
{
    global_entry entry = {.block_size = blocks_free_bytes(call->k), .type = GT_FREE};
    return give(call, &entry, sizeof entry);
}

/* In the rows of the walkers, the value is true for a walk's first step. */
static uint32_t walk_blocks(kernel_call *call)
{
    if (word_argument(call, 1) == GLOBAL_FREE)
        return call->service->value && give_free_block(call);
    uint32_t last = 0;
    return (call->service->value || READ_CURSOR(call, global_entry, next, &last)) &&
           give_block(call, block_after(call->k, (uint16_t)last, word_argument(call, 1)));
}

static uint32_t block_by_handle(kernel_call *call)
{
    return give_block(call, block_find(call->k, word_argument(call, 1)));
}

static uint32_t block_of_module(kernel_call *call)
{
    const win16_module *module = module_of_handle(call->k, word_argument(call, 1));
    const unsigned index = word_argument(call, 2) - 1U;
    return module != NULL && index < module->segment_count &&
           give_block(call, selector_after(module->first_segment, index));
}

static uint16_t count_blocks(const kernel *k, uint16_t list)
{
    uint16_t count = 0;
    for (uint16_t each = 0; (each = block_after(k, each, list)) != 0;)
        count++;
    return count;
}

static uint32_t global_information(kernel_call *call)
{
    struct PACKED {
        uint32_t size;
        uint16_t blocks, free, discardable;
    } counts = {0, count_blocks(call->k, GLOBAL_ALL), 1, count_blocks(call->k, GLOBAL_LRU)};
    return give(call, &counts, sizeof counts);
}

static uint32_t handle_to_selector(kernel_call *call)
{
    return word_argument(call, 0) == 0 ? 0 : word_argument(call, 0) | 1U;
}

/* ---- Local heaps ---- */

enum {
    LF_FIXED = 1,
    LF_FREE = 2,
    LF_MOVEABLE = 4,
    LT_FREE = 0xFF
};

typedef struct PACKED local_entry {
    uint32_t size;
    uint16_t handle, address, block_size, flags, locks, type, heap, heap_type, next;
} local_entry;

/* The arenas between the heap's first and last; 0 after those, or if the heap is damaged. */
static uint16_t arena_after(local_heap *heap, uint16_t arena)
{
    const uint16_t next = arena_next(heap, arena);
    return next == heap->last || heap->damage != NULL ? 0 : next;
}

static local_entry describe_arena(local_heap *heap, uint16_t arena)
{
    const arena_type type = arena_type_of(heap, arena);
    const uint16_t header = arena_header_size(type);
    local_entry entry = {.handle = (uint16_t)(arena + header),
                         .address = (uint16_t)(arena + header),
                         .block_size = (uint16_t)(arena_size(heap, arena) - header),
                         .flags = type == ARENA_FREE ? LF_FREE : LF_FIXED,
                         .type = type == ARENA_FREE ? LT_FREE : 0,
                         .next = arena};
    if (type == ARENA_MOVEABLE) {
        entry.flags = LF_MOVEABLE;
        entry.handle = arena_handle(heap, arena);
        entry.locks = heap_word(heap, entry.handle + HANDLE_STATE) / HANDLE_ONE_LOCK;
    }
    return entry;
}

static uint32_t walk_arenas(kernel_call *call)
{
    uint16_t handle = word_argument(call, 1);
    uint16_t last = 0;
    if (!call->service->value && !(READ_CURSOR(call, local_entry, heap, &handle) &&
                                   READ_CURSOR(call, local_entry, next, &last)))
        return false;
    local_job job;
    uint16_t arena = local_open(&job, call, block_find(call->k, handle)) ? job.heap.first : 0;
    /* The program may have freed the last block, so its header is not trusted to lead on. */
    for (last = (uint16_t)larger(last, arena); arena != 0 && arena <= last;)
        arena = arena_after(&job.heap, arena);
    local_entry entry = arena != 0 ? describe_arena(&job.heap, arena) : (local_entry){0};
    entry.heap = handle;
    return local_close(&job, arena) != 0 && give(call, &entry, sizeof entry);
}

static uint32_t local_information(kernel_call *call)
{
    struct PACKED {
        uint32_t size;
        uint16_t arenas;
    } count = {0};
    local_job job;
    const bool is_open = local_open(&job, call, block_find(call->k, word_argument(call, 1)));
    for (uint16_t at = is_open ? job.heap.first : 0; at != 0 && (at = arena_after(&job.heap, at));)
        count.arenas++;
    return local_close(&job, is_open) && give(call, &count, sizeof count);
}

/* ---- Modules, which are those that have files; and the one task ---- */

typedef struct PACKED module_entry {
    uint32_t size;
    char name[10];
    uint16_t handle, usage;
    char path[256];
    uint16_t next;
} module_entry;

static uint16_t give_module(kernel_call *call, const win16_module *module)
{
    if (module == NULL)
        return 0;
    module_entry entry = {.handle = module->handle,
                          .usage = module_usage(call->k, module),
                          .next = module->number + 1U};
    (void)snprintf(entry.name, sizeof entry.name, "%.8s", module->name);
    memcpy(entry.path, module->path, strlen(module->path));
    return give(call, &entry, sizeof entry) ? module->handle : 0;
}

static uint32_t walk_modules(kernel_call *call)
{
    uint16_t number = 0;
    if (!call->service->value && !READ_CURSOR(call, module_entry, next, &number))
        return false;
    uint64_t rest = number < MAX_MODULES ? state_of(call->k)->loaded >> number << number : 0;
    return give_module(call, modules_take(call->k, &rest)) != 0;
}

static uint32_t module_by_name(kernel_call *call)
{
    const char *name = call_string(call, call->arguments[1]);
    return name == NULL ? 0 : give_module(call, module_named(call->k, name));
}

static uint32_t module_by_handle(kernel_call *call)
{
    return give_module(call, module_of_handle(call->k, word_argument(call, 1)));
}

typedef struct PACKED task_entry {
    uint32_t size;
    uint16_t handle, parent, instance, module, ss, sp;
    uint16_t stack_words[3]; /* as in the instance data */
    uint16_t events, queue;
    char name[10];
    uint16_t psp_offset, next;
} task_entry;

static uint32_t first_task(kernel_call *call)
{
    const task *current = &state_of(call->k)->current;
    const win16_module *program = module_numbered(call->k, current->module);
    const emu16_registers *r = call->registers;
    task_entry entry = {.handle = current->handle, .ss = r->ss, .sp = r->sp};
    const uint8_t *words = machine_view(call->k->m, emu16_make_far(r->ss, INSTANCE_STACK_LIMIT),
                                        sizeof entry.stack_words);
    if (words != NULL)
        memcpy(entry.stack_words, words, sizeof entry.stack_words);
    if (program != NULL) {
        entry.instance = program->instance;
        entry.module = program->handle;
        (void)snprintf(entry.name, sizeof entry.name, "%.8s", program->name);
    }
    return give(call, &entry, sizeof entry);
}

static uint32_t task_by_handle(kernel_call *call)
{
    return word_argument(call, 1) == state_of(call->k)->current.handle && first_task(call);
}

/* ---- Totals ---- */

static uint32_t system_heap_information(kernel_call *call)
{
    struct PACKED {
        uint32_t size;
        uint16_t user_percent, gdi_percent, user_segment, gdi_segment;
    } room = {.user_percent = (uint16_t)objects_percent_free(call->k, EMU16_USER_OBJECTS),
              .gdi_percent = (uint16_t)objects_percent_free(call->k, EMU16_GDI_OBJECTS)};
    return give(call, &room, sizeof room);
}

static uint32_t memory_information(kernel_call *call)
{
    uint32_t fields[1 + DPMI_MEMORY_FIELDS + 1] = {[1 + DPMI_MEMORY_FIELDS] = CPU_PAGE_SIZE};
    dpmi_memory_information(call->k, fields + 1);
    return give(call, fields, sizeof fields - sizeof(uint16_t)); /* the page size is a word */
}

static uint32_t timer_count(kernel_call *call)
{
    const uint32_t milliseconds = clock_read(call);
    uint32_t fields[] = {0, milliseconds, milliseconds};
    return give(call, fields, sizeof fields);
}

/* ---- For debuggers ---- */

/* The row's value is true to write. Gives how many bytes lie within the segment. */
static uint32_t access_memory(kernel_call *call)
{
    const uint16_t selector = block_find(call->k, word_argument(call, 0));
    const ldt_entry *block = entry_of(call->k, selector);
    const uint32_t size =
        selector == 0 ? 0 : smaller(excess(block->size, call->arguments[1]), call->arguments[3]);
    if (size == 0)
        return 0;
    const emu16_address place = block->store + call->arguments[1];
    if (call->service->value)
        call_read_huge(call, call->arguments[2], cpu_poke(call->k->cpu, place, size), size);
    else
        call_write_huge(call, call->arguments[2], cpu_peek(call->k->cpu, place), size);
    return size;
}

typedef struct PACKED stack_entry {
    uint32_t size;
    uint16_t task, ss, bp, cs, ip, module, segment, is_near;
} stack_entry;

static bool give_frame(kernel_call *call, stack_entry entry)
{
    const win16_module *module = module_of_segment(call->k, entry.cs);
    entry.task = state_of(call->k)->current.handle;
    entry.module = module != NULL ? module->handle : 0;
    entry.segment = module != NULL ? module_segment_number(module, entry.cs) : 0;
    return give(call, &entry, sizeof entry);
}

static uint32_t first_frame(kernel_call *call)
{
    return give_frame(call, (stack_entry){.ss = word_argument(call, 1),
                                          .cs = word_argument(call, 2),
                                          .ip = word_argument(call, 3),
                                          .bp = word_argument(call, 4)});
}

/* Follows BP. A far function marks its frame by saving an odd BP, but not every compiler's does. */
static uint32_t next_frame(kernel_call *call)
{
    stack_entry entry;
    if (!read_cursor(call, sizeof entry, 0, &entry, sizeof entry))
        return false;
    const uint8_t *frame =
        machine_view(call->k->m, emu16_make_far(entry.ss, entry.bp & 0xFFFEU), 6);
    if (frame == NULL || (load16(frame) & 0xFFFEU) <= entry.bp)
        return false;
    const uint16_t above = load16(frame + 4);
    entry.is_near = !(load16(frame) & 1) &&
                    !((above & 7) == 7 && entry_of(call->k, above)->use == ENTRY_BLOCK &&
                      entry_of(call->k, above)->kind == EMU16_SEGMENT_CODE);
    entry.bp = load16(frame) & 0xFFFEU;
    entry.ip = load16(frame + 2);
    entry.cs = entry.is_near ? entry.cs : above;
    return give_frame(call, entry);
}

static uint32_t terminate_task(kernel_call *call)
{
    if (word_argument(call, 0) == 0 || word_argument(call, 0) == state_of(call->k)->current.handle)
        call_ok(call, task_exit(call->k, UINT8_MAX));
    return 0;
}

const service toolhelp_services[] = {
    {50, "GlobalHandleToSel", "w:w", handle_to_selector, .traits = 0},
    {51, "GlobalFirst", "pw:w", walk_blocks, .value = true},
    {52, "GlobalNext", "pw:w", walk_blocks, .value = false},
    {53, "GlobalInfo", "p:w", global_information, .traits = ZERO_FAILS},
    {54, "GlobalEntryHandle", "pw:w", block_by_handle, .traits = ZERO_FAILS},
    {55, "GlobalEntryModule", "pww:w", block_of_module, .traits = ZERO_FAILS},
    {56, "LocalInfo", "pw:w", local_information, .traits = ZERO_FAILS},
    {57, "LocalFirst", "pw:w", walk_arenas, .value = true},
    {58, "LocalNext", "p:w", walk_arenas, .value = false},
    {59, "ModuleFirst", "p:w", walk_modules, .value = true},
    {60, "ModuleNext", "p:w", walk_modules, .value = false},
    {61, "ModuleFindName", "pp:w", module_by_name, .traits = ZERO_FAILS},
    {62, "ModuleFindHandle", "pw:w", module_by_handle, .traits = ZERO_FAILS},
    {63, "TaskFirst", "p:w", first_task, .traits = 0},
    {64, "TaskNext", "p:w", serve_constant, .value = false},
    {65, "TaskFindHandle", "pw:w", task_by_handle, .traits = ZERO_FAILS},
    /* This walks a task that is asleep, and the only task is the running one. */
    {66, "StackTraceFirst", "pw:w", serve_constant, ZERO_FAILS, .value = false},
    {67, "StackTraceCSIPFirst", "pwwww:w", first_frame, .traits = ZERO_FAILS},
    {68, "StackTraceNext", "p:w", next_frame, .traits = 0},
    {71, "SystemHeapInfo", "p:w", system_heap_information, .traits = ZERO_FAILS},
    {72, "MemManInfo", "p:w", memory_information, .traits = ZERO_FAILS},
    {77, "TerminateApp", "ww:-", terminate_task, .traits = 0},
    {78, "MemoryRead", "wdpd:d", access_memory, .value = false},
    {79, "MemoryWrite", "wdpd:d", access_memory, .value = true},
    {80, "TimerCount", "p:w", timer_count, .traits = ZERO_FAILS},
    {0}};
