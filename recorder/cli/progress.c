#include "recorder/cli/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static uint64_t drawn_at; /* 0 while no line is showing */

/* The columns that the line may take; 0 off a terminal, and in a background job. */
static int room(void)
{
    const char *terminal = getenv("TERM");
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || (terminal && !strcmp(terminal, "dumb")))
        return 0;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return 0;
    return (size.ws_col ? size.ws_col : 80) - 1;
}

void progress_show(const char *format, ...)
{
    uint64_t now = monotonic_ns();
    int columns = drawn_at && now - drawn_at < 200 * NS_PER_MS ? 0 : room();
    if (columns <= 0)
        return;
    char line[256];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(line, sizeof line, format, args);
    va_end(args);
    (void)fprintf(stderr, "\r%.*s\033[K", columns, line);
    drawn_at = now;
}

void progress_clear(void)
{
    if (drawn_at)
        (void)fputs("\r\033[K", stderr);
    drawn_at = 0;
}
