#include "record/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Half of the usual limit of 1,024 open files: far above a program's next file, with room for all of ours. */
enum { FIRST_NUMBER = 512 };

static bool is_same_file(const descriptor *kept, const struct stat *found)
{
    return found->st_dev == kept->device && found->st_ino == kept->inode;
}

/* It stays where it is if no high number is free. */
static descriptor moved_up(descriptor low)
{
    struct rlimit limit;
    bool is_scarce = !getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur / 2 < FIRST_NUMBER;
    descriptor high = low;
    high.number = fcntl(low.number, F_DUPFD_CLOEXEC, is_scarce ? (int)(limit.rlim_cur / 2) : FIRST_NUMBER);
    if (high.number < 0)
        return low;
    descriptor_close(&low);
    return high;
}

descriptor descriptor_keep(int opened)
{
    struct stat found;
    if (opened < 0 || fstat(opened, &found))
        return NO_DESCRIPTOR;
    return moved_up((descriptor){opened, found.st_dev, found.st_ino});
}

int descriptor_number(const descriptor *kept)
{
    struct stat found;
    return kept->number >= 0 && !fstat(kept->number, &found) && is_same_file(kept, &found) ? kept->number : -1;
}

bool descriptor_reopen(descriptor *lost, const char *path)
{
    struct stat found;
    if (stat(path, &found) || !S_ISREG(found.st_mode) || !is_same_file(lost, &found))
        return false;
    lost->number = open(path, O_WRONLY | O_CLOEXEC);
    *lost = moved_up(*lost);
    return descriptor_number(lost) >= 0;
}

int descriptor_close(descriptor *kept)
{
    int number = descriptor_number(kept);
    kept->number = -1;
    return number >= 0 && close(number) ? errno : 0;
}
