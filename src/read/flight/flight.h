/* The dumps of PyTorch's flight recorder: for each rank, its latest calls to process groups and whether they finished.
 * They hold no timeline, so they fill this small model and not a trace. A call takes 32 bytes. */
#ifndef OPL_READ_FLIGHT_FLIGHT_H
#define OPL_READ_FLIGHT_FLIGHT_H

#include "base/names.h"
#include "io/source.h"
#include "read/inputs.h"
#include "semantics/flight_call.h"

enum { MOST_RANKS = 1 << 20 };

typedef enum {
    CALL_QUEUED,
    CALL_STARTED, /* NCCL tells this from CALL_QUEUED only with TORCH_NCCL_ENABLE_TIMING=1. */
    CALL_FAILED,
    CALL_RETIRED, /* It finished or it failed: older Gloo records both alike. */
    CALL_COMPLETED,
} call_state;

typedef struct {
    int64_t elements;  /* See agreed_elements(). */
    uint32_t sequence; /* Collectives are counted from 1 in each group; sends and receives have a count of their own. */
    uint32_t seat, place;
    name_id name, type;
    uint8_t family, state;
    bool is_in_batch;
} flight_call;

/* A rank's part in one process group. */
typedef struct {
    name_id name, description;
    name_id members;      /* Such as "[0, 4, 8]"; empty if the dump does not say. */
    uint32_t local_id;    /* The rank's own number for the group; NONE if it has no call there. */
    uint32_t collectives; /* The highest count of them that a call shows. */
    bool has_transfers;   /* Sends or receives were made in it. */
    bool has_batches, is_gloo;
} flight_seat;

/* The recorder's counters for a group, which outlast the calls in its ring. */
typedef struct {
    int64_t local_id, enqueued, completed;
} flight_status;

typedef struct {
    const char *path;
    uint32_t rank;
    bool is_cut_off;
    bool has_finished; /* It is not a dump of unfinished calls only. */
    bool has_oldest;   /* It begins with the rank's very first call. */
    int64_t latest_ns;
    VEC(flight_call) calls; /* Oldest first. */
    VEC(flight_seat) seats;
    VEC(flight_status) statuses;
} flight_dump;

/* Where a call was made: the user's own frame, and the innermost of a library. Either may be empty. */
typedef struct {
    name_id user, library;
} flight_place;

typedef struct {
    names *names;
    MAP(flight_place) places;
    VEC(flight_dump) dumps; /* One for a rank at most. */
    VEC(const char *) notes;
} flight_dumps;

bool is_flight_dump(slice head);

/* Whether any of the inputs is a dump. It reads only the heads of files. */
bool are_flight_dumps(const input_list *files);

/* Fails if no file is a dump. */
flight_dumps *read_flight_dumps(arena *owner, const input_list *files, const char *first_path, progress meter);

static inline bool is_unfinished(const flight_call *call)
{
    return call->state < CALL_RETIRED;
}

/* Whether no call is missing from its first to the rank's last. */
static inline bool has_every_late_call(const flight_dump *dump)
{
    return dump->has_finished && !dump->is_cut_off;
}

#endif
