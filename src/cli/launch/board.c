/* The command's side of the board. */
#include "cli/launch/board.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

board *board_make(const char *folder)
{
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s/board", folder);
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    /* On a full disk, a write to a mapped file with holes would kill the job. */
    errno = posix_fallocate(file, 0, sizeof(board));
    void *mapped = errno ? MAP_FAILED : mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}

static const board_slot *end_of_slots(const board *shared)
{
    int64_t count = shared->process_count;
    return shared->slots + (count > 0 && count <= MOST_PROCESSES ? count : 0);
}

static bool is_alive(const board_slot *slot)
{
    return !kill((pid_t)slot->pid, 0) || errno == EPERM;
}

bool board_order_is_done(const board *shared)
{
    int64_t order = shared->order;
    if (order == shared->order_closed)
        return false;
    bool was_taken = false, has_process = false;
    for (const board_slot *slot = shared->slots; slot < end_of_slots(shared); slot++) {
        bool lives = is_alive(slot);
        if (lives && slot->order_taken == order && slot->order_done != order)
            return false;
        was_taken |= slot->order_taken == order;
        has_process |= lives;
    }
    return was_taken || !has_process;
}

job_pace board_pace(const board *shared)
{
    job_pace all = {0}, living = {0};
    for (const board_slot *slot = shared->slots; slot < end_of_slots(shared); slot++) {
        job_pace *pace = is_alive(slot) ? &living : &all;
        pace->steps = slot->steps > pace->steps ? slot->steps : pace->steps;
        pace->step_ns = slot->step_ns > pace->step_ns ? slot->step_ns : pace->step_ns;
    }
    return living.steps ? living : all;
}
