/* Findings as text. */
#include "emu16/check.h"

#include <inttypes.h>

#include "alloc/stacks.h"
#include "base/array.h"
#include "base/text.h"

const char *emu16_finding_kind_name(emu16_finding_kind kind)
{
    static const char *const names[] = {
        [EMU16_FOUND_OVERRUN] = "overrun",
        [EMU16_FOUND_UNDERRUN] = "underrun",
        [EMU16_FOUND_USE_AFTER_FREE] = "use-after-free",
        [EMU16_FOUND_USE_AFTER_REALLOC] = "use-after-realloc",
        [EMU16_FOUND_USE_AFTER_MOVE] = "use-after-move",
        [EMU16_FOUND_USE_AFTER_DISCARD] = "use-after-discard",
        [EMU16_FOUND_USE_AFTER_TASK] = "use-after-task",
        [EMU16_FOUND_DOUBLE_FREE] = "double-free",
        [EMU16_FOUND_INTERIOR_FREE] = "interior-free",
        [EMU16_FOUND_FOREIGN_FREE] = "foreign-free",
        [EMU16_FOUND_MISMATCHED_FREE] = "mismatched-free",
        [EMU16_FOUND_LOCKED_FREE] = "locked-free",
        [EMU16_FOUND_MCB_WRITE] = "mcb-write",
        [EMU16_FOUND_WILD_ACCESS] = "wild-access",
        [EMU16_FOUND_NULL_POINTER] = "null-pointer",
        [EMU16_FOUND_SEGMENT_WRAP] = "segment-wrap",
        [EMU16_FOUND_STACK_OVERFLOW] = "stack-overflow",
        [EMU16_FOUND_LEAK] = "leak",
        [EMU16_FOUND_REACHABLE] = "reachable",
        [EMU16_FOUND_STALE_HANDLE] = "stale-handle",
        [EMU16_FOUND_WRONG_HANDLE] = "wrong-handle",
        [EMU16_FOUND_EXTRA_UNLOCK] = "extra-unlock",
        [EMU16_FOUND_LEFT_LOCKED] = "left-locked",
        [EMU16_FOUND_SELECTED_DELETE] = "selected-delete",
        [EMU16_FOUND_OVERLAP] = "overlap",
        [EMU16_FOUND_USE_AFTER_RETURN] = "use-after-return",
        [EMU16_FOUND_SMASHED_RETURN] = "smashed-return",
        [EMU16_FOUND_WILD_JUMP] = "wild-jump",
        [EMU16_FOUND_STACK_SEGMENT] = "stack-segment",
        [EMU16_FOUND_DANGLING_VECTOR] = "dangling-vector",
        [EMU16_FOUND_OPEN_FILE] = "open-file",
        [EMU16_FOUND_UNINITIALISED] = "uninitialised",
        [EMU16_FOUND_USE_AFTER_UNMAP] = "use-after-unmap",
    };
    return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}

static void write_titled(const char *title, const emu16_stack *stack, emu16_writer out)
{
    if (stack->count != 0)
        text_print(out, "  %s:\n", title);
    stacks_write(stack, out);
}

void emu16_write_finding(const emu16_finding *finding, emu16_writer out)
{
    const emu16_finding_kind kind = finding->kind;
    text_print(out, "%s%s: %s\n", finding->is_note ? "note: " : "", emu16_finding_kind_name(kind),
               finding->message);
    if (finding->instruction[0] != '\0')
        text_print(out, "  by the instruction \"%s\":\n", finding->instruction);
    stacks_write(&finding->where, out);
    if (finding->block == 0 &&
        (kind == EMU16_FOUND_STALE_HANDLE || kind == EMU16_FOUND_WRONG_HANDLE ||
         kind == EMU16_FOUND_SELECTED_DELETE)) {
        write_titled("the object was destroyed at", &finding->freed, out);
        write_titled("the object was made at", &finding->allocated, out);
        return;
    }
    write_titled(kind == EMU16_FOUND_USE_AFTER_MOVE      ? "the block was moved at"
                 : kind == EMU16_FOUND_USE_AFTER_DISCARD ? "the block was discarded at"
                 : kind == EMU16_FOUND_USE_AFTER_UNMAP   ? "the page was mapped out at"
                                                         : "the block was freed at",
                 &finding->freed, out);
    write_titled(kind == EMU16_FOUND_UNINITIALISED
                     ? "the value comes from memory that was allocated at"
                     : "the block was allocated at",
                 &finding->allocated, out);
}
