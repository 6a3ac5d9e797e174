/* libopledger_record: lets `opledger remote` record this program while it runs. See docs/remote.md.
 *
 * Calls give 0 or an errno value. A name is 1 to 63 letters, digits and `_.:-`, and starts with a letter or `_`. */
#ifndef OPLEDGER_RECORD_REMOTE_H
#define OPLEDGER_RECORD_REMOTE_H

#include <opledger/record.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t size;
    const char *name;    /* NULL: made from the program's file name */
    int patience_ms;     /* a client that is silent for this long is dropped, with its capture. 0: 30000 */
    uint64_t most_bytes; /* a recording ends early once it is this large. 0: 1 GiB */
} opl_remote_options;

/* Listens on a Unix socket that only this user can open. A forked child does not listen until it calls this itself. */
OPL_RECORD_API int opl_remote_start(const opl_remote_options *options);

/* Drops every client, and waits for a registered function that is running; so from inside one it gives EDEADLK. */
OPL_RECORD_API int opl_remote_stop(void);

/* Offers a function to `opledger remote run`, for the life of the process. It is called on a thread of the library,
 * beside the program's own, but never at the same time as a registered function. */
OPL_RECORD_API int opl_remote_register(const char *name, void (*function)(void *payload), void *payload);

/* ---- For clients ---- */

#define OPL_REMOTE_PROTOCOL "opledger 1"

/* Names the folder that holds a PID.sock for each program, even if the result is ENOENT (there is none yet) or EPERM
 * (it is not this user's alone). */
OPL_RECORD_API int opl_remote_folder(char *path, size_t capacity);

/* A socket to that program, for the caller to close. */
OPL_RECORD_API int opl_remote_connect(int *out, int pid);

#ifdef __cplusplus
}
#endif

#endif
