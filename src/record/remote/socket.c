/* Works out where a program's socket is, and checks that only its own user can reach it. */
#include <errno.h>
#include <opledger/record_remote.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "record/remote/state.h"

enum { CONNECT_SECONDS = 2 };

/* Absolute, since the program may change its folder before it removes its socket. */
static const char *folder_from(const char *variable)
{
    const char *path = secure_getenv(variable);
    return path && *path == '/' ? path : NULL;
}

int opl_remote_folder(char *path, size_t capacity)
{
    if (!path)
        return EINVAL;
    const char *parent = folder_from("OPLEDGER_RUNTIME_DIR");
    parent = parent ? parent : folder_from("XDG_RUNTIME_DIR");
    if ((size_t)snprintf(path, capacity, "%s/opledger-%u", parent ? parent : "/tmp", geteuid()) >= capacity)
        return ENAMETOOLONG;
    struct stat status;
    if (lstat(path, &status))
        return errno;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077) ? 0 : EPERM;
}

static int address_of(struct sockaddr_un *address, int pid)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int error = opl_remote_folder(address->sun_path, sizeof address->sun_path);
    if (error)
        return error;
    size_t used = strlen(address->sun_path), room = sizeof address->sun_path - used;
    return (size_t)snprintf(address->sun_path + used, room, "/%d.sock", pid) < room ? 0 : ENAMETOOLONG;
}

int remote_check_peer(int socket)
{
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}))
        return errno;
    return peer.uid == geteuid() ? 0 : EPERM;
}

int opl_remote_connect(int *out, int pid)
{
    if (!out)
        return EINVAL;
    *out = -1;
    struct sockaddr_un address;
    int error = address_of(&address, pid);
    if (error)
        return error;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    /* A suspended program's queue can be full. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = CONNECT_SECONDS}, sizeof(struct timeval));
    error = connect(fd, (struct sockaddr *)&address, sizeof address) ? errno : remote_check_peer(fd);
    if (error)
        close(fd);
    else
        *out = fd;
    return error;
}

int remote_bind(int socket, struct sockaddr_un *address)
{
    char folder[sizeof address->sun_path];
    if (opl_remote_folder(folder, sizeof folder) == ENOENT && mkdir(folder, 0700) && errno != EEXIST)
        return errno;
    int error = address_of(address, getpid());
    if (error)
        return error;

    /* A socket with this pid is a dead program's, unless it answers from another pid namespace. */
    int other;
    if (opl_remote_connect(&other, getpid()) == ECONNREFUSED)
        unlink(address->sun_path);
    else if (other >= 0)
        close(other);

    if (bind(socket, (struct sockaddr *)address, sizeof *address))
        return errno;
    if (chmod(address->sun_path, 0600) || listen(socket, REMOTE_MOST_CLIENTS)) {
        error = errno;
        unlink(address->sun_path);
    }
    return error;
}
