/* Usage: counters perf|papi EVENTS OUTER.opl [INNER_EVENTS INNER.opl]
 * Ops that touch known numbers of pages, nested and on several threads. With $AS_NOBODY it gives up root first. */
#undef NDEBUG
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <opledger/record.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t meeting;

static void begin(const char *name)
{
    opl_name interned = opl_intern(name);
    errno = EDOM;
    opl_begin(OPL_OP, interned);
    assert(errno == EDOM);
}

static void end(void)
{
    errno = EDOM;
    opl_end();
    assert(errno == EDOM);
}

__attribute__((no_sanitize("address", "thread"))) static void touch(size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(memory != MAP_FAILED);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < pages; at++)
        memory[at * page] = 1;
    munmap((void *)memory, pages * page);
}

static void op(const char *name, size_t pages)
{
    begin(name);
    touch(pages);
    end();
}

static void *work(void *outlives_capture)
{
    op("worker", 1000);
    if (outlives_capture) {
        pthread_barrier_wait(&meeting);
        pthread_barrier_wait(&meeting);
    }
    return NULL;
}

static int open_counters(void)
{
    DIR *folder = opendir("/proc/self/fd");
    assert(folder);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char target[64] = "";
        count +=
            readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 && strstr(target, "perf_event");
    }
    closedir(folder);
    return count;
}

static opl_capture *start(const char *kind, const char *events, const char *path)
{
    opl_capture_options options = {.size = sizeof options};
    *(strcmp(kind, "perf") ? &options.papi_events : &options.perf_events) = events;
    opl_capture *capture;
    assert(!opl_capture_start(&capture, path, &options));
    return capture;
}

int main(int argc, char **argv)
{
    assert(argc == 4 || argc == 6);
    const char *folder = getenv("AS_NOBODY");
    if (folder) {
        assert(!chdir(folder));
        assert(geteuid() || (!setuid(65534) && !prctl(PR_SET_DUMPABLE, 1)));
    }
    opl_capture *outer = start(argv[1], argv[2], argv[3]);

    begin("parent");
    touch(1000);
    opl_capture *inner = argc == 6 ? start(argv[1], argv[4], argv[5]) : NULL;
    op("child", 2000);
    assert(!inner || !opl_capture_stop(inner));
    op("second child", 1000);
    end();

    int before_threads = open_counters();
    pthread_t brief, lasting;
    pthread_barrier_init(&meeting, NULL, 2);
    begin("waiting");
    pthread_create(&brief, NULL, work, NULL);
    pthread_join(brief, NULL);
    assert(open_counters() == before_threads);
    pthread_create(&lasting, NULL, work, &meeting);
    pthread_barrier_wait(&meeting);
    end();

    /* A child that ends an inherited op must leave its parent's counters running. */
    begin("forking");
    pid_t child = fork();
    if (!child) {
        end();
        _exit(0);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && !status);
    end();
    op("after fork", 1000);

    assert(!opl_capture_stop(outer));
    assert(!open_counters());
    pthread_barrier_wait(&meeting);
    pthread_join(lasting, NULL);
    return 0;
}
