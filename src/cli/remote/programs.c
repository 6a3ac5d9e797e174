/* Finds the programs that listen, and picks the one that the user named. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/remote/remote.h"

enum { DESCRIBE_MS = 3000, RELAY_MS = 60000, MOST_PROGRAMS = 4096, MOST_BANNER_LINES = 1000, PID_DIGITS = 9 };

int pid_of(const char *text)
{
    return strlen(text) <= PID_DIGITS && is_made_of(text, "0123456789") ? (int)strtol(text, NULL, 10) : 0;
}

/* Names are checked here, so that no output format needs to escape them. */
static bool parse_program(program *out, const char *line)
{
    char pid[PID_DIGITS + 2];
    int used = 0;
    if (sscanf(line, "program %10s %63s %n", pid, out->name, &used) != 2 || !used)
        return false;
    snprintf(out->functions, sizeof out->functions, "%s", line + used);
    /* A job gives STEPS:STEP_NS there, which no function can be called. */
    char steps[19], step_ns[19];
    out->is_job = sscanf(out->functions, "%18[0-9]:%18[0-9]", steps, step_ns) == 2;
    out->steps = out->is_job ? strtoll(steps, NULL, 10) : 0;
    out->step_ns = out->is_job ? strtoll(step_ns, NULL, 10) : 0;
    return (out->pid = pid_of(pid)) && is_made_of(out->name, NAME_CHARACTERS) && *out->name != '-' &&
           is_made_of(out->functions, NAME_CHARACTERS ",") && *out->functions != '-';
}

/* Keeps the list in order of pid. */
static int add_program(program_list *list, const program *found)
{
    program *items = list->count < MOST_PROGRAMS ? realloc(list->items, (list->count + 1) * sizeof *items) : NULL;
    if (!items)
        return complain(EXIT_FAILED, "too many programs to list");
    list->items = items;
    size_t at = list->count++;
    for (; at && items[at - 1].pid > found->pid; at--)
        items[at] = items[at - 1];
    items[at] = *found;
    return 0;
}

static int ask_program(program_list *list, int pid)
{
    remote_link link = NO_LINK;
    int error = opl_remote_connect(&link.socket, pid);
    if (error == ECONNREFUSED || error == ENOENT) /* left by a program that was killed */
        return 0;
    char line[LINE_BYTES];
    if (!error)
        link_send(&link, OPL_REMOTE_PROTOCOL " describe\n"); /* a refusal can come before the question */
    bool has_line = !error && link_read_line(&link, line, DESCRIBE_MS);
    link_close(&link);
    program found;
    if (has_line && parse_program(&found, line) && found.pid == pid)
        return add_program(list, &found);
    const char *refusal = has_line ? after_word(line, "error") : NULL;
    return complain(0, "process %d is left out: %s", pid,
                    error     ? strerror(error)
                    : refusal ? refusal
                              : "it does not answer properly");
}

int find_programs(program_list *list)
{
    char path[PATH_MAX];
    int error = opl_remote_folder(path, sizeof path);
    if (error == ENOENT)
        return 0;
    if (error == EPERM)
        return complain(EXIT_FAILED, "%s: not a folder of yours with mode 700; mend that, or set OPLEDGER_RUNTIME_DIR",
                        path);
    DIR *folder = error ? NULL : opendir(path);
    if (!folder)
        return complain(EXIT_FAILED, "%s: %s; set OPLEDGER_RUNTIME_DIR", path, strerror(error ? error : errno));
    int status = 0;
    for (struct dirent *entry; !status && (entry = readdir(folder));) {
        char stem[PID_DIGITS + 2];
        if (sscanf(entry->d_name, "%10[0-9]", stem) == 1 && pid_of(stem) &&
            !strcmp(entry->d_name + strlen(stem), ".sock"))
            status = ask_program(list, pid_of(stem));
    }
    closedir(folder);
    return status;
}

/* A login script may print first, and a password may take any time. */
static bool await_greeting(remote_link *link)
{
    char line[LINE_BYTES];
    for (int i = 0; i < MOST_BANNER_LINES && link_read_line(link, line, -1); i++)
        if (!strcmp(line, RELAY_GREETING))
            return true;
    return false;
}

int read_relayed_programs(program_list *list, remote_link *link)
{
    if (!await_greeting(link)) {
        link_close(link); /* its own complaint comes first */
        return complain(EXIT_FAILED, "--via: no opledger answered; check that the command passes standard input on "
                                     "without a terminal, and name opledger's path there with --via-program");
    }
    char line[LINE_BYTES];
    for (program found; link_read_line(link, line, RELAY_MS);) {
        if (!strcmp(line, "end"))
            return 0;
        if (!parse_program(&found, line))
            break;
        if (add_program(list, &found))
            return EXIT_FAILED;
    }
    link_close(link);
    return complain(EXIT_FAILED, "--via: the other side did not list its programs");
}

bool has_job(const program_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].is_job)
            return true;
    return false;
}

int choose_program(const program **out, const program_list *list, const char *wanted)
{
    size_t matches = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!wanted || list->items[i].pid == pid_of(wanted) || !strcmp(list->items[i].name, wanted)) {
            *out = &list->items[i];
            matches++;
        }
    }
    if (matches > 1)
        return complain(EXIT_FAILED, "%zu programs match; give a pid from `opledger remote list`", matches);
    if (!list->count)
        return complain(EXIT_FAILED, "no program listens: it must call opl_remote_start() or be started by `opledger "
                                     "record --wait` or `opledger profile --wait`, as the same user and with "
                                     "the same OPLEDGER_RUNTIME_DIR or XDG_RUNTIME_DIR");
    return matches ? 0 : complain(EXIT_FAILED, "no program '%s' listens; see `opledger remote list`", wanted);
}

int connect_to_program(remote_link *link, int pid)
{
    if (link->carrier) {
        char line[32];
        snprintf(line, sizeof line, "%d\n", pid);
        return link_send(link, line) ? 0 : complain(EXIT_FAILED, "--via: the connection was lost; try again");
    }
    int error = opl_remote_connect(&link->socket, pid);
    return error ? complain(EXIT_FAILED, "process %d: %s; see `opledger remote list`", pid, strerror(error)) : 0;
}
