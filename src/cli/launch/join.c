#include "cli/launch/join.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

typedef struct {
    const char *folder;
    struct dirent **parts;
    int count, next;
    char path[PATH_MAX + NAME_MAX + 2]; /* of the part that is being read */
    int fd;
    size_t bytes_left;
} joiner;

/* A part is read only as far as it reaches now, since a process that outlived the command goes on writing. */
static bool open_next_part(joiner *self)
{
    if (self->fd >= 0)
        close(self->fd);
    snprintf(self->path, sizeof self->path, "%s/%s", self->folder, self->parts[self->next++]->d_name);
    struct stat part;
    if ((self->fd = open(self->path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(self->fd, &part))
        return false;
    self->bytes_left = (size_t)part.st_size;
    return true;
}

static int64_t give_up_reading(const joiner *self)
{
    complain(EXIT_FAILED, "cannot read %s: %s", self->path, strerror(errno));
    return -1;
}

static int64_t read_parts(void *payload, char *buffer, size_t capacity)
{
    joiner *self = payload;
    while (self->bytes_left || self->next < self->count) {
        if (!self->bytes_left && !open_next_part(self))
            return give_up_reading(self);
        ssize_t got = read(self->fd, buffer, self->bytes_left < capacity ? self->bytes_left : capacity);
        if (got < 0)
            return give_up_reading(self);
        self->bytes_left = got ? self->bytes_left - (size_t)got : 0;
        if (got)
            return got;
    }
    return 0;
}

static int is_recording(const struct dirent *entry)
{
    return strstr(entry->d_name, ".opl") != NULL;
}

int join_recordings(const char *folder, const char *output, int *count)
{
    joiner self = {.folder = folder, .fd = -1};
    if ((self.count = scandir(folder, &self.parts, is_recording, alphasort)) < 0)
        return complain(EXIT_FAILED, "cannot read %s: %s", folder, strerror(errno));
    *count = self.count;
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error like a full disk */
    opl_error error;
    opl_status status = self.count ? opl_save(output, read_parts, &self, &error) : OPL_OK;
    if (self.fd >= 0)
        close(self.fd);
    for (int at = 0; at < self.count; at++)
        free(self.parts[at]);
    free((void *)self.parts);
    return status == OPL_ERROR_CANCELLED ? EXIT_FAILED : exit_status_of(status, &error);
}
