/* `open`: hands one export to the Perfetto UI, over HTTP on the loopback address. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cli.h"

#define UI_ORIGIN "https://ui.perfetto.dev"

enum { UI_PORT = 9001, MOST_CLIENTS = 16, REQUEST_BYTES = 8192 };

typedef enum { ABSENT, ASKING, DOWNLOADING, REFUSED } client_state;

typedef struct {
    client_state state;
    int socket;
    uint64_t last_active; /* in turns of the server */
    off_t sent;
    size_t length;
    char request[REQUEST_BYTES];
} client;

typedef struct {
    int listener, file;
    unsigned port;
    off_t size;
    char name[64]; /* a secret, because every user of the machine can reach the port */
    client clients[MOST_CLIENTS];
} server;

/* The library writes to a path or to standard output, so for a while the file is standard output. */
static int export_into(int file, const invocation *call)
{
    int screen = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (screen < 0)
        return complain(EXIT_FAILED, "standard output: %s; use `opledger export --to perfetto`", strerror(errno));
    dup2(file, STDOUT_FILENO);
    int status = export_as(call, "perfetto", "-");
    dup2(screen, STDOUT_FILENO);
    close(screen);
    return status;
}

/* The export goes to a file that has no name, so that it ends with the process, however that ends. */
static int export_privately(server *self, const invocation *call)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/opledger-XXXXXX", temporary_parent());
    if ((self->file = mkstemp(path)) >= 0 && !unlink(path) && !fcntl(self->file, F_SETFD, FD_CLOEXEC)) {
        int status = export_into(self->file, call);
        self->size = lseek(self->file, 0, SEEK_END);
        /* If the folder was full, the library has blamed standard output. One more byte tells. */
        if (!status || write(self->file, "", 1) == 1)
            return status;
    }
    return complain(EXIT_FAILED, "%s: cannot hold a temporary file: %s; set TMPDIR to another folder",
                    temporary_parent(), strerror(errno));
}

static int start_listening(server *self, unsigned port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    self->listener = socket(AF_INET, SOCK_STREAM, 0);
    if (self->listener < 0 || fcntl(self->listener, F_SETFD, FD_CLOEXEC) ||
        fcntl(self->listener, F_SETFL, O_NONBLOCK) ||
        setsockopt(self->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(self->listener, (struct sockaddr *)&address, length) || listen(self->listener, MOST_CLIENTS) ||
        getsockname(self->listener, (struct sockaddr *)&address, &length))
        return errno == EADDRINUSE
                   ? complain(EXIT_FAILED,
                              "port %u is taken, perhaps by trace_processor or another `opledger open`; stop that "
                              "program, or write a file with `opledger export --to perfetto`",
                              port)
                   : complain(EXIT_FAILED, "cannot listen on 127.0.0.1:%u: %s; choose another with --port", port,
                              strerror(errno));
    self->port = ntohs(address.sin_port);
    return 0;
}

static int announce(server *self)
{
    uint64_t secret[2];
    if (getentropy(secret, sizeof secret))
        return complain(EXIT_FAILED, "no random name for the file: %s; use `opledger export --to perfetto`",
                        strerror(errno));
    snprintf(self->name, sizeof self->name, "/%016" PRIx64 "%016" PRIx64 ".pftrace", secret[0], secret[1]);
    bool is_remote = getenv("SSH_CONNECTION") || getenv("SSH_TTY");
    if (is_remote)
        complain(0, "under SSH, first forward the port from your own machine: ssh -N -L %d:127.0.0.1:%u HOST", UI_PORT,
                 self->port);
    else if (self->port != UI_PORT)
        complain(0, "the Perfetto UI fetches only from port %d: forward that port to %u", UI_PORT, self->port);
    complain(0, "open this address in a browser; the file is served once, and Ctrl-C gives up");
    printf(UI_ORIGIN "/#!/?url=http://127.0.0.1:%u%s\n", is_remote ? UI_PORT : self->port, self->name);
    return finish_output();
}

/* `label` is "\r\nName:". NULL if the request has no such line. */
static const char *header_value(const char *request, const char *label)
{
    const char *found = strcasestr(request, label);
    return found ? found + strlen(label) + strspn(found + strlen(label), " \t") : NULL;
}

/* What follows `prefix`, or NULL if `text` is NULL or starts otherwise. */
static const char *after(const char *text, const char *prefix)
{
    return text && !strncmp(text, prefix, strlen(prefix)) ? text + strlen(prefix) : NULL;
}

/* Another name would be a site that has pointed its DNS here. Any port will do: it may have been forwarded. */
static bool names_loopback(const char *host)
{
    const char *rest = after(host, "127.0.0.1");
    if (!rest)
        rest = after(host, "localhost");
    if (rest && *rest == ':')
        rest += 1 + strspn(rest + 1, "0123456789");
    return after(rest, "\r\n");
}

static bool asks_for_the_file(const server *self, const char *request)
{
    const char *origin = header_value(request, "\r\nOrigin:");
    return after(after(after(request, "GET "), self->name), " HTTP/1.") &&
           names_loopback(header_value(request, "\r\nHost:")) && (!origin || after(origin, UI_ORIGIN "\r\n"));
}

static void drop(client *peer)
{
    if (peer->state != ABSENT)
        close(peer->socket);
    peer->state = ABSENT;
}

static void answer(const server *self, client *peer, bool with_file)
{
    char head[512];
    int length = snprintf(head, sizeof head,
                          "HTTP/1.1 %s\r\nContent-Type: application/octet-stream\r\nContent-Length: %jd\r\n"
                          "Access-Control-Allow-Origin: " UI_ORIGIN "\r\nCache-Control: no-cache\r\n"
                          "Connection: close\r\n\r\n",
                          with_file ? "200 OK" : "404 Not Found", with_file ? (intmax_t)self->size : 0);
    peer->state = with_file ? DOWNLOADING : REFUSED;
    if (send(peer->socket, head, (size_t)length, MSG_NOSIGNAL) != length)
        drop(peer);
    else if (!with_file) /* closing with input unread would reset the connection and lose the answer */
        shutdown(peer->socket, SHUT_WR);
}

static void receive(const server *self, client *peer)
{
    if (peer->state == REFUSED)
        peer->length = 0;
    ssize_t got = recv(peer->socket, peer->request + peer->length, REQUEST_BYTES - 1 - peer->length, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        drop(peer);
    if (got <= 0 || peer->state != ASKING)
        return;
    peer->length += (size_t)got;
    peer->request[peer->length] = '\0';
    if (strstr(peer->request, "\r\n\r\n"))
        answer(self, peer, asks_for_the_file(self, peer->request));
    else if (peer->length == REQUEST_BYTES - 1)
        answer(self, peer, false);
}

/* True once the whole file has gone out. A download that breaks off may be tried again. */
static bool send_more(const server *self, client *peer)
{
    char bytes[1 << 16];
    ssize_t length = pread(self->file, bytes, sizeof bytes, peer->sent);
    ssize_t sent = length > 0 ? send(peer->socket, bytes, (size_t)length, MSG_NOSIGNAL) : 0;
    if (sent > 0)
        peer->sent += sent;
    else if (sent == 0 || (errno != EAGAIN && errno != EINTR))
        drop(peer);
    return peer->sent == self->size;
}

/* The lowest gives its place to a newcomer. */
static uint64_t claim_of(const client *peer)
{
    return peer->state == ABSENT ? 0 : peer->last_active + (peer->state == DOWNLOADING ? UINT64_MAX / 2 : 0);
}

static void admit(server *self, uint64_t turn)
{
    int accepted = accept(self->listener, NULL, NULL);
    if (accepted < 0)
        return;
    fcntl(accepted, F_SETFL, O_NONBLOCK);
    client *place = self->clients;
    for (int i = 1; i < MOST_CLIENTS; i++)
        if (claim_of(&self->clients[i]) < claim_of(place))
            place = &self->clients[i];
    drop(place);
    *place = (client){.state = ASKING, .socket = accepted, .last_active = turn};
}

/* Waits on no single client: browsers open connections that they never use. */
static int serve_once(server *self)
{
    for (uint64_t turn = 1;; turn++) {
        struct pollfd waits[MOST_CLIENTS + 1] = {[MOST_CLIENTS] = {.fd = self->listener, .events = POLLIN}};
        for (int i = 0; i < MOST_CLIENTS; i++) {
            const client *peer = &self->clients[i];
            waits[i] = (struct pollfd){.fd = peer->state == ABSENT ? -1 : peer->socket,
                                       .events = peer->state == DOWNLOADING ? POLLOUT : POLLIN};
        }
        if (poll(waits, MOST_CLIENTS + 1, -1) < 0 && errno != EINTR)
            return complain(EXIT_FAILED, "port %u: %s; use `opledger export --to perfetto`", self->port,
                            strerror(errno));
        for (int i = 0; i < MOST_CLIENTS; i++) {
            client *peer = &self->clients[i];
            if (!waits[i].revents)
                continue;
            peer->last_active = turn;
            if (peer->state != DOWNLOADING)
                receive(self, peer);
            else if (send_more(self, peer))
                return EXIT_ANSWERED;
        }
        if (waits[MOST_CLIENTS].revents)
            admit(self, turn);
    }
}

int run_open(const invocation *call)
{
    uint64_t port = UI_PORT;
    if (option_number(call, OPTION_PORT, 0, &port))
        return EXIT_USAGE;
    if (port > UINT16_MAX)
        return complain(EXIT_USAGE, "--port takes a number up to %d; not '%s'", UINT16_MAX, call->options[OPTION_PORT]);
    server self = {.listener = -1, .file = -1};
    int status = start_listening(&self, (unsigned)port); /* first, to fail before a long export */
    if (!status)
        status = export_privately(&self, call);
    if (!status)
        status = announce(&self);
    if (!status)
        status = serve_once(&self);
    for (int i = 0; i < MOST_CLIENTS; i++)
        drop(&self.clients[i]);
    if (self.file >= 0)
        close(self.file);
    if (self.listener >= 0)
        close(self.listener);
    return status;
}
