/* The arguments and the result of a call to an allocation function. */
#include "alloc/allocator.h"

#include <ctype.h>
#include <string.h>

#include "machine/convention.h"

#define BASED_NULL 0xFFFFU

static emu16_argument_kind pointer_kind(allocator_family family)
{
    return family == ALLOCATOR_FAR || family == ALLOCATOR_HUGE ? EMU16_ARGUMENT_32
                                                               : EMU16_ARGUMENT_16;
}

size_t allocator_list_parameters(const allocator_form *form, allocator_family family,
                                 emu16_argument_kind *kinds)
{
    size_t count = 0;
    for (const char *letter = form->parameters; *letter != '\0'; letter++)
        kinds[count++] = *letter == 'p'     ? pointer_kind(family)
                         : isupper(*letter) ? EMU16_ARGUMENT_32
                                            : EMU16_ARGUMENT_16;
    return count;
}

void allocator_fill_signature(allocator *function)
{
    const allocator_form *form = function->form;
    (void)allocator_list_parameters(form, function->family, function->interceptor.parameters);
    if (form->role < ALLOCATOR_FREE)
        function->interceptor.returns = pointer_kind(function->family);
    else if (form->role == ALLOCATOR_FREE && function->heap->free_has_result)
        function->interceptor.returns = EMU16_ARGUMENT_16;
    else if (form->role == ALLOCATOR_MEASURE && function->family == ALLOCATOR_HANDLE)
        function->interceptor.returns = EMU16_ARGUMENT_32;
}

static emu16_far make_far(emu16 *m, const allocator *function, const uint32_t *arguments,
                          uint32_t pointer)
{
    const uint16_t offset = (uint16_t)pointer;
    if (function->family == ALLOCATOR_BASED)
        return offset == BASED_NULL ? 0 : emu16_make_far((uint16_t)arguments[0], offset);
    if (function->family != ALLOCATOR_NEAR)
        return pointer;
    return convention_widen(
        function->data_segment != 0 ? function->data_segment : emu16_get_registers(m).ds, offset);
}

emu16_far allocator_block(emu16 *m, const allocator *function, const uint32_t *arguments)
{
    const char *parameters = function->form->parameters;
    const char *block = strchr(parameters, 'p');
    return block == NULL ? 0 : make_far(m, function, arguments, arguments[block - parameters]);
}

void allocator_set_block(const allocator *function, uint32_t *arguments, emu16_far block)
{
    const bool is_based = function->family == ALLOCATOR_BASED;
    if (is_based && block != 0)
        arguments[0] = emu16_segment_of(block);
    arguments[strcspn(function->form->parameters, "p")] =
        is_based && block == 0 ? BASED_NULL : block;
}

uint32_t allocator_size(const allocator *function, const uint32_t *arguments)
{
    uint64_t size = 1;
    for (size_t i = 0; function->form->parameters[i] != '\0'; i++) {
        const int letter = function->form->parameters[i] | ' ';
        size *= letter == 's' || letter == 'n' ? arguments[i] : 1;
    }
    return size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
}

bool allocator_takes_long_size(const allocator *function)
{
    return strpbrk(function->form->parameters, "SN") != NULL;
}

uint32_t *allocator_count(const allocator *function, uint32_t *arguments)
{
    const char *parameters = function->form->parameters;
    const char *count = strpbrk(parameters, "nN");
    return &arguments[(count != NULL ? count : strpbrk(parameters, "sS")) - parameters];
}

emu16_far allocator_result(emu16 *m, const allocator *function, const emu16_activation *call)
{
    return make_far(m, function, call->arguments, call->result.u32);
}

void allocator_fail(const allocator *function, emu16_activation *call)
{
    call->skip = true;
    call->result.u32 = call->result.u16 = function->family == ALLOCATOR_BASED ? BASED_NULL : 0;
}
