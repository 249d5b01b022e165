#include "check/idioms.h"

#include <string.h>

#include "base/array.h"
#include "decode/opcodes.h"

/* How many instructions after the first may still belong to an idiom. */
#define LOOK_AHEAD 6
#define MAX_EXAMINED 2000U

static instruction next_after(emu16 *m, const instruction *i)
{
    return cpu_decode(machine_cpu(m), instruction_end(i));
}

static bool is_string_routine(const char *name)
{
    if (name == NULL)
        return false;
    name += strspn(name, "_");
    name += strncasecmp(name + (*name != '\0'), "str", 3) == 0 && strchr("fnlFNL", *name) != NULL;
    static const char *const endings[] = {"cpy", "cat", "cmp", "len", "chr", "dup", "str", "coll"};
    for (size_t i = 0; strncasecmp(name, "str", 3) == 0 && i < COUNT_OF(endings); i++) {
        if (strlen(name) <= strlen("strnicoll") && strcasestr(name + 3, endings[i]) != NULL)
            return true;
    }
    return false;
}

static bool is_byte_of(const operand *o, register_index name, bool is_high)
{
    return operand_is_register(o, name) && o->size == 1 && o->is_high_byte == is_high;
}

static bool clears_high_byte(const instruction *i, register_index name)
{
    if (i->operation == OPERATION_AND)
        return operand_is_register(&i->operands[0], name) && i->operands[0].size == 2 &&
               i->operands[1].kind == OPERAND_CONSTANT &&
               (uint16_t)i->operands[1].value <= UINT8_MAX;
    return is_byte_of(&i->operands[0], name, true) &&
           (i->operation == OPERATION_XOR || i->operation == OPERATION_SUB ||
            i->operation == OPERATION_MOV);
}

static bool tests_low_byte(const instruction *i, register_index name)
{
    return is_byte_of(&i->operands[0], name, false) &&
           (i->operation == OPERATION_COMPARE || i->operation == OPERATION_OR ||
            i->operation == OPERATION_AND);
}

bool idiom_uses_low_byte_only(emu16 *m, const instruction *load, bool low_byte_is_zero)
{
    if (is_string_routine(emu16_locate(m, load->address).symbol.name))
        return true;
    if (load->timing.opcode == OPCODE_CMPSW || load->timing.opcode == OPCODE_SCASW)
        return low_byte_is_zero;
    if (load->operation != OPERATION_MOV && load->operation != OPERATION_LODS)
        return false;
    const register_index name = load->operands[0].base;
    instruction next = *load;
    for (int i = 0; i < LOOK_AHEAD; i++) {
        next = next_after(m, &next);
        if ((i == 0 && clears_high_byte(&next, name)) ||
            (low_byte_is_zero && tests_low_byte(&next, name)))
            return true;
    }
    return false;
}

bool idiom_keeps_high_byte(emu16 *m, const instruction *i, const emu16_access *access)
{
    const uint8_t *old = cpu_peek(machine_cpu(m), access->address);
    return (i->operation == OPERATION_AND || i->operation == OPERATION_OR) && access->size == 2 &&
           i->operands[0].kind == OPERAND_MEMORY && access->value >> 8 == old[1];
}

/* Whether `later` has a memory operand whose displacement is `distance` from that of `first`. */
static bool is_displaced_by(const instruction *first, const instruction *later, int distance)
{
    const operand *memory = instruction_memory(later);
    return memory->kind == OPERAND_MEMORY &&
           (int16_t)(memory->value - instruction_memory(first)->value) == distance;
}

bool idiom_pushes_structure(emu16 *m, const instruction *first, uint32_t access_size)
{
    instruction next = *first;
    bool pushes = next.operation == OPERATION_PUSH;
    bool goes_down = access_size == 4;
    for (int i = 0; i < LOOK_AHEAD && !goes_down && !flow_is_call(next.timing.flow); i++) {
        next = next_after(m, &next);
        pushes |= next.operation == OPERATION_PUSH;
        goes_down =
            instruction_memory(&next)->base != REGISTER_BP && is_displaced_by(first, &next, -2);
    }
    return pushes && goes_down;
}

bool idiom_stores_both_halves(emu16 *m, const instruction *first)
{
    const instruction second = next_after(m, first);
    const instruction third = next_after(m, &second);
    return is_displaced_by(first, &second, 2) || is_displaced_by(first, &third, 2);
}

/* Whether one can run after the other, which two cases of a switch do not. */
static bool are_on_one_path(emu16 *m, const instruction *a, const instruction *b)
{
    const emu16_far end = larger(a->address, b->address);
    instruction i = a->address < b->address ? *a : *b;
    for (unsigned n = 0; n < LOOK_AHEAD * 2 && i.address < end; n++) {
        if (i.target > i.address && i.target <= end)
            i = cpu_decode(machine_cpu(m), i.target);
        else if (flow_goes_on(i.timing.flow))
            i = next_after(m, &i);
        else
            return false;
    }
    return true;
}

bool idiom_takes_both_halves(emu16 *m, emu16_far start, const instruction *load, bool is_low_half)
{
    const int32_t reach = LOOK_AHEAD * 2;
    instruction other = cpu_decode(machine_cpu(m), start);
    for (unsigned n = 0; n < MAX_EXAMINED && other.address <= load->address + reach; n++) {
        if (other.address + reach >= load->address &&
            is_displaced_by(load, &other, is_low_half ? 2 : -2) &&
            instruction_memory(&other)->base == instruction_memory(load)->base &&
            are_on_one_path(m, load, &other))
            return true;
        other = next_after(m, &other);
    }
    return false;
}

static bool loads_stack_pointer(const instruction *i)
{
    const operand *to = &i->operands[0];
    const operand *from = &i->operands[1];
    if (i->operation == OPERATION_XCHG || i->operation == OPERATION_LOAD_FAR)
        return operand_is_register(to, REGISTER_SP) || operand_is_register(from, REGISTER_SP);
    return i->operation == OPERATION_MOV &&
           (operand_is_register(to, REGISTER_SS) ||
            (operand_is_register(to, REGISTER_SP) && !operand_is_register(from, REGISTER_BP)));
}

bool idiom_switches_stacks(emu16 *m, const emu16_far *frames, size_t count)
{
    /* The caller's call shows where a function that has no symbol starts. */
    emu16_far at = emu16_locate(m, frames[0]).symbol.address;
    const emu16_far called = count > 1 ? cpu_decode(machine_cpu(m), frames[1]).target : 0;
    if (called <= frames[0] && called > at)
        at = called;
    if (emu16_segment_of(at) != emu16_segment_of(frames[0]))
        return true;
    for (unsigned n = 0; n < MAX_EXAMINED && at < frames[0]; n++) {
        const instruction i = cpu_decode(machine_cpu(m), at);
        if (loads_stack_pointer(&i))
            return true;
        at = instruction_end(&i);
    }
    return at != frames[0];
}
