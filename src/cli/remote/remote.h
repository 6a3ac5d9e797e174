/* The parts of `opledger remote`. Functions that return int give an exit status, having said why, unless noted. */
#ifndef OPL_CLI_REMOTE_REMOTE_H
#define OPL_CLI_REMOTE_REMOTE_H

#include <opledger/record_remote.h>
#include <sys/types.h>

#include "cli/cli.h"

enum { LINE_BYTES = 8192, NAME_BYTES = 64 };

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
#define NAME_CHARACTERS LETTERS_AND_DIGITS ".:-"
#define RELAY_GREETING OPL_REMOTE_PROTOCOL " relay"

/* ---- remote_link.c: the way to a program, directly or through a --via command ---- */

typedef struct {
    int socket;
    pid_t carrier;      /* the --via command, or 0 */
    int carrier_errors; /* its standard error, or -1 */
} remote_link;

#define NO_LINK ((remote_link){.socket = -1, .carrier_errors = -1})

int link_open_via(remote_link *link, const char *via, const char *program);
void link_close(remote_link *link);
bool link_send(const remote_link *link, const char *text);

/* Waits for bytes from the other side, or from `other` (-1: none). A negative `wait_ms` has no limit. */
typedef enum { LINK_READY, LINK_OTHER, LINK_QUIET } link_event;
link_event link_wait(remote_link *link, int other, int wait_ms);

/* Fills LINE_BYTES with printable ASCII. False if the line does not come whole. */
bool link_read_line(remote_link *link, char *line, int wait_ms);

/* What follows `word` and a space at the start of the line, or NULL. */
const char *after_word(const char *line, const char *word);

bool is_made_of(const char *text, const char *characters);

/* ---- remote_programs.c: who listens ---- */

typedef struct {
    int pid;
    char name[NAME_BYTES];
    char functions[LINE_BYTES]; /* with commas between */
    bool is_job;                /* It was started by `opledger profile --wait`, and has steps in place of functions. */
    int64_t steps, step_ns;     /* The step is a recent one, and 0 until one has been timed. */
} program;

typedef struct {
    program *items;
    size_t count;
} program_list;

/* The caller frees `items`, whatever the result. */
int find_programs(program_list *list);
int read_relayed_programs(program_list *list, remote_link *link);

bool has_job(const program_list *list);

/* `wanted` is a pid, a name or NULL. */
int choose_program(const program **out, const program_list *list, const char *wanted);
int connect_to_program(remote_link *link, int pid);

/* 0 unless the whole text is one. */
int pid_of(const char *text);

/* ---- remote_list.c, remote_record.c, remote_relay.c ---- */

int print_programs(const program_list *list, const char *format);

typedef struct {
    char request[512];
    bool is_capture;     /* else the program ends the recording */
    int64_t duration_ns; /* 0: until told */
    const char *path;    /* NULL for a job's traces, if they only need to stay where they are */
} recording_order;

int fetch_recording(remote_link *link, const program *from, const recording_order *order);

int run_relay(void);

#endif
