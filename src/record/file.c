/* One capture's file. Chunks are only appended, until a write fails: from then on the file keeps what is whole, and
 * its last status is rewritten to count what is lost. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "record/recorder.h"

enum { CLOCK_TRIES = 3 };

/* A program that closes its descriptors in a loop can close the file again before one chunk is written. */
enum { MOST_REOPENINGS = 100 };

/* If the program has closed the file, it is opened again and the recording goes on where it was. Else this gives -1. */
static int file_number(opl_capture *capture)
{
    int number = descriptor_number(&capture->file);
    if (number < 0 && capture->path && descriptor_reopen(&capture->file, capture->path) &&
        lseek(capture->file.number, capture->end, SEEK_SET) >= 0)
        return capture->file.number;
    return number;
}

static int write_parts(const descriptor *file, struct iovec *parts, int count)
{
    while (count) {
        ssize_t written = writev(descriptor_number(file), parts, count);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return errno;
        for (; count && (size_t)written >= parts->iov_len; parts++, count--)
            written -= (ssize_t)parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + written, parts->iov_len - (size_t)written};
    }
    return 0;
}

static int write_chunk(const descriptor *file, chunk_type type, uint32_t subject, const void *payload, size_t length)
{
    chunk_header header = {CHUNK_MAGIC, type, (uint32_t)length, subject, 0};
    header.checksum = chunk_checksum(&header, payload);
    return write_parts(file, (struct iovec[]){{&header, sizeof header}, {(void *)payload, length}}, 2);
}

static uint64_t spans_in(const uint32_t *words, size_t count)
{
    uint64_t spans = 0;
    for (size_t at = 0; at < count; at++) {
        uint32_t type = words[at] & TYPE_MASK;
        spans += type <= RECORD_LAUNCH;
        at += type <= RECORD_LAUNCH ? 1 : type >= RECORD_SYNC ? words[at] >> TYPE_BITS : 0;
    }
    return spans;
}

/* A full disk has no room for a new status, but the last one can be written over. */
static void rewrite_status(opl_capture *capture)
{
    if (capture->last_status_at >= 0 && lseek(file_number(capture), capture->last_status_at, SEEK_SET) >= 0)
        write_chunk(&capture->file, CHUNK_STATUS, 0, &capture->status, sizeof capture->status);
}

void file_write(opl_capture *capture, chunk_type type, uint32_t subject, const void *payload, size_t length)
{
    assert(length <= LONGEST_CHUNK && "a reader takes a longer chunk for damage");
    if (!capture->status.write_error) {
        int error = EBADF;
        for (int tries = 0; error == EBADF && tries < MOST_REOPENINGS; tries++)
            error = file_number(capture) < 0 ? EBADF : write_chunk(&capture->file, type, subject, payload, length);
        capture->status.write_error = (uint32_t)error;
        if (!capture->status.write_error) {
            capture->last_status_at = type == CHUNK_STATUS ? capture->end : capture->last_status_at;
            capture->end += (off_t)(sizeof(chunk_header) + length);
            return;
        }
        if (ftruncate(file_number(capture), capture->end)) /* a pipe: its reader will find the last chunk cut off */
            capture->last_status_at = -1;
    }
    if (type == CHUNK_RECORDS)
        capture->unwritten_spans += spans_in(payload, length / sizeof(uint32_t));
    else if (type == CHUNK_STATUS)
        rewrite_status(capture);
}

/* The tightest of a few tries, since the thread can be interrupted between the two clocks. */
static void read_clocks(uint64_t *tick, int64_t *time_ns)
{
    if (!recorder.has_cycle_counter) {
        *tick = read_ticks();
        *time_ns = (int64_t)*tick;
        return;
    }
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < CLOCK_TRIES; i++) {
        uint64_t before = read_ticks();
        int64_t now_ns = opl_now_ns();
        uint64_t spread = read_ticks() - before;
        if (spread <= tightest) {
            tightest = spread;
            *tick = before + spread / 2;
            *time_ns = now_ns;
        }
    }
}

static void read_mishaps(capture_status *to, const capture_status *baseline)
{
    to->lost_spans = recorder.mishaps.lost_spans - baseline->lost_spans;
    to->lost_work = recorder.mishaps.lost_work - baseline->lost_work;
    to->unmatched_ends = recorder.mishaps.unmatched_ends - baseline->unmatched_ends;
    to->exits_in_spans = recorder.mishaps.exits_in_spans - baseline->exits_in_spans;
    to->forks = recorder.mishaps.forks - baseline->forks;
}

void file_write_status(opl_capture *capture)
{
    capture_status *status = &capture->status;
    read_clocks(&status->last_tick, &status->last_ns);
    read_mishaps(status, &capture->baseline);
    status->lost_spans += capture->unwritten_spans;
    status->first_epoch = capture->first_epoch;
    status->end_epoch = capture->end_epoch;
    file_write(capture, CHUNK_STATUS, 0, status, sizeof *status);
}

void file_write_tables(opl_capture *capture)
{
    static char buffer[BLOCK_BYTES];
    size_t length;
    for (uint32_t first = capture->names_written; (length = copy_names(&capture->names_written, buffer, sizeof buffer));
         first = capture->names_written)
        file_write(capture, CHUNK_NAMES, first, buffer, length);
    if ((length = copy_configuration(&capture->configuration_written, buffer, sizeof buffer)))
        file_write(capture, CHUNK_CONFIGURATION, 0, buffer, length);
    for (; capture->devices_written < recorder.device_count; capture->devices_written++) {
        const char *name = recorder.devices[capture->devices_written].name;
        file_write(capture, CHUNK_DEVICE, capture->devices_written, name, strlen(name));
    }
}

int file_open(opl_capture *capture, const char *path)
{
    capture->file = descriptor_keep(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (capture->file.number < 0)
        return errno;
    capture->path = realpath(path, NULL);
    recording_header header = {.version = RECORDING_VERSION};
    memcpy(header.magic, RECORDING_MAGIC, sizeof header.magic);
    int error = write_parts(&capture->file, &(struct iovec){&header, sizeof header}, 1);
    capture->end = sizeof header;
    capture->last_status_at = -1;
    capture->names_written = 1;

    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    capture->status.epoch_offset_ns = (int64_t)wall.tv_sec * 1000000000 + wall.tv_nsec - opl_now_ns();
    capture->status.pid = (uint32_t)getpid();
    read_clocks(&capture->status.first_tick, &capture->status.first_ns);
    read_mishaps(&capture->baseline, &(capture_status){0});
    if (error)
        file_close(capture);
    return error;
}

int file_close(opl_capture *capture)
{
    free(capture->path);
    capture->path = NULL;
    return descriptor_close(&capture->file);
}
