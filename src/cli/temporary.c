/* Where a command keeps files that are not whole yet, or not meant to stay. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/cli.h"

const char *temporary_parent(void)
{
    const char *parent = getenv("TMPDIR");
    return parent && *parent ? parent : "/tmp";
}

int open_partial(char *name, size_t size, const char *target)
{
    snprintf(name, size, "%s.XXXXXX", target);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return fd;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, 0666 & ~mask);
    return fd;
}
