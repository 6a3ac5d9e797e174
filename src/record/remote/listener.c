/* Listens for `opledger remote` on a thread of its own, and gives each client a further thread. */
#include <errno.h>
#include <opledger/record_remote.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "record/remote/state.h"

enum { USUAL_PATIENCE_MS = 30000, USUAL_MOST_BYTES = 1 << 30, ACCEPT_RETRY_MS = 100 };

/* Closing a descriptor does not wake a thread that polls it, so the listener looks this often whether it has one. */
enum { SOCKET_CHECK_MS = 1000 };

remote_state remote = {.lock = PTHREAD_MUTEX_INITIALIZER, .socket = {.number = -1}};

static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER; /* one start or stop at a time */
static pthread_cond_t client_left = PTHREAD_COND_INITIALIZER;
static pthread_t listener;
static _Atomic pid_t listening_pid;
static atomic_bool is_stopping;
static _Thread_local bool is_client_thread;

static void *client_thread(void *payload)
{
    remote_client *client = payload;
    is_client_thread = true;
    remote_serve(client);
    pthread_mutex_lock(&remote.lock);
    descriptor_close(&client->socket);
    descriptor_close(&client->spool);
    client->is_served = false;
    pthread_cond_signal(&client_left);
    pthread_mutex_unlock(&remote.lock);
    return NULL;
}

/* Under `lock`. */
static remote_client *find_client(bool is_served)
{
    for (remote_client *client = remote.clients; client < remote.clients + REMOTE_MOST_CLIENTS; client++)
        if (client->is_served == is_served)
            return client;
    return NULL;
}

/* Under `lock`. */
static bool admit(descriptor accepted)
{
    int socket = accepted.number;
    static const char busy[] = "error the program has too many clients; try again later\n";
    struct timeval patience = {remote.patience_ms / 1000, remote.patience_ms % 1000 * 1000};
    if (remote_check_peer(socket) || setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience))
        return false;
    remote_client *client = find_client(false);
    if (client) {
        *client = (remote_client){.is_served = true, .socket = accepted, .spool = NO_DESCRIPTOR};
        pthread_t thread;
        if (!pthread_create(&thread, NULL, client_thread, client)) {
            pthread_detach(thread);
            return true;
        }
        client->is_served = false;
    }
    send(socket, busy, sizeof busy - 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    return false;
}

static bool accept_client(void)
{
    pthread_mutex_lock(&remote.lock);
    descriptor accepted = descriptor_keep(accept4(descriptor_number(&remote.socket), NULL, NULL, SOCK_CLOEXEC));
    bool has_accepted = accepted.number >= 0;
    if (has_accepted && !admit(accepted))
        descriptor_close(&accepted);
    pthread_mutex_unlock(&remote.lock);
    return has_accepted;
}

static void drop_clients(void)
{
    pthread_mutex_lock(&remote.lock);
    for (const remote_client *client = remote.clients; client < remote.clients + REMOTE_MOST_CLIENTS; client++)
        if (client->is_served)
            shutdown(descriptor_number(&client->socket), SHUT_RDWR);
    while (find_client(true))
        pthread_cond_wait(&client_left, &remote.lock);
    pthread_mutex_unlock(&remote.lock);
}

/* It also ends if the program closes the socket. */
static void *listener_thread(void *payload)
{
    for (int socket; !is_stopping && (socket = descriptor_number(&remote.socket)) >= 0;) {
        int ready = poll(&(struct pollfd){socket, POLLIN, 0}, 1, SOCKET_CHECK_MS);
        if (ready && !is_stopping && (ready < 0 || !accept_client()))
            poll(NULL, 0, ACCEPT_RETRY_MS); /* out of descriptors, say: do not spin */
    }
    drop_clients();
    return payload;
}

/* The program's signals are not for these threads, but a fault in its function must reach its handler. */
static int start_listener_thread(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&listener, NULL, listener_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static void lock_state(void)
{
    pthread_mutex_lock(&remote.lock);
}

static void unlock_state(void)
{
    pthread_mutex_unlock(&remote.lock);
}

/* A child that kept the sockets open would keep clients waiting after its parent has gone. */
static void after_fork_in_child(void)
{
    for (remote_client *client = remote.clients; client < remote.clients + REMOTE_MOST_CLIENTS; client++) {
        if (client->is_served) {
            descriptor_close(&client->socket);
            descriptor_close(&client->spool);
        }
        client->is_served = false;
    }
    descriptor_close(&remote.socket);
    remote.is_running_function = is_client_thread = false;
    listening_pid = 0;
    client_left = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    control = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    unlock_state();
}

static void watch_forks(void)
{
    pthread_atfork(lock_state, unlock_state, after_fork_in_child);
}

static void prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

__attribute__((destructor)) static void remove_socket(void)
{
    if (listening_pid == getpid())
        unlink(remote.address.sun_path);
}

static void close_socket(void)
{
    remove_socket();
    listening_pid = 0;
    lock_state();
    descriptor_close(&remote.socket);
    unlock_state();
}

static void take_name(const char *name)
{
    snprintf(remote.name, sizeof remote.name, "%s", *name ? name : "program");
    for (size_t i = 0; remote.name[i]; i++)
        if (!remote_is_name(remote.name, i + 1))
            remote.name[i] = '_';
}

static int start(const opl_remote_options *options)
{
    take_name(options->name ? options->name : program_invocation_short_name);
    remote.patience_ms = options->patience_ms ? options->patience_ms : USUAL_PATIENCE_MS;
    remote.most_bytes = options->most_bytes ? options->most_bytes : USUAL_MOST_BYTES;
    lock_state();
    remote.socket = descriptor_keep(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    int error = remote.socket.number >= 0 ? remote_bind(remote.socket.number, &remote.address) : errno;
    unlock_state();
    if (!error) {
        listening_pid = getpid();
        is_stopping = false;
        error = start_listener_thread();
    }
    if (error)
        close_socket();
    return error;
}

int opl_remote_start(const opl_remote_options *options)
{
    opl_remote_options known = {0};
    if (options)
        memcpy(&known, options, options->size < sizeof known ? options->size : sizeof known);
    if (known.patience_ms < 0 || (known.name && !remote_is_name(known.name, strlen(known.name))))
        return EINVAL;
    if (is_client_thread)
        return EALREADY;
    prepare();
    pthread_mutex_lock(&control);
    int error = listening_pid ? EALREADY : start(&known);
    pthread_mutex_unlock(&control);
    return error;
}

int opl_remote_stop(void)
{
    if (is_client_thread)
        return EDEADLK;
    prepare();
    pthread_mutex_lock(&control);
    if (listening_pid) {
        is_stopping = true;
        shutdown(descriptor_number(&remote.socket), SHUT_RDWR); /* wakes the listener */
        pthread_join(listener, NULL);
        close_socket();
    }
    pthread_mutex_unlock(&control);
    return 0;
}

int opl_remote_register(const char *name, void (*function)(void *), void *payload)
{
    if (!name || !function || !remote_is_name(name, strlen(name)))
        return EINVAL;
    prepare();
    lock_state();
    int error = remote.function_count == REMOTE_MOST_FUNCTIONS ? ENOSPC : 0;
    for (size_t i = 0; i < remote.function_count; i++)
        error = strcmp(remote.functions[i].name, name) ? error : EEXIST;
    if (!error) {
        remote_function *added = &remote.functions[remote.function_count++];
        *added = (remote_function){.call = function, .payload = payload};
        memcpy(added->name, name, strlen(name) + 1);
    }
    unlock_state();
    return error;
}
