/* The socket that gdb connects to. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "debug/gdb.h"

typedef struct connection {
    int socket;
    emu16_debugger *debugger;
} connection;

static void send_all(void *context, const char *bytes, size_t size)
{
    const connection *link = context;
    while (size > 0) {
        const ssize_t sent = send(link->socket, bytes, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return;
        bytes += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
}

/* While the guest runs, gdb sends nothing but Ctrl-C, unless it has gone away. */
static void look_for_interrupt(void *context)
{
    const connection *link = context;
    char waiting[64];
    const ssize_t size = recv(link->socket, waiting, sizeof waiting, MSG_PEEK | MSG_DONTWAIT);
    if (size == 0 || (size > 0 && memchr(waiting, GDB_INTERRUPT, (size_t)size) != NULL))
        emu16_debug_interrupt(link->debugger);
}

/* Returns the connection, or -1 with errno set. */
static int await_gdb(uint16_t port, emu16_writer log)
{
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int yes = 1;
    int peer = -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &size) == 0) {
        text_print(log, "emu16: waiting for gdb: target remote 127.0.0.1:%u\n",
                   ntohs(address.sin_port));
        peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    }
    if (peer >= 0)
        (void)setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    const int cause = errno;
    close(listener);
    errno = cause;
    return peer;
}

emu16_status emu16_debug_serve_gdb(emu16_debugger *d, uint16_t port, emu16_writer log)
{
    connection link = {await_gdb(port, log), d};
    if (link.socket < 0)
        return machine_fail(d->machine, EMU16_HOST_ERROR, "cannot wait for gdb on port %u: %s",
                            port, strerror(errno));
    gdb_session session = {.debugger = d, .out = {send_all, &link}};
    d->poll = look_for_interrupt;
    d->poll_context = &link;
    while (!session.is_over) {
        char bytes[GDB_PACKET_SIZE];
        const ssize_t size = recv(link.socket, bytes, sizeof bytes, 0);
        if (size > 0)
            gdb_feed(&session, bytes, (size_t)size);
        else if (size == 0 || errno != EINTR || machine_is_stop_pending(d->machine))
            session.is_over = session.is_killed = true;
    }
    d->poll = NULL;
    atomic_store(&d->interrupted, false);
    gdb_end(&session);
    close(link.socket);
    return session.is_killed ? machine_fail(d->machine, EMU16_STOPPED, "gdb ended the run")
                             : EMU16_OK;
}
