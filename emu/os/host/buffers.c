#include "os/host/buffers.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

/* Larger transfers are not buffered. */
#define SMALL_WRITE 1024U
#define SMALL_READ 256U
/* With less free than this, each write goes out at once, so that the guest hears of a full disk. */
#define AMPLE_DISK_SPACE (UINT64_C(64) << 20)

static emu16_status send_held(host_buffers *b)
{
    const uint32_t size = b->held;
    b->held = b->room = 0;
    if (size == 0)
        return EMU16_OK;
    if (b->file.serial == 0) {
        machine_console_write(b->m, (int)b->stream, (const char *)b->bytes, size);
        return EMU16_OK;
    }
    const host_request request = {HOST_WRITE, .file = &b->file, .bytes = b->bytes, .size = size,
                                  .value = b->end - size};
    if (drive_perform(b->disk, &request).size == size)
        return EMU16_OK;
    return machine_fail(b->m, EMU16_HOST_ERROR,
                        "cannot write to %s: the disk is full or has failed", b->file.path);
}

/* Of one file, or of all if `identity` is 0. */
static void forget_reads(host_buffers *b, uint64_t identity)
{
    b->has_read_ahead = false;
    for (read_buffer *read = b->reads; read < b->reads + BUFFERS_READ_COUNT; read++) {
        if (identity == 0 || read->identity == identity)
            read->serial = 0;
        b->has_read_ahead |= read->serial != 0;
    }
}

emu16_status buffers_flush(host_buffers *b)
{
    if (b->has_read_ahead)
        forget_reads(b, 0);
    return send_held(b);
}

/* 0 if it is not known. */
static uint64_t identity_of(host_buffers *b, const host_file *file)
{
    host_entry entry;
    if (b->known[file->slot].serial != file->serial) {
        if (drive_describe(b->disk, drive_descriptor_of(b->disk, file), &entry) != DOS_OK)
            return 0;
        b->known[file->slot].serial = file->serial;
        b->known[file->slot].identity = entry.identity;
    }
    return b->known[file->slot].identity;
}

/* ---- Writing ---- */

static bool is_sure_to_fit(const host_buffers *b)
{
    struct statvfs disk;
    struct rlimit limit;
    return fstatvfs(drive_descriptor_of(b->disk, &b->file), &disk) == 0 &&
           disk.f_bavail * disk.f_frsize >= AMPLE_DISK_SPACE &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           limit.rlim_cur >= (uint64_t)b->end + BUFFERS_WRITE_SIZE;
}

static bool continues_run(const host_buffers *b, const host_request *request)
{
    return request->action == HOST_OUTPUT
               ? b->file.serial == 0 && b->stream == request->value
               : b->file.serial == request->file->serial && b->end == request->value;
}

static void hold(host_buffers *b, const host_request *request, host_reply *reply)
{
    if (request->size == 1)
        b->bytes[b->held] = *(const uint8_t *)request->bytes;
    else
        memcpy(b->bytes + b->held, request->bytes, request->size);
    b->held += request->size;
    b->end += request->size;
    reply->size = request->size;
}

static __attribute__((noinline)) emu16_status
write_anew(host_buffers *b, const host_request *request, host_reply *reply)
{
    const bool is_output = request->action == HOST_OUTPUT;
    const bool is_run = continues_run(b, request);
    const emu16_status status = send_held(b);
    if (status != EMU16_OK)
        return status;
    if (is_output) {
        b->file.serial = 0;
        b->stream = request->value;
    } else if (b->has_read_ahead) {
        forget_reads(b, identity_of(b, request->file));
    }
    if (is_run && request->size <= SMALL_WRITE && machine_may_buffer(b->m) &&
        (is_output || is_sure_to_fit(b))) {
        b->room = BUFFERS_WRITE_SIZE;
        hold(b, request, reply);
    } else if (is_output) {
        machine_console_write(b->m, (int)request->value, request->bytes, request->size);
    } else {
        *reply = drive_perform(b->disk, request);
        b->file = *request->file;
        b->end = request->value + reply->size;
    }
    return EMU16_OK;
}

/* ---- Reading ---- */

static bool take(const read_buffer *read, const host_request *request, host_reply *reply)
{
    const uint32_t offset = request->value - read->position;
    if (read->serial != request->file->serial || offset >= read->size ||
        request->size > read->size - offset)
        return false;
    if (request->size == 1)
        *(uint8_t *)request->buffer = read->bytes[offset];
    else
        memcpy(request->buffer, read->bytes + offset, request->size);
    reply->size = request->size;
    return true;
}

/* False if the request is better left to the drive. */
static bool read_ahead(host_buffers *b, read_buffer *read, const host_request *request,
                       host_reply *reply)
{
    if (request->size > SMALL_READ || !machine_may_buffer(b->m))
        return false;
    const host_request ahead = {HOST_READ, .file = request->file, .buffer = read->bytes,
                                .size = sizeof read->bytes, .value = request->value};
    const host_reply got = drive_perform(b->disk, &ahead);
    read->identity = identity_of(b, request->file);
    read->serial = request->file->serial;
    read->position = request->value;
    read->size = got.size;
    b->has_read_ahead = true;
    reply->size = smaller(request->size, got.size);
    memcpy(request->buffer, read->bytes, reply->size);
    return got.error == DOS_OK;
}

static __attribute__((noinline)) emu16_status
ask_drive(host_buffers *b, const host_request *request, host_reply *reply)
{
    const bool is_read = request->action == HOST_READ;
    const emu16_status status = is_read ? send_held(b) : buffers_flush(b);
    if (status == EMU16_OK &&
        !(is_read &&
          read_ahead(b, &b->reads[request->file->slot % BUFFERS_READ_COUNT], request, reply)))
        *reply = drive_perform(b->disk, request);
    return status;
}

emu16_status buffers_perform(host_buffers *b, const host_request *request, host_reply *reply)
{
    if (request->action == HOST_OUTPUT || request->action == HOST_WRITE) {
        if (request->size >= b->room - b->held || !continues_run(b, request))
            return write_anew(b, request, reply);
        hold(b, request, reply);
        return EMU16_OK;
    }
    if (request->action == HOST_READ &&
        take(&b->reads[request->file->slot % BUFFERS_READ_COUNT], request, reply))
        return EMU16_OK;
    return ask_drive(b, request, reply);
}
