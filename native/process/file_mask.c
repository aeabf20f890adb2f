#include "native/process/file_mask.h"

#include <sys/stat.h>

static mode_t users_mask;

void file_mask_spare_owner(void)
{
    users_mask = umask(S_IRWXG | S_IRWXO);
    umask(users_mask & ~(mode_t)S_IRWXU);
}

void file_mask_restore(void)
{
    umask(users_mask);
}
