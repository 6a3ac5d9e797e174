/* The recorder's shared state.
 *
 * Each thread appends records to a block of its own, without a lock. One writer thread copies what is new in every
 * block to every live capture's file. A capture is live from its start until its stop returns, and open until its stop
 * is called. Locks, outermost first: files_lock, held while writing; then `lock`, only ever held briefly. */
#ifndef OPL_RECORD_RECORDER_H
#define OPL_RECORD_RECORDER_H

#include <opledger/record.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#include "record/descriptor.h"
#include "record/format.h"

enum { BLOCK_BYTES = 64 << 10, MOST_DEVICES = 256 };

typedef struct block {
    struct block *_Atomic next; /* set once the thread has left this one for good */
    _Atomic uint32_t used;      /* words that the writer may read */
    uint32_t words[(BLOCK_BYTES - 16) / sizeof(uint32_t)];
} block;

/* What the writer knows of a thread. It outlives the thread until everything is written. */
typedef struct thread_log {
    struct thread_log *next;
    block *oldest;
    uint32_t written, serial;
    atomic_bool has_exited;
} thread_log;

struct opl_request {
    opl_request *next, *previous; /* among those in flight, if it is recorded */
    uint64_t id;
    uint32_t epoch, generation;
    opl_name name;
    atomic_uint parts; /* spans and hand-offs that have not ended */
    bool is_recorded;
};

/* A capture's use of a collector, kept alive by the ops that it is measuring. */
typedef struct collector_use {
    struct collector_use *next;
    opl_collector plug_in;
    void *state;
    atomic_uint holders;
} collector_use;

typedef struct {
    atomic_uint_fast64_t lost_spans, lost_work, unmatched_ends, exits_in_spans, forks;
} mishaps;

struct opl_capture {
    opl_capture *next;
    uint32_t generation;
    unsigned omit;
    int stop_wait_ms;
    size_t buffer_bytes;
    collector_use *collectors;
    uint32_t first_epoch, end_epoch; /* end_epoch is UINT32_MAX while it is open */

    /* Under files_lock: */
    descriptor file;
    char *path; /* absolute, to open the file again if the program closes it; NULL if it has none */
    off_t end, last_status_at;
    uint64_t unwritten_spans;
    uint32_t names_written, devices_written, configuration_written;
    capture_status status, baseline;
};

typedef struct {
    char *name;
    opl_timer timer;
} device_entry;

/* The gate is the one word that every span reads. It is 0 while no capture is live. Otherwise it holds these flags and,
 * above them, the epoch: a number that rises whenever a capture starts or stops. So after any such change, each thread
 * takes its slow path once. */
enum { GATE_LIVE = 1, GATE_OPEN = 2, GATE_COLLECTS = 4, GATE_DETAILS = 8, GATE_DEVICES = 16, GATE_FLAG_BITS = 5 };

typedef struct {
    _Alignas(64) _Atomic uint64_t gate;
    bool has_cycle_counter;

    _Alignas(64) pthread_mutex_t lock;
    pthread_mutex_t files_lock;
    pthread_cond_t request_ended, writer_wanted;
    uint32_t epoch, generation; /* a forked child is a new generation, and disowns what it inherited */
    opl_capture *captures;      /* changed under both locks */
    opl_capture *inherited;     /* the parent's, never used: it keeps leak checkers quiet */
    thread_log *logs;
    uint32_t log_serial;
    opl_request *requests;
    atomic_uint_fast64_t requests_in_flight, last_id;
    mishaps mishaps;
    device_entry devices[MOST_DEVICES];
    _Atomic uint32_t device_count;
} recorder_state;

extern recorder_state recorder;

/* Call before using the state. */
void recorder_prepare(void);

static inline uint64_t current_gate(void)
{
    return atomic_load_explicit(&recorder.gate, memory_order_relaxed);
}

static inline uint64_t next_id(void)
{
    return atomic_fetch_add_explicit(&recorder.last_id, 1, memory_order_relaxed) + 1;
}

static inline uint64_t read_ticks(void)
{
#if defined(__x86_64__)
    if (__builtin_expect(recorder.has_cycle_counter, 1))
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    if (__builtin_expect(recorder.has_cycle_counter, 1)) {
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    return (uint64_t)opl_now_ns();
}

/* Waits on one of the recorder's conditions, with `lock` held, until a time of opl_now_ns() at the latest. */
void wait_until(pthread_cond_t *condition, int64_t deadline_ns);

/* Copies as much of an option struct as both sides know, and zeroes the rest. */
void take_options(void *known, size_t known_size, const void *given);

/* blocks.c, all under `lock` */
block *take_block(void);
void give_block_back(block *spent);
void limit_blocks(size_t bytes);
void forget_blocks(void);
bool blocks_are_plenty(void);
bool blocks_may_be_left(void); /* needs no lock */

/* intern.c. The texts from *next on, as many as fit, each with its NUL; returns their length. */
size_t copy_names(uint32_t *next, char *buffer, size_t capacity);
size_t copy_configuration(uint32_t *version, char *buffer, size_t capacity);
void lock_names(void);
void unlock_names(void);

/* file.c, all under files_lock */
int file_open(opl_capture *capture, const char *path);
int file_close(opl_capture *capture); /* needs no lock once the capture is not live */
void file_write(opl_capture *capture, chunk_type type, uint32_t subject, const void *payload, size_t length);
void file_write_tables(opl_capture *capture);
void file_write_status(opl_capture *capture);

/* writer.c */
int writer_start(void); /* under files_lock */
void writer_forget(void);
void write_everything(void); /* under files_lock */
void lock_files(void);       /* also keeps the signals of failed writes from the program */
void unlock_files(void);

/* devices.c, under files_lock */
void collect_device_work(void);
bool device_work_is_pending(const opl_capture *capture);
void abandon_device_work(opl_capture *capture);
void forget_device_work(void);

/* collecting.c */
typedef struct measurement measurement;
void add_collectors(opl_capture *capture, const opl_capture_options *options);
void drop_collectors(opl_capture *capture);
measurement *start_measuring(uint32_t epoch);
void stop_measuring(measurement *running, void (*take)(opl_count count));

static inline bool capture_has_epoch(const opl_capture *capture, uint32_t epoch)
{
    return epoch >= capture->first_epoch && epoch < capture->end_epoch;
}

#endif
