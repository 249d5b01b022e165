/* KERNEL's functions for selectors that own no memory, and for changing descriptors. */
#include "os/win16/blocks.h"
#include "os/win16/calls.h"
#include "os/win16/selectors.h"

#define LARGEST_LIMIT 0xFFFFFFU

/* The access byte of a present ring 3 segment, and its bits. */
#define RIGHTS_PRESENT_USER 0xF1U
#define RIGHTS_CODE 0x08U
#define RIGHTS_OPEN 0x02U /* writable data or readable code */

static bool is_in_use(const kernel *k, uint16_t selector)
{
    return is_ldt_selector(selector) && entry_of(k, selector)->use != ENTRY_FREE;
}

/* KERNEL's own descriptors are not the guest's to change. */
static bool is_changeable(const kernel *k, uint16_t selector)
{
    return is_in_use(k, selector) && entry_of(k, selector)->kind != EMU16_SEGMENT_SYSTEM &&
           cpu_get_descriptor(k->cpu, selector).type != CPU_SEGMENT_UNUSED;
}

/* Makes `count` selectors, each starting 64 KiB after the last, as far as the limit reaches. */
static uint16_t make_bare(kernel *k, cpu_descriptor descriptor, unsigned count)
{
    uint16_t first = selectors_take(k, count);
    for (unsigned i = 0; first != 0 && i < count; i++) {
        uint16_t selector = selector_after(first, i);
        *edit_entry(k, selector) = (ldt_entry){.use = ENTRY_BARE,
                                               .kind = EMU16_SEGMENT_ALIAS,
                                               .owner = state_of(k)->current.handle,
                                               .selectors = 1};
        cpu_set_descriptor(k->cpu, selector, &descriptor);
        block_tell(k, selector, EMU16_BLOCK_ALLOCATED, EMU16_CAUSE_REQUEST);
        if (descriptor.limit >= SEGMENT_SIZE) {
            descriptor.base += SEGMENT_SIZE;
            descriptor.limit -= SEGMENT_SIZE;
        }
    }
    return first;
}

static const cpu_descriptor blank = {.type = CPU_SEGMENT_DATA};

static uint32_t alloc_selector_array(kernel_call *call)
{
    return make_bare(call->k, blank, word_argument(call, 0));
}

static bool descriptor_argument(const kernel_call *call, cpu_descriptor *descriptor)
{
    *descriptor = cpu_get_descriptor(call->k->cpu, word_argument(call, 0));
    return is_in_use(call->k, word_argument(call, 0)) && descriptor->type != CPU_SEGMENT_UNUSED;
}

static uint32_t alloc_selector(kernel_call *call)
{
    cpu_descriptor descriptor = blank;
    if (word_argument(call, 0) != 0 && !descriptor_argument(call, &descriptor))
        return 0;
    return make_bare(call->k, descriptor, descriptor.limit / SEGMENT_SIZE + 1);
}

static uint32_t make_alias(kernel_call *call)
{
    cpu_descriptor descriptor;
    if (!descriptor_argument(call, &descriptor))
        return 0;
    descriptor.type = (uint8_t)call->service->value;
    descriptor.limit = smaller(descriptor.limit, SEGMENT_SIZE - 1);
    return make_bare(call->k, descriptor, 1);
}

static bool is_alias(const kernel *k, uint16_t selector)
{
    return is_in_use(k, selector) && entry_of(k, selector)->kind == EMU16_SEGMENT_ALIAS;
}

static uint32_t free_selector(kernel_call *call)
{
    kernel *k = call->k;
    uint16_t first = word_argument(call, 0) | 3U;
    if (!is_alias(k, first))
        return word_argument(call, 0);
    /* The limit says how many tiles there are. Each is freed only if its base follows the last. */
    cpu_descriptor whole = cpu_get_descriptor(k->cpu, first);
    unsigned count = 1;
    while (count <= whole.limit / SEGMENT_SIZE && is_alias(k, selector_after(first, count)) &&
           cpu_get_descriptor(k->cpu, selector_after(first, count)).base ==
               whole.base + count * SEGMENT_SIZE)
        count++;
    for (unsigned i = 0; i < count; i++) {
        block_tell(k, selector_after(first, i), EMU16_BLOCK_FREED, EMU16_CAUSE_REQUEST);
        cpu_set_descriptor(k->cpu, selector_after(first, i), &(cpu_descriptor){0});
    }
    selectors_return(k, first, count);
    return 0;
}

/* Returns the selector, or 0 if it may not be changed. */
static uint16_t change(kernel *k, uint16_t selector, const cpu_descriptor *descriptor)
{
    if (!is_changeable(k, selector))
        return 0;
    cpu_set_descriptor(k->cpu, selector | 3U, descriptor);
    return selector;
}

static uint32_t presto_chango_selector(kernel_call *call)
{
    cpu_descriptor descriptor;
    if (!descriptor_argument(call, &descriptor))
        return 0;
    descriptor.type = descriptor.type == CPU_SEGMENT_CODE ? CPU_SEGMENT_DATA : CPU_SEGMENT_CODE;
    return change(call->k, word_argument(call, 1), &descriptor);
}

static uint32_t long_pointer_add(kernel_call *call)
{
    uint16_t selector = emu16_segment_of(call->arguments[0]);
    cpu_descriptor descriptor = cpu_get_descriptor(call->k->cpu, selector);
    descriptor.base += call->arguments[1];
    return change(call->k, selector, &descriptor);
}

static uint32_t get_selector_base(kernel_call *call)
{
    cpu_descriptor descriptor;
    return descriptor_argument(call, &descriptor) ? descriptor.base : 0;
}

static uint32_t get_selector_limit(kernel_call *call)
{
    cpu_descriptor descriptor;
    return descriptor_argument(call, &descriptor) ? descriptor.limit : 0;
}

static uint32_t set_selector_base(kernel_call *call)
{
    cpu_descriptor descriptor;
    descriptor_argument(call, &descriptor);
    descriptor.base = call->arguments[1];
    return change(call->k, word_argument(call, 0), &descriptor);
}

/* Windows documents the result as always 0. */
static uint32_t set_selector_limit(kernel_call *call)
{
    cpu_descriptor descriptor;
    descriptor_argument(call, &descriptor);
    descriptor.limit = smaller(call->arguments[1], LARGEST_LIMIT);
    change(call->k, word_argument(call, 0), &descriptor);
    return 0;
}

static uint32_t selector_access_rights(kernel_call *call)
{
    cpu_descriptor descriptor;
    if (!descriptor_argument(call, &descriptor))
        return 0;
    if (word_argument(call, 1) == 0)
        return RIGHTS_PRESENT_USER | (descriptor.type == CPU_SEGMENT_CODE ? RIGHTS_CODE : 0) |
               (descriptor.type == CPU_SEGMENT_READ_ONLY ? 0 : RIGHTS_OPEN);
    uint16_t rights = word_argument(call, 2);
    if (rights & RIGHTS_CODE)
        descriptor.type = CPU_SEGMENT_CODE;
    else
        descriptor.type = rights & RIGHTS_OPEN ? CPU_SEGMENT_DATA : CPU_SEGMENT_READ_ONLY;
    change(call->k, word_argument(call, 0), &descriptor);
    return 0;
}

const service selector_services[] = {
    {170, "AllocCStoDSAlias", "w:w", make_alias, ZERO_FAILS, .value = CPU_SEGMENT_DATA},
    {171, "AllocDStoCSAlias", "w:w", make_alias, ZERO_FAILS, .value = CPU_SEGMENT_CODE},
    {172, "AllocAlias", "w:w", make_alias, ZERO_FAILS, .value = CPU_SEGMENT_DATA},
    {175, "AllocSelector", "w:w", alloc_selector, .traits = ZERO_FAILS},
    {176, "FreeSelector", "w:w", free_selector, .traits = NONZERO_FAILS | FREES},
    {177, "PrestoChangoSelector", "ww:w", presto_chango_selector, .traits = ZERO_FAILS},
    {180, "LongPtrAdd", "pd:-", long_pointer_add, .traits = ZERO_FAILS},
    {186, "GetSelectorBase", "w:d", get_selector_base, .traits = 0},
    {187, "SetSelectorBase", "wd:w", set_selector_base, .traits = ZERO_FAILS},
    {188, "GetSelectorLimit", "w:d", get_selector_limit, .traits = 0},
    {189, "SetSelectorLimit", "wd:w", set_selector_limit, .traits = 0},
    {196, "SelectorAccessRights", "www:w", selector_access_rights, .traits = 0},
    {206, "AllocSelectorArray", "w:w", alloc_selector_array, .traits = ZERO_FAILS},
    {0}};
