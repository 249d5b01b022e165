/* Putting a COM or MZ program in memory. */
#include "os/dos/process.h"

#include <stdlib.h>
#include <string.h>

#include "image/exepack.h"
#include "image/mz.h"
#include "os/dos/arena.h"

#define PSP_PARAGRAPHS 0x10U
#define SEGMENT_PARAGRAPHS 0x1000U
#define ALL_MEMORY 0xFFFFU

static uint32_t paragraphs_for(size_t bytes)
{
    return (uint32_t)((bytes + 15) / 16);
}

/* A COM file becomes an image with no relocations that wants all the memory there is. */
static dos_error read_image(const machine_program *program, mz_image *image)
{
    if (mz_is_exe(program->bytes, program->size))
        return mz_read(program->path, program->bytes, program->size, image, NULL) == EMU16_OK
                   ? DOS_OK
                   : DOS_BAD_FORMAT;
    *image = (mz_image){.bytes = program->bytes,
                        .size = (uint32_t)program->size,
                        .paragraphs = paragraphs_for(program->size + 2),
                        .max_extra = ALL_MEMORY};
    if (program->size == 0)
        return DOS_BAD_FORMAT;
    return program->size < COM_SIZE_LIMIT ? DOS_OK : DOS_NO_MEMORY;
}

static emu16_far moved(emu16_far pointer, uint16_t segment)
{
    return pointer + emu16_make_far(segment, 0);
}

static void relocate(emu16 *m, const mz_image *image, uint16_t segment, uint16_t relocation)
{
    for (uint16_t i = 0; i < image->relocation_count; i++) {
        const emu16_far word = moved(mz_relocation(image, i), segment);
        low_write16(m, word, (uint16_t)(low_read16(m, word) + relocation));
    }
}

static dos_error make_environment(emu16 *m, const load_request *request, uint16_t *segment)
{
    const uint16_t strings = (uint16_t)request->environment_size;
    /* Before DOS 3, a program is not told its own path. */
    const bool has_path = machine_of(m)->dos->version >= 300;
    const uint32_t path_size = has_path ? (uint32_t)strlen(request->path) + 1 : 0;
    uint16_t size = (uint16_t)paragraphs_for(strings + 2 + path_size);
    const dos_error error = arena_allocate(m, SHELL_PSP, &size, segment);
    if (error != DOS_OK)
        return error;
    low_write(m, emu16_make_far(*segment, 0), request->environment, strings);
    low_write16(m, emu16_make_far(*segment, strings), has_path);
    low_write(m, emu16_make_far(*segment, strings + 2), request->path, path_size);
    return DOS_OK;
}

static dos_error allocate_block(emu16 *m, const mz_image *image, loaded_program *loaded)
{
    uint16_t size = ALL_MEMORY;
    dos_error error = arena_allocate(m, SHELL_PSP, &size, &loaded->psp);
    const uint32_t base = PSP_PARAGRAPHS + image->paragraphs;
    loaded->needed = base + (image->max_extra != 0 ? image->min_extra : 0);
    loaded->available = size;
    if (error != DOS_NO_MEMORY || loaded->needed > size)
        return error;
    size = arena_room_for_program(m, loaded->needed, size);
    if (image->max_extra != 0 && base + image->max_extra < size)
        size = (uint16_t)(base + image->max_extra);
    error = arena_allocate(m, SHELL_PSP, &size, &loaded->psp);
    loaded->memory_end = (uint16_t)(loaded->psp + size);
    return error;
}

/* `segment` is where the image lies. */
static void find_start(const machine_program *program, const mz_image *image, uint16_t segment,
                       loaded_program *loaded)
{
    const uint16_t size = (uint16_t)(loaded->memory_end - loaded->psp);
    const uint16_t com_stack = size < SEGMENT_PARAGRAPHS ? (uint16_t)(size * 16 - 2) : 0xFFFE;
    const bool is_exe = mz_is_exe(program->bytes, program->size);
    loaded->map_base = is_exe ? segment : loaded->psp;
    loaded->entry =
        is_exe ? moved(image->entry, segment) : emu16_make_far(loaded->psp, DOS_PSP_SIZE);
    loaded->stack = is_exe ? moved(image->stack, segment) : emu16_make_far(loaded->psp, com_stack);
}

static dos_error place_program(emu16 *m, const load_request *request, loaded_program *loaded)
{
    *loaded = (loaded_program){0};
    mz_image image;
    dos_error error = read_image(request->program, &image);
    if (error == DOS_OK)
        error = make_environment(m, request, &loaded->environment);
    if (error != DOS_OK)
        return error;
    error = allocate_block(m, &image, loaded);
    arena_set_owner(m, loaded->environment, error == DOS_OK ? loaded->psp : 0);
    if (error != DOS_OK)
        return error;
    arena_set_owner(m, loaded->psp, loaded->psp);
    arena_set_name(m, loaded->psp, request->name);

    const uint16_t segment = (uint16_t)(image.max_extra == 0 ? loaded->memory_end - image.paragraphs
                                                             : loaded->psp + PSP_PARAGRAPHS);
    low_write(m, emu16_make_far(segment, 0), image.bytes, image.size);
    relocate(m, &image, segment, segment);
    find_start(request->program, &image, segment, loaded);
    if (!mz_is_exe(request->program->bytes, request->program->size))
        low_write16(m, loaded->stack, 0);
    return DOS_OK;
}

/* Unpacked here, the program's code can be examined and intercepted before it starts. */
dos_error load_program(emu16 *m, const load_request *request, loaded_program *loaded)
{
    machine_program program = *request->program;
    uint8_t *unpacked = exepack_unpack(program.bytes, &program.size);
    program.bytes = unpacked != NULL ? unpacked : program.bytes;
    load_request own = *request;
    own.program = &program;
    const dos_error error = place_program(m, &own, loaded);
    free(unpacked);
    return error;
}

dos_error load_overlay(dos_services *dos, const machine_program *program, uint16_t segment,
                       uint16_t relocation, loaded_program *replacing)
{
    mz_image image;
    const dos_error error = read_image(program, &image);
    if (error != DOS_OK)
        return error;
    if (segment * 16U + image.size > CPU_LOW_MEMORY_SIZE)
        return DOS_NO_MEMORY;
    const uint32_t piece = SEGMENT_PARAGRAPHS * 16;
    if (replacing != NULL) {
        low_write(dos->m, emu16_make_far(segment, 0), image.bytes, image.size);
        find_start(program, &image, segment, replacing);
    }
    for (uint32_t done = 0; replacing == NULL && done < image.size; done += piece)
        dos_store(dos, emu16_make_far((uint16_t)(segment + done / 16), 0), image.bytes + done,
                  smaller(image.size - done, piece));
    relocate(dos->m, &image, segment, relocation);
    return DOS_OK;
}
