/* What the thread that listens shares with the threads that serve its clients. */
#ifndef OPL_RECORD_REMOTE_STATE_H
#define OPL_RECORD_REMOTE_STATE_H

#include <pthread.h>
#include <stdint.h>
#include <sys/un.h>

#include "record/descriptor.h"
#include "record/remote/request.h"

enum { REMOTE_MOST_CLIENTS = 16, REMOTE_MOST_FUNCTIONS = 64 };

typedef struct {
    char name[REMOTE_NAME_BYTES];
    void (*call)(void *payload);
    void *payload;
} remote_function;

typedef struct {
    bool is_served;
    descriptor socket, spool;
    int64_t heard_ns;
} remote_client;

typedef struct {
    /* Never held across a call to the recorder. Descriptors are opened and closed under it, so that a forked child
     * knows exactly which to close. */
    pthread_mutex_t lock;
    remote_client clients[REMOTE_MOST_CLIENTS];
    remote_function functions[REMOTE_MOST_FUNCTIONS];
    size_t function_count;
    bool is_running_function;
    descriptor socket;

    /* Constant while listening. */
    char name[REMOTE_NAME_BYTES];
    struct sockaddr_un address;
    int patience_ms;
    uint64_t most_bytes;
} remote_state;

extern remote_state remote;

/* Answers one request. No capture is left open. */
void remote_serve(remote_client *client);

/* Each gives 0 or an errno value. */
int remote_bind(int socket, struct sockaddr_un *address);
int remote_check_peer(int socket);

#endif
