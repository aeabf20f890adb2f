/* The generated parts of the reference, the man page and the completion. Each prints one. */
#pragma once

/* `heading` names a group of options, as --help shows it. */
void markdown_options(const char *heading);
void markdown_usage(void);
void markdown_events(void);
void markdown_formats(void);

void man_synopsis(void);
void man_commands(void);
void man_options(void);
void man_events(void);
void man_formats(void);

void bash_tables(void);
