#include "native/elf/elf_file.h"

#include <string.h>
#include <unistd.h>

Elf *elf_file_open(int fd)
{
    /* No linked file needs the extended counts, by which a sparse one could ask for gigabytes. */
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || (header.e_shnum == 0 && header.e_shoff != 0) ||
        header.e_phnum == PN_XNUM || (header.e_type != ET_DYN && header.e_type != ET_EXEC))
        return NULL;
    (void)elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ, NULL); /* not mapped: truncation would raise SIGBUS */
}

Elf_Data *elf_file_data(Elf_Scn *section)
{
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header) || header.sh_size > ELF_SECTION_LIMIT)
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

const char *elf_file_string(const Elf_Data *strings, uint64_t offset)
{
    if (!strings || offset >= strings->d_size)
        return NULL;
    const char *bytes = strings->d_buf;
    bool ends = bytes[strings->d_size - 1] == '\0';
    return ends ? bytes + offset : NULL;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names_index = 0;
    if (elf_getshdrstrndx(elf, &names_index) != 0)
        return NULL;
    const Elf_Data *names = elf_file_data(elf_getscn(elf, names_index));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_file_string(names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_segment(Elf *elf, uint32_t type, GElf_Phdr *out)
{
    for (int i = 0; gelf_getphdr(elf, i, out); i++) {
        if (out->p_type == type)
            return true;
    }
    return false;
}

bool elf_file_segment_at(Elf *elf, uint64_t address, GElf_Phdr *out)
{
    for (int i = 0; gelf_getphdr(elf, i, out); i++) {
        if (out->p_type == PT_LOAD && address - out->p_vaddr < out->p_filesz)
            return true;
    }
    return false;
}

Elf_Data *elf_file_bytes(Elf *elf, uint64_t address, uint64_t size, Elf_Type type)
{
    GElf_Phdr segment;
    if (size == 0 || size > ELF_SECTION_LIMIT || !elf_file_segment_at(elf, address, &segment))
        return NULL;
    return elf_getdata_rawchunk(elf, (int64_t)(address - segment.p_vaddr + segment.p_offset), size,
                                type);
}
