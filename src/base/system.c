/* The only file of the analysis that calls Linux by name. */
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *system_map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void system_evict(void *pages, size_t bytes)
{
    /* The C library of Linux ignores posix_madvise() with this advice. */
    madvise(pages, bytes, MADV_DONTNEED);
}

const char *system_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int system_open_temporary(void)
{
    char name[PATH_MAX];
    if (snprintf(name, sizeof name, "%s/opledger-XXXXXX", system_temporary_folder()) >= (int)sizeof name) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0)
        unlink(name);
    return fd;
}

#if OPL_LINUX

void *system_remap(void *pages, size_t old_bytes, size_t bytes)
{
    pages = mremap(pages, old_bytes, bytes, MREMAP_MAYMOVE);
    return pages == MAP_FAILED ? NULL : pages;
}

void system_prefer_huge_pages(void *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_HUGEPAGE);
}

size_t system_resident_bytes(void)
{
    char counts[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *second = read(fd, counts, sizeof counts - 1) > 0 ? strchr(counts, ' ') : NULL;
    close(fd);
    return second ? strtoul(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

bool system_allocate_file(int fd, size_t bytes)
{
    return !fallocate(fd, 0, 0, (off_t)bytes);
}

unsigned system_processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 0 : (unsigned)CPU_COUNT(&allowed);
}

int system_open_nameless(const char *folder, mode_t mode)
{
    /* A file without a name can be given one only through /proc. */
    return access(DESCRIPTOR_FOLDER, X_OK) ? -1 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

bool system_name_file(int fd, const char *path)
{
    char nameless[64];
    snprintf(nameless, sizeof nameless, "%s/%d", DESCRIPTOR_FOLDER, fd);
    return !linkat(AT_FDCWD, nameless, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

int system_open_spool(void)
{
    return memfd_create("opledger", MFD_CLOEXEC);
}

#else

void *system_memrchr(const void *bytes, int wanted, size_t length)
{
    while (length--)
        if (((const unsigned char *)bytes)[length] == (unsigned char)wanted)
            return (char *)bytes + length;
    return NULL;
}

void *system_remap(void *pages, size_t old_bytes, size_t bytes)
{
    void *moved = system_map(bytes);
    if (moved) {
        memcpy(moved, pages, old_bytes < bytes ? old_bytes : bytes);
        munmap(pages, old_bytes);
    }
    return moved;
}

void system_prefer_huge_pages(void *pages, size_t bytes)
{
    (void)pages, (void)bytes;
}

size_t system_resident_bytes(void)
{
    return 0;
}

bool system_allocate_file(int fd, size_t bytes)
{
    (void)fd, (void)bytes;
    return false;
}

unsigned system_processor_count(void)
{
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 0;
}

int system_open_nameless(const char *folder, mode_t mode)
{
    (void)folder, (void)mode;
    return -1;
}

bool system_name_file(int fd, const char *path)
{
    (void)fd, (void)path;
    errno = ENOTSUP;
    return false;
}

int system_open_spool(void)
{
    return system_open_temporary();
}

#endif
