/*
 * Metafiles, which can be made, played and deleted. No drawing is recorded, so a call that would
 * hand a recording to the program stops the run.
 */
#include "os/win16/blocks.h"
#include "os/win16/gdi/dc.h"

typedef struct metafile {
    uint16_t block; /* the global handle that SetMetaFileBits was given, or 0 */
} metafile;

static uint32_t create_metafile(kernel_call *call)
{
    if (call->arguments[0] == 0)
        return dc_create(call, DC_METAFILE, (gdi_point){INT16_MAX, INT16_MAX});
    call_ok(call, machine_unsupported(call->k->m, "GDI.CreateMetaFile with a file", call->caller));
    return 0;
}

static uint32_t close_metafile(kernel_call *call)
{
    if (dc_argument(call)->use != DC_METAFILE) {
        object_tell_misuse(call, word_argument(call, 0), EMU16_OBJECT_WRONG_KIND,
                           "one from CreateMetaFile");
        return 0;
    }
    object_destroy(call->k, word_argument(call, 0));
    return object_create(call, EMU16_OBJECT_METAFILE, sizeof(metafile));
}

static uint32_t set_bits(kernel_call *call)
{
    const metafile made = {word_argument(call, 0)};
    return block_find(call->k, made.block) != 0
               ? gdi_create(call, EMU16_OBJECT_METAFILE, &made, sizeof made)
               : 0;
}

static uint16_t block_argument(const kernel_call *call)
{
    return OBJECT_DATA(call->k, word_argument(call, 0), metafile)->block;
}

static uint32_t get_bits(kernel_call *call)
{
    const uint16_t block = block_argument(call);
    if (block != 0)
        object_destroy(call->k, word_argument(call, 0));
    else
        call_ok(call, machine_unsupported(call->k->m, "GDI.GetMetaFileBits of a recorded metafile",
                                          call->caller));
    return block;
}

static uint32_t delete_metafile(kernel_call *call)
{
    const uint16_t selector = block_find(call->k, block_argument(call));
    if (selector != 0 && entry_of(call->k, selector)->kind == EMU16_SEGMENT_BLOCK)
        block_free(call->k, selector, EMU16_CAUSE_REQUEST);
    object_destroy(call->k, word_argument(call, 0));
    return true;
}

const service metafile_services[] = {
    {125, "CreateMetaFile", "p:w", create_metafile, .traits = ZERO_FAILS},
    {126, "CloseMetaFile", "D:w", close_metafile, .traits = ZERO_FAILS},
    {127, "DeleteMetaFile", "F:w", delete_metafile, .traits = ZERO_FAILS},
    {159, "GetMetaFileBits", "F:w", get_bits, .traits = ZERO_FAILS},
    {160, "SetMetaFileBits", "w:w", set_bits, .traits = ZERO_FAILS},
    {196, "SetMetaFileBitsBetter", "w:w", set_bits, .traits = ZERO_FAILS},
    {0}};
