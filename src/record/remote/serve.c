/* One client's conversation. The recording goes to a nameless file and is sent when the capture has stopped, so that
 * a slow client never holds the recorder's writer up. */
#include <errno.h>
#include <fcntl.h>
#include <opledger/record.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/remote/state.h"
#include "record/tracer.h"

enum { WARM_UP_RUNS = 3, SIZE_CHECK_MS = 100, LINE_BYTES = 1024, PIECE_BYTES = 32 << 10 };

typedef enum { GO_ON, FINISH, ABANDON } verdict;

static const remote_window *window;

void remote_set_window(const remote_window *given)
{
    window = given;
}

static bool send_all(const remote_client *client, const char *bytes, size_t length)
{
    while (length) {
        ssize_t sent = send(descriptor_number(&client->socket), bytes, length, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent <= 0)
            return false;
        bytes += sent;
        length -= (size_t)sent;
    }
    return true;
}

__attribute__((format(printf, 2, 3))) static bool say(const remote_client *client, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return send_all(client, line, strlen(line));
}

/* The number of bytes; 0 if none came in time; -1 if the client has gone or has been silent for too long. */
static ssize_t receive(const remote_client *client, char *bytes, size_t capacity, int wait_ms)
{
    int socket = descriptor_number(&client->socket);
    if (socket < 0)
        return -1;
    if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, wait_ms) <= 0)
        return (opl_now_ns() - client->heard_ns) / 1000000 < remote.patience_ms ? 0 : -1;
    ssize_t length = recv(descriptor_number(&client->socket), bytes, capacity, MSG_DONTWAIT);
    return length > 0 ? length : -1;
}

/* Byte by byte, to leave what follows the line. */
static bool read_request(remote_client *client, remote_request *request)
{
    char line[REMOTE_REQUEST_BYTES];
    const char *fault = "the request is too long";
    client->heard_ns = opl_now_ns();
    for (size_t length = 0; length < sizeof line;) {
        ssize_t got = receive(client, line + length, 1, SIZE_CHECK_MS);
        if (got < 0)
            return false;
        if (got && line[length] == '\n') {
            fault = remote_parse_request(request, line, length);
            break;
        }
        length += (size_t)got;
    }
    if (fault)
        say(client, "error %s\n", fault);
    return !fault;
}

/* Reads all that waits, up to a bound, since the end of a vanished client comes after its last signs of life. */
static verdict hear(remote_client *client, int wait_ms)
{
    char bytes[PIECE_BYTES];
    for (int round = 0; round < 2; round++, wait_ms = 0) {
        ssize_t length = receive(client, bytes, sizeof bytes, wait_ms);
        if (length <= 0)
            return length ? ABANDON : GO_ON;
        client->heard_ns = opl_now_ns();
        for (ssize_t i = 0; i < length; i++)
            if (bytes[i] != '.')
                return bytes[i] == 's' ? FINISH : ABANDON;
    }
    return GO_ON;
}

static uint64_t spool_size(const remote_client *client)
{
    struct stat status;
    return fstat(descriptor_number(&client->spool), &status) ? 0 : (uint64_t)status.st_size;
}

static verdict watch(remote_client *client, opl_capture *capture, int wait_ms)
{
    static const char full[] = "the recording ended early, at the size that the program allows (most_bytes)";
    verdict heard = hear(client, wait_ms);
    if (heard != GO_ON || spool_size(client) < remote.most_bytes)
        return heard;
    opl_capture_note(capture, full);
    return say(client, "note %s\n", full) ? FINISH : ABANDON;
}

static opl_capture *start_capture(remote_client *client, const remote_request *request)
{
    char path[sizeof remote.address.sun_path + 16];
    snprintf(path, sizeof path, "%s.XXXXXX", remote.address.sun_path);
    pthread_mutex_lock(&remote.lock);
    client->spool = descriptor_keep(mkostemp(path, O_CLOEXEC));
    int error = errno;
    pthread_mutex_unlock(&remote.lock);

    opl_capture *capture = NULL;
    if (client->spool.number >= 0) {
        opl_capture_options options = {.size = sizeof options,
                                       .perf_events = *request->counters ? request->counters : NULL};
        error = opl_capture_start(&capture, path, &options);
        unlink(path);
    }
    if (capture)
        say(client, "started\n");
    else
        say(client, "error the program cannot start a capture in its socket's folder: %s\n", strerror(error));
    return capture;
}

static void send_recording(const remote_client *client)
{
    uint64_t left = spool_size(client);
    if (!say(client, "recording %llu\n", (unsigned long long)left))
        return;
    char bytes[PIECE_BYTES];
    for (ssize_t length; left; left -= (uint64_t)length) {
        length = read(descriptor_number(&client->spool), bytes, left < sizeof bytes ? left : sizeof bytes);
        if (length <= 0 || !send_all(client, bytes, (size_t)length))
            return;
    }
}

static void end_capture(const remote_client *client, opl_capture *capture, verdict last)
{
    int error = opl_capture_stop(capture);
    if (last == ABANDON)
        return;
    if (error)
        say(client, "note the program could not write all of the recording: %s\n", strerror(error));
    send_recording(client);
}

static void capture_until_told(remote_client *client, const remote_request *request)
{
    if (window && !window->open()) {
        say(client, "error another client is capturing this program; try again later\n");
        return;
    }
    opl_capture *capture = start_capture(client, request);
    const char *warning = window && capture ? window->warning() : NULL;
    if (warning) {
        opl_capture_note(capture, warning);
        say(client, "note %.*s\n", LINE_BYTES - (int)sizeof "note \n", warning);
    }
    verdict last = GO_ON;
    while (capture && last == GO_ON)
        last = watch(client, capture, SIZE_CHECK_MS);
    if (window)
        window->close(capture);
    if (capture)
        end_capture(client, capture, last);
}

/* As opl_profile(), but the client is heard between runs. Returns the capture, still open, or NULL. */
static opl_capture *profile(remote_client *client, const remote_request *request, const remote_function *function,
                            verdict *last)
{
    for (int run = 0; run < WARM_UP_RUNS && *last == GO_ON; run++) {
        function->call(function->payload);
        *last = hear(client, 0);
    }
    opl_name name = opl_intern(function->name);
    opl_capture *capture = *last == ABANDON ? NULL : start_capture(client, request);
    for (int run = 0; capture && run < request->runs && *last == GO_ON; run++) {
        opl_begin(OPL_STEP, name);
        function->call(function->payload);
        opl_end();
        *last = watch(client, capture, 0);
    }
    return capture;
}

/* Entries are only ever added, so those counted can be read without the lock. */
static size_t function_count(void)
{
    pthread_mutex_lock(&remote.lock);
    size_t count = remote.function_count;
    pthread_mutex_unlock(&remote.lock);
    return count;
}

static bool exchange_running(bool is_running)
{
    pthread_mutex_lock(&remote.lock);
    bool was_running = remote.is_running_function;
    remote.is_running_function = is_running;
    pthread_mutex_unlock(&remote.lock);
    return was_running;
}

static void run_function(remote_client *client, const remote_request *request)
{
    const remote_function *function = remote.functions, *end = function + function_count();
    while (function < end && strcmp(function->name, request->function) != 0)
        function++;
    if (function == end) {
        say(client, "error the program has no function '%s'; see `opledger remote list`\n", request->function);
    } else if (exchange_running(true)) {
        say(client, "error another client is running a function; try again later\n");
    } else {
        verdict last = GO_ON;
        opl_capture *capture = profile(client, request, function, &last);
        exchange_running(false);
        if (capture)
            end_capture(client, capture, last);
    }
}

static void describe(const remote_client *client)
{
    bool is_heard = say(client, "program %d %s ", getpid(), remote.name);
    for (size_t i = 0, count = function_count(); is_heard && i < count; i++)
        is_heard = say(client, "%s%s", i ? "," : "", remote.functions[i].name);
    if (is_heard)
        say(client, "\n");
}

void remote_serve(remote_client *client)
{
    remote_request request;
    if (!read_request(client, &request))
        return;
    if (request.verb == REMOTE_DESCRIBE)
        describe(client);
    else if (request.verb == REMOTE_CAPTURE)
        capture_until_told(client, &request);
    else
        run_function(client, &request);
}
