/* write() may write only a part, or be interrupted by a signal. This repeats it until all is written. */
#ifndef OPL_IO_DESCRIPTOR_H
#define OPL_IO_DESCRIPTOR_H

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

/* False, with errno set, unless everything was written. */
static inline bool write_fully(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = write(fd, bytes, length);
        if (written < 0 && errno != EINTR)
            return false;
        bytes += written < 0 ? 0 : written;
        length -= written < 0 ? 0 : (size_t)written;
    }
    return true;
}

#endif
