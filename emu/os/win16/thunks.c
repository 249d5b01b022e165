/* The thunks of MakeProcInstance. A task has one code segment for them, while it has any. */
#include "base/bytes.h"
#include "decode/opcodes.h"
#include "os/win16/blocks.h"
#include "os/win16/loader.h"
#include "os/win16/objects.h"
#include "os/win16/stubs.h"
#include "os/win16/tasks.h"

#define THUNK_SIZE 8U
#define THUNK_TARGET_AT 4U
#define THUNK_COUNT 512U
#define INVALID_OPCODE 0x0B0FU /* UD2 */

/* A program's exports look for their DGROUP in AX: a thunk loads it and jumps on. */
static uint32_t make_proc_instance(kernel_call *call)
{
    kernel *k = call->k;
    emu16_far function = call->arguments[0];
    uint16_t instance = word_argument(call, 1) ? word_argument(call, 1) : call->registers->ds;
    const win16_module *module = module_of_segment(k, instance);
    if (module == NULL || function == 0)
        return 0;
    if (module->is_library)
        return function;
    if (!machine_grants_object(k->m, call->service->name, THUNK_SIZE))
        return 0;
    if (state_of(k)->thunks == 0)
        edit_state(k)->thunks =
            block_create(k, &(block_request){.size = THUNK_COUNT * THUNK_SIZE,
                                             .owner = state_of(k)->current.handle,
                                             .kind = EMU16_SEGMENT_SYSTEM,
                                             .type = CPU_SEGMENT_CODE});
    uint16_t thunks = state_of(k)->thunks;
    for (uint16_t at = 0; thunks != 0 && at < THUNK_COUNT * THUNK_SIZE; at += THUNK_SIZE) {
        emu16_address address = entry_of(k, thunks)->store + at;
        if (*(const uint8_t *)cpu_peek(k->cpu, address) == OPCODE_MOV_AX)
            continue;
        uint8_t *thunk = cpu_poke(k->cpu, address, THUNK_SIZE);
        thunk[0] = OPCODE_MOV_AX;
        store16(thunk + 1, module->data_segment);
        thunk[3] = OPCODE_JMP_FAR;
        store32(thunk + THUNK_TARGET_AT, function);
        object_record(k, EMU16_OBJECT_THUNK, emu16_make_far(thunks, at));
        return emu16_make_far(thunks, at);
    }
    return 0;
}

static uint32_t free_proc_instance(kernel_call *call)
{
    kernel *k = call->k;
    const emu16_far thunk = call->arguments[0];
    const uint16_t segment = emu16_segment_of(thunk);
    if (!object_forget(k, KIND(THUNK), thunk)) {
        if (segment != 0 &&
            (segment == state_of(k)->thunks || segment == state_of(k)->former_thunks) &&
            module_of_segment(k, segment) == NULL)
            object_tell_misuse(call, emu16_offset_of(thunk), EMU16_OBJECT_UNKNOWN,
                               "a thunk that is not yet freed");
        return 0;
    }
    /* The thunk becomes an invalid opcode, so that a late call faults. */
    store16(cpu_poke(k->cpu, entry_of(k, segment)->store + emu16_offset_of(thunk), 2),
            INVALID_OPCODE);
    /* A dialog that frees its thunk must leave the count of selectors as it found it. */
    if (objects_count(k, KIND(THUNK)) == 0) {
        block_free(k, segment, EMU16_CAUSE_OTHER);
        edit_state(k)->former_thunks = segment;
        edit_state(k)->thunks = 0;
    }
    return 0;
}

const char *thunk_function_name(const kernel *k, emu16_far thunk)
{
    const uint8_t *code = machine_view(k->m, thunk, THUNK_SIZE);
    const emu16_location target =
        emu16_locate(k->m, code != NULL ? load32(code + THUNK_TARGET_AT) : 0);
    return target.offset == 0 ? target.symbol.name : NULL;
}

const service thunk_services[] = {
    {51, "MakeProcInstance", "pw:p", make_proc_instance, .traits = ZERO_FAILS},
    {52, "FreeProcInstance", "p:-", free_proc_instance, .traits = 0},
    {0}};
