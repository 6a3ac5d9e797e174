/* The listening side of `opledger remote` for a job of `opledger profile --wait`. */
#include "cli/launch/job_socket.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/remote/remote.h"

/* A client that is silent, or takes no data, for this long is dropped. */
#define PATIENCE_NS (30 * (int64_t)1000000000)

/* ---- Listening ---- */

/* The job goes by its script, as in `train.py`, or else by its program. */
static void name_job(job_socket *server, const invocation *call)
{
    const char *word = call->operands[0];
    for (size_t at = call->operand_count; at--;) {
        const char *extension = strrchr(call->operands[at], '.');
        word = extension && !strcmp(extension, ".py") ? call->operands[at] : word;
    }
    word = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
    snprintf(server->name, sizeof server->name, "%s%s", isalpha((unsigned char)*word) ? "" : "_", word);
    for (char *at = server->name; *at; at++)
        *at = strchr(NAME_CHARACTERS, *at) ? *at : '_';
}

/* Gives an errno value. The folder is private, so only this user can connect. */
static int listen_in_folder(job_socket *server)
{
    char folder[sizeof server->address.sun_path], *path = server->address.sun_path;
    if (opl_remote_folder(folder, sizeof folder) == ENOENT)
        mkdir(folder, 0700);
    int error = opl_remote_folder(folder, sizeof folder), other;
    if (error)
        return error;
    if ((size_t)snprintf(path, sizeof folder, "%s/%d.sock", folder, getpid()) >= sizeof folder)
        return ENAMETOOLONG;
    /* A socket with this pid is a dead program's, unless it answers from another pid namespace. */
    if (opl_remote_connect(&other, getpid()) == ECONNREFUSED)
        unlink(path);
    else if (other >= 0)
        close(other);
    server->address.sun_family = AF_UNIX;
    server->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server->socket < 0)
        return errno;
    if (!bind(server->socket, (struct sockaddr *)&server->address, sizeof server->address) &&
        !listen(server->socket, MOST_CLIENTS))
        return 0;
    error = errno;
    close(server->socket);
    server->socket = -1;
    return error;
}

void job_socket_open(job_socket *server, const invocation *call, bool listens)
{
    *server = (job_socket){.socket = -1};
    for (size_t at = 0; at < MOST_CLIENTS; at++)
        server->clients[at] = (job_client){.socket = -1, .digest = -1};
    name_job(server, call);
    int error = listens ? listen_in_folder(server) : 0;
    if (error)
        complain(0, "`opledger remote` cannot reach this job: %s; set OPLEDGER_RUNTIME_DIR", strerror(error));
}

/* ---- Clients ---- */

static void drop(job_client *client)
{
    if (client->digest >= 0)
        close(client->digest);
    close(client->socket);
    *client = (job_client){.socket = -1, .digest = -1};
}

static void refuse(job_client *client, const char *why)
{
    dprintf(client->socket, "error %s\n", why);
    drop(client);
}

static void accept_client(job_socket *server)
{
    job_client added = {.socket = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK),
                        .since_ns = opl_now_ns(),
                        .digest = -1};
    if (added.socket < 0)
        return;
    struct ucred peer;
    if (getsockopt(added.socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) || peer.uid != geteuid()) {
        drop(&added);
        return;
    }
    for (job_client *client = server->clients; client < server->clients + MOST_CLIENTS; client++) {
        if (client->socket < 0) {
            *client = added;
            return;
        }
    }
    refuse(&added, "too many clients are connected");
}

static void take_request(const job_socket *server, job_client *client, board *shared)
{
    client->wants_digest = !strcmp(client->request, OPL_REMOTE_PROTOCOL " steps digest");
    if (!strcmp(client->request, OPL_REMOTE_PROTOCOL " describe")) {
        job_pace pace = board_pace(shared);
        dprintf(client->socket, "program %d %s %" PRId64 ":%" PRId64 "\n", getpid(), server->name, pace.steps,
                pace.step_ns);
        drop(client);
    } else if (client->wants_digest || !strcmp(client->request, OPL_REMOTE_PROTOCOL " steps")) {
        client->number = ++shared->requests;
        dprintf(client->socket, "started\n");
    } else {
        refuse(client, "this is a job of `opledger profile`; a newer `opledger remote capture` records it");
    }
}

/* After its request, a client sends only signs of life. */
static void hear(const job_socket *server, job_client *client, board *shared)
{
    size_t room = sizeof client->request - 1 - client->length;
    ssize_t length = read(client->socket, client->request + client->length, room);
    if (length < 0 && errno == EAGAIN)
        return;
    if (length <= 0) {
        drop(client);
        return;
    }
    client->since_ns = opl_now_ns();
    client->length = client->number ? 0 : client->length + (size_t)length;
    char *newline = memchr(client->request, '\n', client->length);
    if (newline) {
        *newline = 0;
        client->length = 0;
        take_request(server, client, shared);
    }
}

/* The client closes first, since closing with its signs of life unread would reset the connection. */
static void send_digest(job_client *client)
{
    ssize_t length = sendfile(client->socket, client->digest, NULL, 1 << 20);
    if (length > 0) {
        client->since_ns = opl_now_ns();
    } else if (!length || errno != EAGAIN) {
        close(client->digest);
        client->digest = -1;
        shutdown(client->socket, SHUT_WR);
    }
}

void job_socket_watch(const job_socket *server, struct pollfd *watched)
{
    watched[MOST_CLIENTS] = (struct pollfd){server->socket, POLLIN, 0};
    for (size_t at = 0; at < MOST_CLIENTS; at++) {
        const job_client *client = &server->clients[at];
        watched[at] = (struct pollfd){client->socket, client->digest >= 0 ? POLLIN | POLLOUT : POLLIN, 0};
    }
}

void job_socket_serve(job_socket *server, board *shared)
{
    if (server->socket < 0)
        return;
    accept_client(server);
    for (job_client *client = server->clients; client < server->clients + MOST_CLIENTS; client++) {
        if (client->socket >= 0)
            hear(server, client, shared);
        if (client->digest >= 0)
            send_digest(client);
        if (client->socket >= 0 && opl_now_ns() - client->since_ns > PATIENCE_NS)
            drop(client);
        if (client->number > 0 && shared->has_stepped_aside)
            refuse(client, "opledger has stepped aside in this job, whose standard error says why");
    }
}

static bool is_served(const job_client *client, int64_t served)
{
    return client->number > 0 && client->number <= served;
}

bool job_socket_wants_digest(const job_socket *server, int64_t served)
{
    for (const job_client *client = server->clients; client < server->clients + MOST_CLIENTS; client++)
        if (is_served(client, served) && client->wants_digest)
            return true;
    return false;
}

void job_socket_answer(job_socket *server, int64_t served, const char *folder, const char *digest)
{
    for (job_client *client = server->clients; client < server->clients + MOST_CLIENTS; client++) {
        if (!is_served(client, served))
            continue;
        client->number = -1;
        client->digest = folder && client->wants_digest ? open(digest, O_RDONLY | O_CLOEXEC) : -1;
        struct stat status = {0};
        if (!folder)
            refuse(client, "the job recorded no step");
        else if (client->wants_digest && (client->digest < 0 || fstat(client->digest, &status)))
            refuse(client, "the traces could not be reduced to a digest; the job's standard error says why");
        else
            dprintf(client->socket, "folder %s\nrecording %jd\n", folder, (intmax_t)status.st_size);
        if (client->digest >= 0)
            send_digest(client);
    }
}

void job_socket_close(job_socket *server)
{
    if (server->socket < 0)
        return;
    for (job_client *client = server->clients; client < server->clients + MOST_CLIENTS; client++) {
        if (client->number > 0)
            refuse(client, "the job has ended");
        else if (client->socket >= 0)
            drop(client);
    }
    unlink(server->address.sun_path);
    close(server->socket);
}
