#include "io/output_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/descriptor.h"

enum { MOST_NAME_TRIES = 1000, READABLE_BY_ALL = 0666 };

static _Noreturn void fail_writing(const output_file *file)
{
    fail(FAIL_INPUT, "%s: cannot be written: %s; choose a folder that exists and has room", file->path,
         errno_text(errno));
}

static void discard(void *context)
{
    const output_file *file = context;
    if (file->fd >= 0)
        close(file->fd);
    if (file->temporary)
        unlink(file->temporary);
}

/* Gives the open file a name beside its target or, if none is open yet, makes one. */
static void take_temporary_name(output_file *file)
{
    const char *nameless = output_file_name(file);
    for (int attempt_number = 0; attempt_number < MOST_NAME_TRIES; attempt_number++) {
        char *name = arena_printf(file->arena, "%s.%d-%d.partial", file->target, getpid(), attempt_number);
        bool named = file->fd >= 0
                         ? !linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW)
                         : (file->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, READABLE_BY_ALL)) >= 0;
        if (named) {
            file->temporary = name;
            return;
        }
        if (errno != EEXIST)
            break;
    }
    fail_writing(file);
}

output_file *output_file_open(arena *owner, const char *path)
{
    output_file *file = NEW(owner, output_file);
    char *resolved = NEW_ARRAY(owner, char, PATH_MAX);
    *file = (output_file){.arena = owner, .path = path, .target = realpath(path, resolved) ? resolved : path, .fd = -1};
    arena_defer(owner, discard, file);
    struct stat status;
    file->in_place = !stat(path, &status) && !S_ISREG(status.st_mode);
    if (file->in_place) {
        if ((file->fd = open(path, O_WRONLY | O_CLOEXEC)) < 0)
            fail_writing(file);
        return file;
    }
    const char *slash = strrchr(file->target, '/');
    if (!access("/proc/self/fd", X_OK))
        file->fd = open(slash ? arena_copy(owner, file->target, (size_t)(slash - file->target) + 1) : ".",
                        O_TMPFILE | O_WRONLY | O_CLOEXEC, READABLE_BY_ALL);
    if (file->fd < 0)
        take_temporary_name(file);
    return file;
}

void output_file_write(void *file, slice bytes)
{
    if (!write_fully(((output_file *)file)->fd, bytes.at, bytes.length))
        fail_writing(file);
}

const char *output_file_name(const output_file *file)
{
    return file->in_place    ? file->path
           : file->temporary ? file->temporary
                             : arena_printf(file->arena, "/proc/self/fd/%d", file->fd);
}

void output_file_commit(output_file *file)
{
    if (!file->in_place && !file->temporary)
        take_temporary_name(file);
    int closed = close(file->fd); /* a network file system reports a full disk only here */
    file->fd = -1;
    if (closed || (!file->in_place && rename(file->temporary, file->target)))
        fail_writing(file);
    file->temporary = NULL;
}
