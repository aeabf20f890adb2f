/*
 * Functions that today's headers call but glibc 2.17 does not export. They are linked into the
 * agent alone, and hidden. No header that declares them is included, since it may rename them.
 */
#include <linux/fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...);
long strtol(const char *text, char **end, int base);
unsigned long strtoul(const char *text, char **end, int base);
long long strtoll(const char *text, char **end, int base);
unsigned long long strtoull(const char *text, char **end, int base);
int __isoc99_vsscanf(const char *text, const char *format, va_list args);

/* Exported since 2.33. On 64-bit Linux, glibc's struct stat is the kernel's. */

int fstat(int fd, void *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

int fstatat(int folder, const char *path, void *status, int flags)
{
    return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}

int stat(const char *path, void *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, void *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

/* Exported since 2.30. */
int gettid(void)
{
    return (int)syscall(SYS_gettid);
}

/* Since 2.38, the headers choose these variants, which differ only in accepting "0b". */

long __isoc23_strtol(const char *text, char **end, int base)
{
    return strtol(text, end, base);
}

unsigned long __isoc23_strtoul(const char *text, char **end, int base)
{
    return strtoul(text, end, base);
}

long long __isoc23_strtoll(const char *text, char **end, int base)
{
    return strtoll(text, end, base);
}

unsigned long long __isoc23_strtoull(const char *text, char **end, int base)
{
    return strtoull(text, end, base);
}

int __isoc23_sscanf(const char *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int count = __isoc99_vsscanf(text, format, args);
    va_end(args);
    return count;
}
