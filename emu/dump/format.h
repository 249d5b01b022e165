/*
 * The dump file, which docs/checker.md describes. Every later release must open what an earlier one
 * wrote: add sections freely, but never change one, or the numbers below, within a version.
 */
#ifndef EMU16_DUMP_FORMAT_H
#define EMU16_DUMP_FORMAT_H

#include "inspect/survey.h"
#include "machine/modules.h"

#define DUMP_MAGIC "EMU16DMP"
#define DUMP_MAGIC_SIZE 8U
#define DUMP_VERSION 2U
#define DUMP_TAG_SIZE 4U
#define DUMP_MAX_FRAMES 256U

/* A number in the file is an index into one of these. */
static const unsigned dump_targets[] = {EMU16_TARGET_DOS, EMU16_TARGET_WIN16};
static const unsigned dump_descriptor_types[] = {CPU_SEGMENT_DATA, CPU_SEGMENT_READ_ONLY,
                                                 CPU_SEGMENT_CODE};
static const unsigned dump_segment_kinds[] = {
    EMU16_SEGMENT_FREE,  EMU16_SEGMENT_SYSTEM, EMU16_SEGMENT_PROGRAM, EMU16_SEGMENT_CODE,
    EMU16_SEGMENT_BLOCK, EMU16_SEGMENT_ALIAS,  EMU16_SEGMENT_EMS,     EMU16_SEGMENT_XMS};

#define DUMP_REGISTERS(r)                                                                          \
    {                                                                                              \
        &(r)->ax, &(r)->bx, &(r)->cx, &(r)->dx, &(r)->si, &(r)->di, &(r)->bp, &(r)->sp, &(r)->ip,  \
            &(r)->flags, &(r)->cs, &(r)->ds, &(r)->es, &(r)->ss                                    \
    }

/* As emu16_open_dump, for a machine that knows these heaps. */
emu16 *dump_open(const char *path, const struct heap_kind *const *heaps, emu16_error *error);

#endif
