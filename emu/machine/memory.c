/* Guest memory by far pointer, for services and for the host. */
#include <string.h>

#include "base/bytes.h"
#include "machine/internal.h"

const uint8_t *machine_view(const emu16 *m, emu16_far pointer, uint32_t size)
{
    emu16_address address;
    if (cpu_translate(m->cpu, pointer, size, false, &address) != EMU16_FAULT_NONE)
        return NULL;
    return cpu_peek(m->cpu, address);
}

bool emu16_resolve(emu16 *m, emu16_far pointer, emu16_address *address)
{
    return cpu_translate(m->cpu, pointer, 1, false, address) == EMU16_FAULT_NONE;
}

void machine_note_transfer(emu16 *m, emu16_far pointer, uint32_t size, bool is_write)
{
    NOTIFY(m, transfer, observer->context, pointer, size, is_write)
}

static emu16_status reach_for_service(emu16 *m, emu16_far pointer, uint32_t size, bool is_write,
                                      emu16_address *address)
{
    const emu16_fault_kind kind = cpu_translate(m->cpu, pointer, size, is_write, address);
    if (kind != EMU16_FAULT_NONE)
        return fault_report(m, &(emu16_fault){.kind = kind,
                                              .instruction = code_pointer(cpu_registers(m->cpu)),
                                              .access = pointer,
                                              .size = size,
                                              .is_write = is_write});
    machine_note_transfer(m, pointer, size, is_write);
    return EMU16_OK;
}

/* How much of a range comes before a bank that shows other memory. */
static uint32_t in_one_piece(const emu16 *m, emu16_far pointer, uint32_t size)
{
    emu16_address unused;
    const uint32_t linear = machine_low_linear(pointer);
    return (uint64_t)linear + size > CPU_FRAME_START && cpu_has_banks(m->cpu) &&
                   (uint64_t)linear + size <= machine_low_linear(UINT32_MAX) + 1
               ? cpu_low_piece(m->cpu, linear, size, &unused)
               : size;
}

/* How much of a transfer comes before its offset wraps, or its bank ends. */
static uint32_t unwrapped(const emu16 *m, emu16_far pointer, uint32_t size)
{
    const uint32_t room = SEGMENT_SIZE - emu16_offset_of(pointer);
    return m->target == EMU16_TARGET_DOS ? in_one_piece(m, pointer, smaller(size, room)) : size;
}

/* Most transfers are a few bytes of conventional memory, with nobody to tell. */
static inline bool is_plain(const emu16 *m, emu16_far pointer, uint32_t size)
{
    return m->target == EMU16_TARGET_DOS && m->observers.count == 0 && size <= sizeof(uint64_t) &&
           emu16_offset_of(pointer) + size <= SEGMENT_SIZE &&
           machine_low_linear(pointer) + size <= CPU_FRAME_START;
}

static inline void copy_few(uint8_t *to, const uint8_t *from, uint32_t size)
{
    if (size == sizeof(uint32_t))
        store32(to, load32(from));
    else if (size == sizeof(uint16_t))
        store16(to, load16(from));
    else if (size == 1)
        *to = *from;
    else
        memmove(to, from, size);
}

static __attribute__((noinline)) emu16_status read_in_pieces(emu16 *m, emu16_far from, void *to,
                                                             uint32_t size)
{
    for (uint32_t done = 0, piece; done < size; done += piece) {
        const emu16_far at = emu16_far_add(from, (int32_t)done);
        piece = unwrapped(m, at, size - done);
        emu16_address address;
        const emu16_status status = reach_for_service(m, at, piece, false, &address);
        if (status != EMU16_OK)
            return status;
        memmove((uint8_t *)to + done, cpu_peek(m->cpu, address), piece);
    }
    return EMU16_OK;
}

emu16_status machine_read(emu16 *m, emu16_far from, void *to, uint32_t size)
{
    if (!is_plain(m, from, size))
        return read_in_pieces(m, from, to, size);
    copy_few(to, m->low_memory + machine_low_linear(from), size);
    return EMU16_OK;
}

static __attribute__((noinline)) emu16_status write_in_pieces(emu16 *m, emu16_far to,
                                                              const void *from, uint32_t size)
{
    for (uint32_t done = 0, piece; done < size; done += piece) {
        const emu16_far at = emu16_far_add(to, (int32_t)done);
        piece = unwrapped(m, at, size - done);
        emu16_address address;
        const emu16_status status = reach_for_service(m, at, piece, true, &address);
        if (status != EMU16_OK)
            return status;
        memmove(cpu_poke(m->cpu, address, piece), (const uint8_t *)from + done, piece);
    }
    return EMU16_OK;
}

emu16_status machine_write(emu16 *m, emu16_far to, const void *from, uint32_t size)
{
    if (!is_plain(m, to, size) || size == 0)
        return write_in_pieces(m, to, from, size);
    copy_few(cpu_poke(m->cpu, machine_low_linear(to), size), from, size);
    return EMU16_OK;
}

emu16_status machine_read_string(emu16 *m, emu16_far from, char *to, size_t capacity)
{
    /* Up to and including the NUL, or the byte that is out of reach. */
    uint32_t size = 0;
    for (bool more = true; more && size + 1 < capacity; size++) {
        const uint8_t *byte = machine_view(m, emu16_far_add(from, (int32_t)size), 1);
        more = byte != NULL && *byte != '\0';
    }
    const emu16_status status = machine_read(m, from, to, size);
    to[status == EMU16_OK ? size : 0] = '\0';
    return status;
}

emu16_status machine_push(emu16 *m, uint16_t value)
{
    uint8_t bytes[2];
    store16(bytes, value);
    const emu16_far top = emu16_far_add(stack_pointer(cpu_registers(m->cpu)), -2);
    const emu16_status status = machine_write(m, top, bytes, sizeof bytes);
    if (status == EMU16_OK)
        cpu_registers(m->cpu)->sp = emu16_offset_of(top);
    return status;
}

static uint32_t piece_for_host(const emu16 *m, emu16_far pointer, size_t size)
{
    return in_one_piece(m, pointer, size < UINT32_MAX ? (uint32_t)size : UINT32_MAX);
}

/* Gives the address of the first piece. If that is in reach, so are the others. */
static emu16_status reach_for_host(emu16 *m, emu16_far pointer, size_t size, emu16_address *address)
{
    const emu16_fault_kind kind =
        cpu_translate(m->cpu, pointer, piece_for_host(m, pointer, size), false, address);
    if (kind == EMU16_FAULT_NONE)
        return EMU16_OK;
    return machine_fail(m, EMU16_BAD_ARGUMENT, "the %zu-byte range at %04X:%04X %s", size,
                        emu16_segment_of(pointer), emu16_offset_of(pointer),
                        fault_explain(m, kind, pointer).text);
}

emu16_status emu16_read(emu16 *m, emu16_far from, void *to, size_t size)
{
    emu16_address address;
    const emu16_status status = reach_for_host(m, from, size, &address);
    for (uint32_t done = 0, piece; status == EMU16_OK && done < size; done += piece) {
        piece = piece_for_host(m, from, size - done);
        memcpy((uint8_t *)to + done, machine_view(m, from, piece), piece);
        from = machine_low_pointer(machine_low_linear(from) + piece);
    }
    return status;
}

emu16_status emu16_write(emu16 *m, emu16_far to, const void *from, size_t size)
{
    emu16_address address;
    const emu16_status status = reach_for_host(m, to, size, &address);
    for (uint32_t done = 0, piece; status == EMU16_OK && done < size; done += piece) {
        piece = piece_for_host(m, to, size - done);
        machine_note_transfer(m, to, piece, true);
        (void)emu16_resolve(m, to, &address);
        memcpy(cpu_poke(m->cpu, address, piece), (const uint8_t *)from + done, piece);
        to = machine_low_pointer(machine_low_linear(to) + piece);
    }
    return status;
}

const char *emu16_string_at(emu16 *m, emu16_far pointer)
{
    emu16_address address;
    if (pointer == 0) {
        machine_fail(m, EMU16_BAD_ARGUMENT, "the pointer to the string is null");
        return NULL;
    }
    if (reach_for_host(m, pointer, 1, &address) != EMU16_OK)
        return NULL;
    const uint8_t *text;
    for (uint32_t size = 1; emu16_offset_of(pointer) + size <= SEGMENT_SIZE &&
                            (text = machine_view(m, pointer, size)) != NULL;
         size++) {
        if (text[size - 1] == '\0')
            return (const char *)text;
    }
    machine_fail(m, EMU16_BAD_ARGUMENT,
                 "the string at %04X:%04X has no NUL before its segment ends",
                 emu16_segment_of(pointer), emu16_offset_of(pointer));
    return NULL;
}

emu16_status emu16_read_variable(emu16 *m, const char *name, void *to, size_t size)
{
    emu16_symbol symbol;
    const emu16_status status = emu16_find_symbol(m, name, &symbol);
    return status == EMU16_OK ? emu16_read(m, symbol.address, to, size) : status;
}

emu16_status emu16_write_variable(emu16 *m, const char *name, const void *from, size_t size)
{
    emu16_symbol symbol;
    const emu16_status status = emu16_find_symbol(m, name, &symbol);
    return status == EMU16_OK ? emu16_write(m, symbol.address, from, size) : status;
}

emu16_status emu16_disassemble(emu16 *m, emu16_far address, emu16_instruction *listing)
{
    emu16_address unused;
    return cpu_disassemble(m->cpu, address, listing) ? EMU16_OK
                                                     : reach_for_host(m, address, 1, &unused);
}
