/* The far end of --via: lists the programs, is told a pid, and then only carries bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/remote/remote.h"

/* Until either side ends. */
static void carry(remote_link *link)
{
    for (char bytes[1 << 16];;) {
        bool is_from_client = link_wait(link, STDIN_FILENO, -1) == LINK_OTHER;
        ssize_t length = read(is_from_client ? STDIN_FILENO : link->socket, bytes, sizeof bytes);
        if (length <= 0)
            return;
        if (is_from_client) /* a program that no longer reads may still have a recording to send */
            send(link->socket, bytes, (size_t)length, MSG_NOSIGNAL);
        else if (fwrite(bytes, 1, (size_t)length, stdout) != (size_t)length || fflush(stdout))
            return;
    }
}

static int send_programs(void)
{
    program_list list = {0};
    printf("\n" RELAY_GREETING "\n");
    int status = find_programs(&list);
    for (size_t i = 0; !status && i < list.count; i++)
        printf("program %d %s %s\n", list.items[i].pid, list.items[i].name, list.items[i].functions);
    free(list.items);
    if (status)
        return status;
    printf("end\n");
    return finish_output();
}

int run_relay(void)
{
    int status = send_programs();
    remote_link client = {.socket = STDIN_FILENO, .carrier_errors = -1}, link = NO_LINK;
    char line[LINE_BYTES];
    if (status || !link_read_line(&client, line, -1))
        return status;
    status = connect_to_program(&link, pid_of(line));
    if (!status)
        carry(&link);
    link_close(&link);
    return status;
}
