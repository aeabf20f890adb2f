/* Names from libraries that this program loads, and then deletes, replaces or damages. */
#include "native/elf/kallsyms.h"
#include "native/elf/modules.h"
#include "native/elf/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

static struct process self;
static struct module_map *map;
static char copy_path[PATH_MAX];

static int set_up(void **state)
{
    (void)state;
    struct error err;
    if (process_open(getpid(), &self, &err) < 0 || module_map_new(&self, &map, &err) < 0)
        return -1;
    return module_map_refresh(map) ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    module_map_free(map);
    process_close(&self);
    unlink(copy_path);
    return 0;
}

static const char *name_at(const void *address)
{
    const struct module *module = module_map_find(map, (uintptr_t)address);
    struct symbol symbol = { .name = "" };
    if (!module)
        module = module_map_find_departed(map, (uintptr_t)address);
    assert_non_null(module);
    (void)module_symbol(map, module, (uintptr_t)address, &symbol);
    return symbol.name;
}

/* Returns a descriptor of a copy of zlib at copy_path. */
static int copy_zlib(void)
{
    Dl_info info;
    assert_true(dladdr(zlibVersion(), &info));
    strcpy(copy_path, "/tmp/everytick-unit-XXXXXX"); // NOLINT(*.strcpy): a literal that fits
    int fd = mkstemp(copy_path);
    int from = open(info.dli_fname, O_RDONLY);
    assert_true(sendfile(fd, from, NULL, INT_MAX) > 0);
    close(from);
    return fd;
}

static void *load_zlib(void)
{
    close(copy_zlib());
    void *library = dlopen(copy_path, RTLD_NOW);
    assert_non_null(library);
    return library;
}

static void prefers_the_plain_public_name(void **state)
{
    (void)state;
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    static const char *const names[] = {
        "read", "write", "open", "malloc", "free", "pthread_join"
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_string_equal(name_at((char *)dlsym(libc, names[i]) + 4), names[i]);
    dlclose(libc);
    assert_string_equal(name_at(prefers_the_plain_public_name), "prefers_the_plain_public_name");
}

static void follows_loading_and_unloading(void **state)
{
    (void)state;
    assert_false(module_map_refresh(map));
    void *library = load_zlib();
    void *function = dlsym(library, "deflate");
    assert_null(module_map_find(map, (uintptr_t)function));
    assert_true(module_map_seems_stale(map));
    assert_true(module_map_refresh(map));
    assert_string_equal(module_map_find(map, (uintptr_t)function)->name, basename(copy_path));
    unlink(copy_path);
    assert_false(module_map_seems_stale(map));
    dlclose(library);
    assert_true(module_map_seems_stale(map));
    assert_true(module_map_refresh(map));
    assert_null(module_map_find(map, (uintptr_t)function));
    assert_string_equal(name_at(function), "deflate");
}

static bool reads_zlib(void *function)
{
    module_map_refresh(map);
    const struct module *module = module_map_find(map, (uintptr_t)function);
    int table = module_unwind_table(map, module);
    bool whole = lseek(table, 0, SEEK_END) > 1000;
    close(table);
    return whole && strcmp(name_at(function), "deflate") == 0 && !module_map_take_warning(map);
}

static void reads_the_mapped_file_and_not_its_replacement(void **state)
{
    (void)state;
    void *library = load_zlib();
    unlink(copy_path);
    assert_int_equal(symlink("/bin/sh", copy_path), 0);
    assert_true(reads_zlib(dlsym(library, "deflate")));
    dlclose(library);
}

static void a_deleted_library_is_read_from_memory_without_privileges(void **state)
{
    (void)state;
    void *library = load_zlib();
    unlink(copy_path);
    pid_t child = fork();
    if (child == 0) {
        struct error err;
        bool ordinary = geteuid() != 0 || (setuid(65534) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
        bool ready = ordinary && process_open(getpid(), &self, &err) == 0;
        _exit(ready && reads_zlib(dlsym(library, "deflate")) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    dlclose(library);
}

/* libelf 0.188 leaks a damaged file's section names when libdw turns to the program headers. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

static int unwind_table_of_damaged(struct module_map *from, const struct module *module)
{
    if (__lsan_disable)
        __lsan_disable();
    int table = module_unwind_table(from, module);
    if (__lsan_enable)
        __lsan_enable();
    return table;
}

/* Maps the file as code, without the loader, and asks for everything in it. */
static size_t count_names(int fd, size_t size, off_t shrink_to)
{
    char *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    struct module_map *fresh = NULL;
    struct error err;
    assert_int_equal(module_map_new(&self, &fresh, &err), 0);
    module_map_refresh(fresh);
    assert_int_equal(ftruncate(fd, shrink_to), 0);
    const struct module *module = module_map_find(fresh, (uintptr_t)code);
    assert_non_null(module);
    int table = unwind_table_of_damaged(fresh, module);
    if (table >= 0)
        close(table);
    size_t named = 0;
    struct symbol symbol;
    for (size_t at = 0; at < size; at += 256)
        named += module_symbol(fresh, module, (uintptr_t)code + at, &symbol);
    module_map_free(fresh);
    munmap(code, size);
    return named;
}

static void damaged_and_shrinking_files_do_no_harm(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 200; round++) {
        int fd = copy_zlib();
        size_t size = (size_t)lseek(fd, 0, SEEK_END);
        /* The headers are at both ends, and the call-frame information near the last. */
        for (int i = 0; i < round; i++) {
            random = hash_mix(random, 1);
            size_t depth = (random >> 8) % (i % 4 < 2 ? 4096 : 16384);
            assert_int_equal(pwrite(fd, &random, 1, (off_t)(i % 2 ? depth : size - 1 - depth)), 1);
        }
        size_t named = count_names(fd, size, (off_t)(round % 4 == 1 ? random % size : size));
        assert_true(round > 0 || named > 50);
        close(fd);
        unlink(copy_path);
    }
}

static void assert_shown(const char *raw, const char *shown, bool mangled)
{
    char name[SYMBOL_NAME_SIZE];
    assert_int_equal(symbol_display_name(raw, false, name), mangled);
    assert_string_equal(name, shown);
}

static void names_are_demangled_and_plain(void **state)
{
    (void)state;
    assert_shown("_ZN2os5sleepEP6Threadlb", "os::sleep", true);
    assert_shown("_ZN5Queue4pushIiEEvT_.isra.0.cold", "Queue::push<int>", true);
    assert_shown("_ZN4core3fmt5write17h5b1d7e4c9a0f2638E.llvm.12", "core::fmt::write", true);
    assert_shown("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar", true);
    assert_shown("deflate_slow.part.0", "deflate_slow", false);
    assert_shown("memcpy@@GLIBC_2.14", "memcpy", false);
    assert_shown("__GI__IO_file_xsputn", "_IO_file_xsputn", false);
    assert_shown("runtime.mallocgc", "runtime.mallocgc", false);
    assert_shown("_Zbroken", "_Zbroken", false);
    char name[SYMBOL_NAME_SIZE];
    assert_true(symbol_display_name("_Znwm", true, name));
    assert_string_equal(name, "operator new@plt");
}

static void a_name_that_keeps_doubling_is_cut(void **state)
{
    (void)state;
    char raw[1024] = "_Z1fI1AIiiE";
    for (int i = 1; i < 36; i++) {
        char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        (void)snprintf(raw + strlen(raw), 16, "S0_IS%c_S%c_E", previous, previous);
    }
    (void)snprintf(raw + strlen(raw), 16, "Evv");
    char name[SYMBOL_NAME_SIZE];
    assert_true(symbol_display_name(raw, false, name));
    assert_string_equal(name + strlen(name) - 3, "...");
}

static void kernel_functions_are_named_or_the_fix_is(void **state)
{
    (void)state;
    struct kallsyms *symbols = NULL;
    struct error err;
    if (kallsyms_load(&symbols, &err) < 0) {
        assert_non_null(strstr(err.message, "/proc/kallsyms"));
        return;
    }
    FILE *file = fopen("/proc/kallsyms", "r");
    char line[1024] = "";
    while (fgets(line, sizeof line, file) && !strstr(line, " T vfs_read\n"))
        continue;
    fclose(file);
    assert_string_equal(kallsyms_name(symbols, strtoull(line, NULL, 16) + 8), "vfs_read");
    assert_null(kallsyms_name(symbols, (uintptr_t)&err));
    kallsyms_free(symbols);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(prefers_the_plain_public_name),
        TEST(follows_loading_and_unloading),
        TEST(reads_the_mapped_file_and_not_its_replacement),
        TEST(a_deleted_library_is_read_from_memory_without_privileges),
        TEST(damaged_and_shrinking_files_do_no_harm),
        cmocka_unit_test(names_are_demangled_and_plain),
        cmocka_unit_test(a_name_that_keeps_doubling_is_cut),
        cmocka_unit_test(kernel_functions_are_named_or_the_fix_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
