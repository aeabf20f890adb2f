/* Puts the hooks of hook_table.h into class files. Any thread may call these. */
#pragma once

#include "jvm/bytecode/bytes.h"

/* Classes are given hooks only between these two. */
void hooked_classes_open(void);
void hooked_classes_close(void);

bool hooked_classes_has(const char *class_name);
/* True when it hooked any method; the caller then frees out->bytes.items. */
MUST_CHECK bool hooked_classes_rewrite(const char *class_name, struct byte_reader file,
                                       struct byte_writer *out);
/* Whether the entry of any server has been hooked since hooked_classes_open. */
bool hooked_classes_found_server(void);
/* Warns that a class of the table stays as it is. `reason` completes "it ...". */
void hooked_classes_refuse(const char *class_name, const char *reason);
