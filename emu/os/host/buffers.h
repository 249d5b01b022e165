/*
 * Buffers for programs that read or write a few bytes at a time.
 *
 * Only one run of written bytes is ever held, and any other request sends it first. So the host
 * sees all effects in the guest's order. The machine has everything sent, and what was read ahead
 * forgotten, at each timer tick, before input or a finding, and when the run ends.
 */
#ifndef EMU16_HOST_BUFFERS_H
#define EMU16_HOST_BUFFERS_H

#include "os/host/drive.h"

#define BUFFERS_WRITE_SIZE 0x8000U
#define BUFFERS_READ_SIZE 0x1000U
#define BUFFERS_READ_COUNT 4U

typedef struct read_buffer {
    uint64_t serial; /* 0 while it holds nothing */
    uint64_t identity;
    uint32_t position, size;
    uint8_t bytes[BUFFERS_READ_SIZE];
} read_buffer;

typedef struct host_buffers {
    emu16 *m;
    drive *disk;
    /* Where the latest write went: to `file`, or to `stream` if the file's serial is 0. */
    host_file file;
    uint32_t stream;
    uint32_t end;  /* its position after that write */
    uint32_t held; /* bytes that have not been sent */
    uint32_t room; /* how many may be held in all; 0 until the writes have proved to be a run */
    bool has_read_ahead;
    struct {
        uint64_t serial, identity;
    } known[HOST_FILE_SLOTS];
    uint8_t bytes[BUFFERS_WRITE_SIZE];
    read_buffer reads[BUFFERS_READ_COUNT];
} host_buffers;

/*
 * Carries out a request on the drive, or HOST_OUTPUT. Fails with EMU16_HOST_ERROR if bytes that the
 * guest was told had been written cannot be.
 */
emu16_status buffers_perform(host_buffers *buffers, const host_request *request, host_reply *reply);

/* Fails in the same way. */
emu16_status buffers_flush(host_buffers *buffers);

#endif
