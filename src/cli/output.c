/* What the commands print: answers go to standard output, and notes and errors to standard error. The checks on the
 * value of -o that come before a command's work are here too. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

/* What a script is told as JSON: the complaint that ended the command, unless a table has begun to be printed. */
static opl_error failure;
static bool has_begun_table;

int complain(int status, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    clear_progress();
    fprintf(stderr, "opledger: %s\n", message);
    if (status)
        snprintf(failure.message, sizeof failure.message, "%.*s", (int)sizeof failure.message - 1, message);
    return status;
}

int exit_status_of(opl_status status, const opl_error *error)
{
    clear_progress();
    return status == OPL_OK ? EXIT_ANSWERED
                            : complain(status == OPL_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED, "%s", error->message);
}

int finish_output(void)
{
    if (!fflush(stdout) && !ferror(stdout))
        return EXIT_ANSWERED;
    if (errno == EPIPE) /* the reader, such as head, has all that it wants */
        return EXIT_ANSWERED;
    return complain(EXIT_FAILED, "standard output: %s; free some space or write elsewhere", strerror(errno));
}

bool is_standard_output(const char *path)
{
    return path && !strcmp(path, "-");
}

int keep_off_terminal(const char *path)
{
    if (is_standard_output(path) && isatty(STDOUT_FILENO))
        return complain(EXIT_USAGE, "this output is not text, and standard output is a terminal; redirect it");
    return 0;
}

/* An opl_source that gives the signature of a recording, and then gives up. */
static int64_t begin_recording(void *has_begun, char *buffer, size_t capacity)
{
    if (*(bool *)has_begun)
        return -1;
    *(bool *)has_begun = true;
    return snprintf(buffer, capacity, "OPLREC\r\n");
}

int try_recording_output(const char *path)
{
    struct stat existing;
    if (!stat(path, &existing) && !S_ISREG(existing.st_mode))
        return complain(EXIT_FAILED, "%s: cannot be written: it is not a regular file; name one", path);
    opl_error error;
    opl_status status = opl_save(path, begin_recording, &(bool){false}, &error);
    return status == OPL_ERROR_CANCELLED ? 0 : exit_status_of(status, &error);
}

void print_notes(const opl_table *table)
{
    for (size_t i = 0; opl_table_note(table, i); i++)
        complain(0, "%s", opl_table_note(table, i));
}

static int to_standard_output(void *payload, const char *bytes, size_t length)
{
    (void)payload;
    return fwrite(bytes, 1, length, stdout) != length;
}

int print_table(const invocation *call, const opl_table *table)
{
    print_notes(table);
    has_begun_table = true;
    const char *format = call->options[OPTION_FORMAT];
    opl_error error;
    opl_status status = opl_table_write(table, format ? format : "table", to_standard_output, NULL, &error);
    return status == OPL_OK || status == OPL_ERROR_CANCELLED ? finish_output() : exit_status_of(status, &error);
}

void print_failure_as_json(const invocation *call, int status)
{
    const char *format = call->options[OPTION_FORMAT];
    bool has_failed = status == EXIT_FAILED || status == EXIT_USAGE;
    /* If this cannot be written either, the exit status and standard error still tell. */
    if (has_failed && format && !strcmp(format, "json") && !has_begun_table &&
        opl_error_write(&failure, (opl_status)status, call->command->name, to_standard_output, NULL) == OPL_OK)
        fflush(stdout);
}
