/* What Linux offers beyond POSIX. Each call has a plain way for other systems, such as macOS, so that the rest of the
 * analysis needs no conditions. Defining OPL_POSIX_ONLY picks those ways on Linux too, to test them. */
#ifndef OPL_BASE_SYSTEM_H
#define OPL_BASE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

#if defined(__linux__) && !defined(OPL_POSIX_ONLY)
#define OPL_LINUX 1
#else
#define OPL_LINUX 0
void *system_memrchr(const void *bytes, int wanted, size_t length);
#define memrchr system_memrchr
#endif

/* macOS has these fields of `struct stat` under older names. */
#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* Zeroed pages, to be freed with munmap(). NULL if there is no memory. */
void *system_map(size_t bytes);

/* Resizes what system_map() gave, which may move. NULL, with the old pages untouched, if there is no memory. */
void *system_remap(void *pages, size_t old_bytes, size_t bytes);

/* A hint that most of the pages will be written. */
void system_prefer_huge_pages(void *pages, size_t bytes);

/* Takes pages of a mapped file out of this process's memory. They keep their content, and come back when touched.
 * Pages that belong to no file may lose it. */
void system_evict(void *pages, size_t bytes);

/* How much of this process is in memory, or 0 if that is not known. */
size_t system_resident_bytes(void);

/* Gives an empty file so many zero bytes, with their room on the disk, without writing them. False if it cannot. */
bool system_allocate_file(int fd, size_t bytes);

/* The processors that this process may run on, or 0 if that is not known. */
unsigned system_processor_count(void);

/* A file in the folder that has no name, so that it vanishes with the process unless system_name_file() gives it one.
 * -1 where the system or the folder cannot do that. */
int system_open_nameless(const char *folder, mode_t mode);
bool system_name_file(int fd, const char *path);

/* The folder for temporary files: $TMPDIR, or else /tmp. */
const char *system_temporary_folder(void);

/* A file in that folder that vanishes when it is closed, or -1 with errno set. */
int system_open_temporary(void);

/* The same, in memory where the system can do that. */
int system_open_spool(void);

/* A descriptor's number after this makes a path that opens its file. */
#define DESCRIPTOR_FOLDER (OPL_LINUX ? "/proc/self/fd" : "/dev/fd")

#endif
