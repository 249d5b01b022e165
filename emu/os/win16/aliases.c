#include "os/win16/aliases.h"

#include "os/win16/blocks.h"
#include "os/win16/objects.h"
#include "os/win16/selectors.h"

/* The access byte of a present ring 3 segment, and its bits. */
#define RIGHTS_PRESENT_USER 0xF1U
#define RIGHTS_CODE 0x08U
#define RIGHTS_OPEN 0x02U /* writable data or readable code */

/* Added to the base of a stranded alias, it leads past all memory. */
#define STRANDED 0x80000000U

static uint16_t make(kernel *k, const char *asker, cpu_descriptor descriptor, unsigned count,
                     emu16_object_kind kind)
{
    if (!machine_grants_object(k->m, asker, count * DESCRIPTOR_SIZE))
        return 0;
    const uint16_t first = selectors_take(k, count);
    for (unsigned i = 0; first != 0 && i < count; i++) {
        const uint16_t selector = selector_after(first, i);
        *edit_entry(k, selector) = (ldt_entry){.use = ENTRY_BARE,
                                               .kind = EMU16_SEGMENT_ALIAS,
                                               .owner = state_of(k)->current.handle,
                                               .selectors = 1};
        cpu_set_descriptor(k->cpu, selector, &descriptor);
        block_tell(k, selector, EMU16_BLOCK_ALLOCATED, EMU16_CAUSE_REQUEST);
        edit_entry(k, selector)->record = object_record(k, kind, selector);
        if (descriptor.limit >= SEGMENT_SIZE) {
            descriptor.base += SEGMENT_SIZE;
            descriptor.limit -= SEGMENT_SIZE;
        }
    }
    return first;
}

uint16_t aliases_make_blank(kernel *k, const char *asker, unsigned count)
{
    return make(k, asker, (cpu_descriptor){.type = CPU_SEGMENT_DATA}, count, EMU16_OBJECT_SELECTOR);
}

uint16_t aliases_make(kernel *k, const char *asker, cpu_descriptor descriptor, unsigned count)
{
    return make(k, asker, descriptor, count, EMU16_OBJECT_ALIAS);
}

static bool is_in_use(const kernel *k, uint16_t selector)
{
    return is_ldt_selector(selector) && entry_of(k, selector)->use != ENTRY_FREE;
}

bool is_alias(const kernel *k, uint16_t selector)
{
    return is_in_use(k, selector) && entry_of(k, selector)->kind == EMU16_SEGMENT_ALIAS;
}

void aliases_free(kernel *k, uint16_t first, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const uint16_t selector = selector_after(first, i);
        block_tell(k, selector, EMU16_BLOCK_FREED, EMU16_CAUSE_REQUEST);
        object_forget_id(k, entry_of(k, selector)->record);
        cpu_set_descriptor(k->cpu, selector, &(cpu_descriptor){0});
    }
    selectors_return(k, first, count);
}

uint16_t selector_for_segment(kernel *k, uint16_t segment)
{
    const cpu_descriptor wanted = {segment * 16U, UINT16_MAX, CPU_SEGMENT_DATA, false};
    uint16_t selector = 0;
    while ((selector = selectors_next(k, selector)) != 0) {
        const cpu_descriptor has = cpu_get_descriptor(k->cpu, selector);
        if (entry_of(k, selector)->use == ENTRY_BARE && !is_alias(k, selector) &&
            has.base == wanted.base && has.limit == wanted.limit && has.type == wanted.type)
            return selector;
    }
    selector = selectors_take(k, 1);
    if (selector != 0) {
        *edit_entry(k, selector) =
            (ldt_entry){.use = ENTRY_BARE, .kind = EMU16_SEGMENT_SYSTEM, .selectors = 1};
        cpu_set_descriptor(k->cpu, selector, &wanted);
    }
    return selector;
}

bool descriptor_read(kernel *k, uint16_t selector, cpu_descriptor *descriptor)
{
    if (k->is_hostile && is_in_use(k, selector))
        block_expose(k, selector);
    *descriptor = cpu_get_descriptor(k->cpu, selector);
    if (is_in_use(k, selector) && entry_of(k, selector)->is_stranded)
        descriptor->base -= STRANDED;
    return is_in_use(k, selector) && descriptor->type != CPU_SEGMENT_UNUSED;
}

/* KERNEL's own descriptors are not the guest's to change. */
uint16_t descriptor_write(kernel *k, uint16_t selector, const cpu_descriptor *descriptor)
{
    cpu_descriptor old;
    if (!descriptor_read(k, selector, &old) || entry_of(k, selector)->kind == EMU16_SEGMENT_SYSTEM)
        return 0;
    edit_entry(k, selector)->is_stranded = false;
    cpu_set_descriptor(k->cpu, selector | RING_3, descriptor);
    return selector;
}

uint8_t descriptor_rights(const cpu_descriptor *descriptor)
{
    return RIGHTS_PRESENT_USER | (descriptor->type == CPU_SEGMENT_CODE ? RIGHTS_CODE : 0) |
           (descriptor->type == CPU_SEGMENT_READ_ONLY ? 0 : RIGHTS_OPEN);
}

cpu_segment_type type_for_rights(uint8_t rights)
{
    if (rights & RIGHTS_CODE)
        return CPU_SEGMENT_CODE;
    return rights & RIGHTS_OPEN ? CPU_SEGMENT_DATA : CPU_SEGMENT_READ_ONLY;
}

/* Steps `*id`, from 0, through the records of the aliases that start in `place`. 0 after the last.
 */
static uint16_t next_alias_into(const kernel *k, uint16_t *id, emu16_block_place place)
{
    uint32_t selector;
    while (object_next_record(k, KIND(SELECTOR) | KIND(ALIAS), id, &selector)) {
        if (cpu_get_descriptor(k->cpu, (uint16_t)selector).base - place.address < place.size)
            return (uint16_t)selector;
    }
    return 0;
}

void aliases_strand(kernel *k, emu16_block_place old, emu16_block_change change)
{
    if (!k->delays_reuse)
        return;
    for (uint16_t id = 0, alias; (alias = next_alias_into(k, &id, old)) != 0;) {
        cpu_descriptor descriptor = cpu_get_descriptor(k->cpu, alias);
        const emu16_handle_event event = {.use = EMU16_HANDLE_STRANDED,
                                          .handle = alias,
                                          .pointer = old.pointer,
                                          .change = change,
                                          .offset = descriptor.base - old.address};
        descriptor.base += STRANDED;
        cpu_set_descriptor(k->cpu, alias, &descriptor);
        edit_entry(k, alias)->is_stranded = true;
        machine_note_handle(k->m, &event);
    }
}

void aliases_follow(kernel *k, emu16_block_place old, emu16_address store)
{
    for (uint16_t id = 0, alias; (alias = next_alias_into(k, &id, old)) != 0;) {
        cpu_descriptor descriptor = cpu_get_descriptor(k->cpu, alias);
        descriptor.base += store - old.address;
        cpu_set_descriptor(k->cpu, alias, &descriptor);
    }
}
