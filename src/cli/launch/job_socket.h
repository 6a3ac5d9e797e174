/* Lets `opledger remote` list and capture a job that waits. docs/remote.md has the protocol. Nothing here blocks, since
 * the same thread passes signals on to the job. */
#ifndef OPL_CLI_LAUNCH_JOB_SOCKET_H
#define OPL_CLI_LAUNCH_JOB_SOCKET_H

#include <poll.h>
#include <sys/un.h>

#include "cli/cli.h"
#include "cli/launch/board.h"

enum { MOST_CLIENTS = 16, JOB_SOCKET_POLLS = 1 + MOST_CLIENTS };

typedef struct {
    int socket; /* -1 for a free place. */
    char request[512];
    size_t length;
    int64_t since_ns;
    int64_t number; /* Of its request on the board; 0 until it has asked for a capture. */
    bool wants_digest;
    int digest; /* The file that is being sent to it, or -1. */
} job_client;

typedef struct {
    int socket; /* -1 if the job does not listen. */
    struct sockaddr_un address;
    char name[64];
    job_client clients[MOST_CLIENTS];
} job_socket;

/* With `listens` false, or on a failure, which it tells, the other functions do nothing. */
void job_socket_open(job_socket *server, const invocation *call, bool listens);

/* Fills JOB_SOCKET_POLLS places with what to wait for. */
void job_socket_watch(const job_socket *server, struct pollfd *watched);

void job_socket_serve(job_socket *server, board *shared);

/* Whether a client whose request is among the first `served` wants the capture as a file. */
bool job_socket_wants_digest(const job_socket *server, int64_t served);

/* Tells those clients where the traces are, and sends the digest. `folder` is NULL if nothing was recorded. */
void job_socket_answer(job_socket *server, int64_t served, const char *folder, const char *digest);

void job_socket_close(job_socket *server);

#endif
