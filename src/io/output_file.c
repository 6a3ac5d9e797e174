#include "io/output_file.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/descriptor.h"

enum { MOST_NAME_TRIES = 1000, READABLE_BY_ALL = 0666, PRIVATE = 0600, PERMISSIONS = 0777, SPOOL_PIECE = 64 << 10 };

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
    if (file->spool_fd >= 0)
        close(file->spool_fd);
    if (file->temporary)
        unlink(file->temporary);
}

static const char *path_of_descriptor(arena *owner, int fd)
{
    return arena_printf(owner, "%s/%d", DESCRIPTOR_FOLDER, fd);
}

/* Gives the open file a name beside its target or, if none is open yet, makes one with that mode. */
static void take_temporary_name(output_file *file, mode_t mode)
{
    for (int attempt_number = 0; attempt_number < MOST_NAME_TRIES; attempt_number++) {
        char *name = arena_printf(file->arena, "%s.%d-%d.partial", file->target, getpid(), attempt_number);
        bool named = file->fd >= 0 ? system_name_file(file->fd, name)
                                   : (file->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) >= 0;
        if (named) {
            file->temporary = name;
            return;
        }
        if (errno != EEXIST)
            break;
    }
    fail_writing(file);
}

static void open_beside_target(output_file *file, mode_t mode)
{
    const char *slash = strrchr(file->target, '/');
    file->fd = system_open_nameless(
        slash ? arena_copy(file->arena, file->target, (size_t)(slash - file->target) + 1) : ".", mode);
    if (file->fd < 0)
        take_temporary_name(file, mode);
}

static void write_to_descriptor(void *file, slice bytes)
{
    if (!write_fully(((output_file *)file)->fd, bytes.at, bytes.length))
        fail_writing(file);
}

output_file *output_file_open(arena *owner, const char *path)
{
    output_file *file = NEW(owner, output_file);
    char *resolved = NEW_ARRAY(owner, char, PATH_MAX);
    *file = (output_file){
        .arena = owner, .path = path, .target = realpath(path, resolved) ? resolved : path, .fd = -1, .spool_fd = -1};
    arena_defer(owner, discard, file);
    struct stat existing;
    bool exists = !stat(path, &existing);
    if (!strcmp(path, STANDARD_OUTPUT)) {
        file->path = "standard output";
        file->in_place = true;
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (exists && !S_ISREG(existing.st_mode)) {
        file->in_place = true;
        file->fd = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        /* The file that is replaced may be private, so its successor is until it takes that file's mode. */
        open_beside_target(file, exists ? PRIVATE : READABLE_BY_ALL);
    }
    if (file->fd < 0)
        fail_writing(file);
    if (slice_ends(slice_of(path), ".gz"))
        file->gzip = gzip_writer_new(owner, write_to_descriptor, file);
    return file;
}

void output_file_write(void *file, slice bytes)
{
    output_file *to = file;
    assert(to->fd >= 0 && "it has not been committed");
    if (to->gzip)
        gzip_writer_add(to->gzip, bytes);
    else
        write_to_descriptor(to, bytes);
}

const char *output_file_name(output_file *file)
{
    if (!file->in_place && !file->gzip)
        return file->temporary ? file->temporary : path_of_descriptor(file->arena, file->fd);
    if (file->spool_fd < 0 && (file->spool_fd = system_open_spool()) < 0)
        fail_writing(file);
    return path_of_descriptor(file->arena, file->spool_fd);
}

static void write_spool(output_file *file)
{
    char *piece = NEW_ARRAY(file->arena, char, SPOOL_PIECE);
    /* On macOS, whoever opened the spool by its path moved our place in it. */
    lseek(file->spool_fd, 0, SEEK_SET);
    for (ssize_t got; (got = read(file->spool_fd, piece, SPOOL_PIECE));) {
        if (got < 0)
            fail_writing(file);
        output_file_write(file, (slice){piece, (size_t)got});
    }
}

/* Only root may give a file away, and some file systems have no modes. Neither is a reason to lose the output. */
static void inherit_permissions(const output_file *file)
{
    struct stat replaced;
    if (stat(file->target, &replaced))
        return;
    if (fchown(file->fd, replaced.st_uid, replaced.st_gid))
        (void)!fchown(file->fd, (uid_t)-1, replaced.st_gid);
    fchmod(file->fd, replaced.st_mode & PERMISSIONS);
}

void output_file_commit(output_file *file)
{
    assert(file->fd >= 0 && "it is committed once");
    if (file->spool_fd >= 0)
        write_spool(file);
    if (file->gzip)
        gzip_writer_finish(file->gzip);
    if (!file->in_place) {
        if (file->must_last && fsync(file->fd))
            fail_writing(file);
        if (!file->temporary)
            take_temporary_name(file, PRIVATE);
        inherit_permissions(file);
    }
    int closed = close(file->fd); /* a network file system reports a full disk only here */
    file->fd = -1;
    if (closed || (!file->in_place && rename(file->temporary, file->target)))
        fail_writing(file);
    file->temporary = NULL;
}
