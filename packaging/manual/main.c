/*
 * manual FILE: prints FILE with its generated parts up to date. A part lies between a comment line
 * that holds "generated: NAME" and one that holds "end of generated".
 */
#include "common/base.h"
#include "packaging/manual/parts.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char BEGIN[] = "generated: ";
static const char END[] = "end of generated";
static const char OPTIONS[] = "options under ";

static const struct {
    const char *name;
    void (*print)(void);
} PARTS[] = {
    { "usage", markdown_usage },
    { "table of events", markdown_events },
    { "table of formats", markdown_formats },
    { "SYNOPSIS", man_synopsis },
    { "COMMANDS", man_commands },
    { "OPTIONS", man_options },
    { "EVENTS", man_events },
    { "FORMATS", man_formats },
    { "completion", bash_tables },
};

static void print_part(const char *name)
{
    if (strncmp(name, OPTIONS, strlen(OPTIONS)) == 0) {
        markdown_options(name + strlen(OPTIONS));
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(PARTS); i++) {
        if (strcmp(name, PARTS[i].name) == 0) {
            PARTS[i].print();
            return;
        }
    }
    errx(1, "no part is called '%s'", name);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: manual FILE");
    FILE *in = fopen(argv[1], "re");
    if (!in)
        err(1, "%s", argv[1]);
    char *line = NULL;
    bool inside = false;
    for (size_t size = 0; getline(&line, &size, in) > 0;) {
        inside &= !strstr(line, END);
        if (inside)
            continue;
        (void)fputs(line, stdout);
        char *name = strstr(line, BEGIN);
        if (name) {
            name += strlen(BEGIN);
            name[strcspn(name, ",\n")] = '\0';
            print_part(name);
            inside = true;
        }
    }
    if (inside)
        errx(1, "%s: a part lacks its '%s'", argv[1], END);
    free(line);
    (void)fclose(in);
    return fflush(stdout) != 0;
}
