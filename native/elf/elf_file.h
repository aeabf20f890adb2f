/* Reading ELF files that are not trusted, and may change or shrink while we read. */
#pragma once

#include "common/base.h"

#include <gelf.h>

/* The largest section that is read. libjvm's largest that we need has under 10 MB. */
#define ELF_SECTION_LIMIT (UINT64_C(256) << 20)

/* NULL unless `fd` is a 64-bit program or library. `fd` must stay open until elf_end. */
Elf *elf_file_open(int fd);
/* The first section of that name that has contents, with its header; or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
/* NULL for no section, an unreadable one, or one over the limit. */
Elf_Data *elf_file_data(Elf_Scn *section);
bool elf_file_segment(Elf *elf, uint32_t type, GElf_Phdr *out);
/* The loaded segment that holds a file address. */
bool elf_file_segment_at(Elf *elf, uint64_t address, GElf_Phdr *out);
/* The `size` bytes at a file address, good until elf_end; or NULL. */
Elf_Data *elf_file_bytes(Elf *elf, uint64_t address, uint64_t size, Elf_Type type);
/* The string at `offset`, or NULL when it does not end within `strings`, which may be NULL. */
const char *elf_file_string(const Elf_Data *strings, uint64_t offset);
