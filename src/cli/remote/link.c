/* A connection to a program: its socket on this machine, or the streams of a --via command that reaches another. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/remote/remote.h"

enum { MOST_WORDS = 128, CARRIER_EXIT_MS = 2000, CARRIER_POLL_MS = 10 };

bool is_made_of(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

const char *after_word(const char *line, const char *word)
{
    size_t length = strlen(word);
    return !strncmp(line, word, length) && line[length] == ' ' ? line + length + 1 : NULL;
}

/* The other side's text must not steer the terminal. */
static char printable(char c)
{
    return c >= ' ' && c <= '~' ? c : '?';
}

/* In place, at blanks outside quotes. 0 if there are no words, too many, or an open quote. */
static size_t split_words(char *text, const char **words)
{
    size_t count = 0;
    for (char *to = text; *(text += strspn(text, " \t"));) {
        if (count == MOST_WORDS)
            return 0;
        words[count++] = to;
        char quote = 0;
        for (; *text && (quote || !strchr(" \t", *text)); text++) {
            if (quote ? *text == quote : *text == '\'' || *text == '"')
                quote = quote ? 0 : *text;
            else
                *to++ = *text;
        }
        if (quote)
            return 0;
        text += *text != 0;
        *to++ = 0;
    }
    return count;
}

/* Gives an errno value. The carrier ignores Ctrl-C, since it must still bring the recording back. */
static int spawn(pid_t *pid, const char **words, int socket, int errors)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int fd = STDIN_FILENO; !error && fd <= STDERR_FILENO; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, fd == STDERR_FILENO ? errors : socket, fd);
    sighandler_t before = signal(SIGINT, SIG_IGN);
    error = error ? error : posix_spawnp(pid, words[0], &actions, NULL, (char **)words, environ);
    signal(SIGINT, before);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int start_carrier(remote_link *link, const char **words)
{
    int sockets[2], errors[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return errno;
    link->socket = sockets[0];
    int error = pipe2(errors, O_CLOEXEC) ? errno : 0;
    if (!error) {
        link->carrier_errors = errors[0];
        error = spawn(&link->carrier, words, sockets[1], errors[1]);
        close(errors[1]);
    }
    close(sockets[1]);
    link->carrier = error ? 0 : link->carrier;
    return error;
}

int link_open_via(remote_link *link, const char *via, const char *program)
{
    /* ssh and adb give their words to a shell, and kubectl does not; only plain paths mean the same to both. */
    if (!*program || *program == '-' || !is_made_of(program, LETTERS_AND_DIGITS "./~+-"))
        return complain(EXIT_USAGE, "--via-program takes a path of letters, digits and _./~+-; not '%s'", program);
    char *text = strdup(via);
    if (!text)
        return complain(EXIT_FAILED, "out of memory");
    const char *words[MOST_WORDS + 4] = {0};
    size_t count = split_words(text, words);
    words[count] = program;
    words[count + 1] = "remote";
    words[count + 2] = "relay";
    int error = count ? start_carrier(link, words) : 0;
    int status = !count  ? complain(EXIT_USAGE, "--via takes a command, such as 'ssh HOST'; not '%s'", via)
                 : error ? complain(EXIT_FAILED, "--via: cannot run '%s': %s", words[0], strerror(error))
                         : 0;
    free(text);
    return status;
}

static void pass_errors_on(remote_link *link)
{
    char bytes[4096];
    ssize_t length = read(link->carrier_errors, bytes, sizeof bytes), kept = 0;
    for (ssize_t i = 0; i < length; i++)
        if (bytes[i] != '\r')
            bytes[kept++] = bytes[i] == '\n' ? '\n' : printable(bytes[i]);
    fwrite(bytes, 1, (size_t)kept, stderr);
    if (length <= 0) {
        close(link->carrier_errors);
        link->carrier_errors = -1;
    }
}

link_event link_wait(remote_link *link, int other, int wait_ms)
{
    int64_t start_ns = opl_now_ns();
    for (int left_ms = wait_ms;;) {
        struct pollfd watched[] = {{link->socket, POLLIN, 0}, {other, POLLIN, 0}, {link->carrier_errors, POLLIN, 0}};
        poll(watched, 3, left_ms);
        if (watched[2].revents)
            pass_errors_on(link);
        if (watched[0].revents || watched[1].revents)
            return watched[1].revents ? LINK_OTHER : LINK_READY;
        if (wait_ms >= 0 && (left_ms = wait_ms - (int)((opl_now_ns() - start_ns) / 1000000)) <= 0)
            return LINK_QUIET;
    }
}

/* Byte by byte, to leave what follows the line. */
bool link_read_line(remote_link *link, char *line, int wait_ms)
{
    for (char *at = line; at < line + LINE_BYTES; at++) {
        if (link_wait(link, -1, wait_ms) != LINK_READY || read(link->socket, at, 1) != 1)
            return false;
        if (*at == '\n') {
            *at = 0;
            return true;
        }
        *at = printable(*at);
    }
    return false;
}

bool link_send(const remote_link *link, const char *text)
{
    return send(link->socket, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)strlen(text);
}

/* The end of its input tells the carrier to go. */
static void end_carrier(remote_link *link)
{
    for (int waited_ms = 0; !waitpid(link->carrier, NULL, WNOHANG); waited_ms += CARRIER_POLL_MS) {
        if (waited_ms == CARRIER_EXIT_MS)
            kill(link->carrier, SIGKILL);
        link_wait(link, -1, CARRIER_POLL_MS);
    }
    link_wait(link, -1, 0);
}

void link_close(remote_link *link)
{
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
    if (link->carrier)
        end_carrier(link);
    if (link->carrier_errors >= 0)
        close(link->carrier_errors);
    *link = NO_LINK;
}
