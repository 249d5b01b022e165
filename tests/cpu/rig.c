#include "rig.h"

#include <string.h>

emu16_address add_segment(cpu *c, uint16_t selector, cpu_segment_type type, uint32_t size)
{
    const emu16_address store = cpu_store_alloc(c, size);
    assert_int_not_equal(store, 0);
    cpu_set_descriptor(c, selector,
                       &(cpu_descriptor){.base = store, .limit = size - 1, .type = (uint8_t)type});
    return store;
}

emu16_address address_of(cpu *c, uint16_t segment, uint16_t offset)
{
    emu16_address address = 0;
    assert_int_equal(cpu_translate(c, emu16_make_far(segment, offset), 1, false, &address),
                     EMU16_FAULT_NONE);
    return address;
}

cpu *rig_with(cpu_mode mode, const uint8_t *code, size_t size)
{
    emu16_error error;
    cpu *c = cpu_create(mode, mode == CPU_PROTECTED ? CPU_GUEST_MEMORY_SIZE : 0, &error);
    if (c == NULL)
        fail_msg("%s", error.message);
    if (mode == CPU_PROTECTED) {
        add_segment(c, CODE, CPU_SEGMENT_CODE, (uint32_t)size);
        add_segment(c, DATA, CPU_SEGMENT_DATA, DATA_SIZE);
        add_segment(c, STACK, CPU_SEGMENT_DATA, STACK_SIZE);
    }
    memcpy(cpu_poke(c, address_of(c, CODE, 0), (uint32_t)size), code, size);
    *cpu_registers(c) = (emu16_registers){
        .cs = CODE, .ds = DATA, .es = DATA, .ss = STACK, .sp = STACK_SIZE, .flags = 0x3202};
    return c;
}

void run_to_int_3(cpu *c)
{
    const cpu_event event = cpu_run(c, UINT64_MAX);
    assert_int_equal(event.fault.kind, EMU16_FAULT_NONE);
    assert_int_equal(event.kind, CPU_EVENT_INTERRUPT);
    assert_int_equal(event.vector, 3);
}

uint16_t writable_code(cpu *c, cpu_mode mode)
{
    if (mode != CPU_PROTECTED)
        return CODE;
    cpu_descriptor alias = cpu_get_descriptor(c, CODE);
    alias.type = CPU_SEGMENT_DATA;
    cpu_set_descriptor(c, SPARE, &alias);
    return SPARE;
}

void ignore_access(void *context, const emu16_access *access)
{
    (void)context;
    (void)access;
}

void assert_same_bytes(cpu *a, cpu *b, uint16_t segment, uint32_t size)
{
    assert_memory_equal(cpu_peek(a, address_of(a, segment, 0)),
                        cpu_peek(b, address_of(b, segment, 0)), size);
}

void assert_same_state(cpu *a, cpu *b)
{
    const emu16_counts counts[] = {cpu_counts(a), cpu_counts(b)};
    assert_memory_equal(cpu_registers(a), cpu_registers(b), sizeof(emu16_registers));
    assert_memory_equal(&counts[0], &counts[1], sizeof *counts);
    assert_same_bytes(a, b, DATA, DATA_SIZE);
}
