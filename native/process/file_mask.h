/* A umask such as 777 would lock us out of the files, folders and sockets that we make. */
#pragma once

/* Makes this process's umask spare the owner. It masks the group and others as before. */
void file_mask_spare_owner(void);
/* Puts the user's own back, for a program that we are about to start. */
void file_mask_restore(void);
