/* KERNEL's functions for selectors that own no memory, and for changing descriptors. */
#include "os/win16/aliases.h"
#include "os/win16/calls.h"

static uint32_t alloc_selector_array(kernel_call *call)
{
    return aliases_make_blank(call->k, call->service->name, word_argument(call, 0));
}

static bool descriptor_argument(const kernel_call *call, cpu_descriptor *descriptor)
{
    return descriptor_read(call->k, word_argument(call, 0), descriptor);
}

static uint32_t alloc_selector(kernel_call *call)
{
    cpu_descriptor descriptor;
    if (word_argument(call, 0) == 0)
        return aliases_make_blank(call->k, call->service->name, 1);
    if (!descriptor_argument(call, &descriptor))
        return 0;
    return aliases_make(call->k, call->service->name, descriptor,
                        descriptor.limit / SEGMENT_SIZE + 1);
}

static uint32_t make_alias(kernel_call *call)
{
    cpu_descriptor descriptor;
    if (!descriptor_argument(call, &descriptor))
        return 0;
    descriptor.type = (uint8_t)call->service->value;
    descriptor.limit = smaller(descriptor.limit, SEGMENT_SIZE - 1);
    return aliases_make(call->k, call->service->name, descriptor, 1);
}

static uint32_t free_selector(kernel_call *call)
{
    kernel *k = call->k;
    uint16_t first = word_argument(call, 0) | RING_3;
    if (!is_alias(k, first))
        return word_argument(call, 0);
    /* The limit says how many tiles there are. Each is freed only if its base follows the last. */
    cpu_descriptor whole = cpu_get_descriptor(k->cpu, first);
    unsigned count = 1;
    while (count <= whole.limit / SEGMENT_SIZE && is_alias(k, selector_after(first, count)) &&
           cpu_get_descriptor(k->cpu, selector_after(first, count)).base ==
               whole.base + count * SEGMENT_SIZE)
        count++;
    aliases_free(k, first, count);
    return 0;
}

static uint32_t presto_chango_selector(kernel_call *call)
{
    cpu_descriptor descriptor;
    if (!descriptor_argument(call, &descriptor))
        return 0;
    descriptor.type = descriptor.type == CPU_SEGMENT_CODE ? CPU_SEGMENT_DATA : CPU_SEGMENT_CODE;
    return descriptor_write(call->k, word_argument(call, 1), &descriptor);
}

static uint32_t long_pointer_add(kernel_call *call)
{
    uint16_t selector = emu16_segment_of(call->arguments[0]);
    cpu_descriptor descriptor;
    descriptor_read(call->k, selector, &descriptor);
    descriptor.base += call->arguments[1];
    return descriptor_write(call->k, selector, &descriptor);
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
    return descriptor_write(call->k, word_argument(call, 0), &descriptor);
}

/* Windows documents the result as always 0. */
static uint32_t set_selector_limit(kernel_call *call)
{
    cpu_descriptor descriptor;
    descriptor_argument(call, &descriptor);
    descriptor.limit = smaller(call->arguments[1], LARGEST_LIMIT);
    descriptor_write(call->k, word_argument(call, 0), &descriptor);
    return 0;
}

static uint32_t selector_access_rights(kernel_call *call)
{
    cpu_descriptor descriptor;
    if (!descriptor_argument(call, &descriptor))
        return 0;
    if (word_argument(call, 1) == 0)
        return descriptor_rights(&descriptor);
    descriptor.type = (uint8_t)type_for_rights((uint8_t)word_argument(call, 2));
    descriptor_write(call->k, word_argument(call, 0), &descriptor);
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
