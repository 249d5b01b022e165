#include "report/sarif_rules.h"

#include <string.h>

#include "base/array.h"
#include "emu16/check.h"

static const char *const descriptions[] = {
    [EMU16_FOUND_OVERRUN] = "An access goes past the end of a block or an array.",
    [EMU16_FOUND_UNDERRUN] = "An access goes before the start of a block or an array.",
    [EMU16_FOUND_USE_AFTER_FREE] = "A block is used after it was freed.",
    [EMU16_FOUND_USE_AFTER_REALLOC] = "A block's old address is used after realloc moved it.",
    [EMU16_FOUND_USE_AFTER_MOVE] = "A pointer is used after its unlocked block has moved.",
    [EMU16_FOUND_USE_AFTER_DISCARD] = "A block is used after Windows discarded it.",
    [EMU16_FOUND_USE_AFTER_TASK] = "A block is used after its task ended or its DLL was unloaded.",
    [EMU16_FOUND_DOUBLE_FREE] = "A block is freed twice.",
    [EMU16_FOUND_INTERIOR_FREE] = "A pointer into the middle of a block is freed.",
    [EMU16_FOUND_FOREIGN_FREE] = "A pointer that no allocator returned is freed.",
    [EMU16_FOUND_MISMATCHED_FREE] = "A block is freed by a function of another family.",
    [EMU16_FOUND_LOCKED_FREE] = "A block is freed while it is locked.",
    [EMU16_FOUND_MCB_WRITE] = "A write damages one of DOS's memory control blocks.",
    [EMU16_FOUND_WILD_ACCESS] = "An access goes to memory that is not the program's.",
    [EMU16_FOUND_NULL_POINTER] = "A null pointer is used.",
    [EMU16_FOUND_SEGMENT_WRAP] = "An offset wraps round the end of its segment.",
    [EMU16_FOUND_STACK_OVERFLOW] = "The stack grows past its limit.",
    [EMU16_FOUND_LEAK] = "Memory or a Windows object is lost without being freed.",
    [EMU16_FOUND_REACHABLE] = "A block is never freed, but is still pointed to at exit.",
    [EMU16_FOUND_STALE_HANDLE] = "A handle is used after its block or object was destroyed.",
    [EMU16_FOUND_WRONG_HANDLE] = "A function is given a handle of the wrong kind, or no handle.",
    [EMU16_FOUND_EXTRA_UNLOCK] = "A block is unlocked more often than it was locked.",
    [EMU16_FOUND_LEFT_LOCKED] = "A block is locked and never unlocked.",
    [EMU16_FOUND_SELECTED_DELETE] =
        "A GDI object is deleted while a device context has it selected.",
    [EMU16_FOUND_OVERLAP] = "The source and the destination of a copy overlap.",
    [EMU16_FOUND_USE_AFTER_RETURN] = "A local variable is used after its function returned.",
    [EMU16_FOUND_SMASHED_RETURN] = "A write changes a return address.",
    [EMU16_FOUND_WILD_JUMP] = "A call, return or jump goes to something that is not code.",
    [EMU16_FOUND_STACK_SEGMENT] = "A near pointer to the stack is used with another segment.",
    [EMU16_FOUND_DANGLING_VECTOR] = "An interrupt vector is left pointing into freed memory.",
    [EMU16_FOUND_OPEN_FILE] = "A file is still open at exit.",
    [EMU16_FOUND_UNINITIALISED] = "A value that was never set decides what the program does.",
    [EMU16_FOUND_USE_AFTER_UNMAP] = "An EMS page is used after it was mapped out.",
};

static json_t *rule_of(const char *id, const char *description, bool is_note)
{
    return json_pack("{ss s{ss} s{ss} s{ss+} s{ss}}", "id", id, "shortDescription", "text",
                     description, "fullDescription", "text", description, "help", "text",
                     description, " emu16's manual explains each kind, in checker.md.",
                     "defaultConfiguration", "level", is_note ? "note" : "error");
}

json_t *sarif_rules(void)
{
    json_t *rules = json_array();
    const char *name;
    for (emu16_finding_kind kind = 0; strcmp(name = emu16_finding_kind_name(kind), "unknown") != 0;
         kind++) {
        const bool is_described = kind < COUNT_OF(descriptions) && descriptions[kind] != NULL;
        rules = value_append(
            rules, rule_of(name, is_described ? descriptions[kind] : name,
                           kind == EMU16_FOUND_REACHABLE || kind == EMU16_FOUND_OPEN_FILE));
    }
    rules = value_append(rules, rule_of(RULE_FAULT, "The program ends in a fault.", false));
    rules = value_append(rules, rule_of(RULE_HANG, "The program does not come to an end.", false));
    return value_append(
        rules, rule_of(RULE_GROWTH, "A command holds more each time that it is chosen.", false));
}
