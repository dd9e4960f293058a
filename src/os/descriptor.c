#include "os/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

enum { ABOVE_STREAMS = 3, OUT_OF_THE_WAY = 200 };

int descriptor_aside(int fd)
{
    int lowest = &is_ergmeter_command ? ABOVE_STREAMS : OUT_OF_THE_WAY;
    if (fd < 0 || fd >= lowest)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
    if (moved < 0 && fd < ABOVE_STREAMS)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, ABOVE_STREAMS);
    if (moved < 0)
        return fd;
    close(fd);
    return moved;
}
