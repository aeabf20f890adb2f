/* Unwinds and names this very program, which is built without frame pointers. */
#include "native/elf/modules.h"
#include "native/unwind/unwind.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include <cmocka.h>

#define FRAME __attribute__((noinline, used))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

enum {
    MAX_TABLES = 64,
    MAX_DEPTH = 64,
    MAX_TRACES = 4096,
    TRAP_FLAG = 0x100
};

struct trace {
    uintptr_t addresses[MAX_DEPTH];
    size_t depth;
    enum unwind_status end;
};

static const struct memory mem = { .by_syscall = true };
static struct process self;
static struct module_map *map;
static struct unwind_table tables[MAX_TABLES];
static struct trace traces[MAX_TRACES];
static size_t trace_count;

static int set_up(void **state)
{
    (void)state;
    struct error err;
    if (process_open(getpid(), &self, &err) < 0 || module_map_new(&self, &map, &err) < 0 ||
        !module_map_refresh(map))
        return -1;
    for (size_t i = 0; i < module_map_count(map); i++) {
        const struct module *module = module_map_at(map, i);
        int fd = module_unwind_table(map, module);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) != 0 || module->id >= MAX_TABLES)
            return -1;
        size_t size = (size_t)status.st_size;
        tables[module->id] =
            (struct unwind_table){ mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0), size };
        close(fd);
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    module_map_free(map);
    process_close(&self);
    return 0;
}

static struct regs regs_of(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct regs){ saved[REG_RIP], saved[REG_RSP], saved[REG_RBP] };
}

static void walk(struct regs regs, bool interrupted, struct trace *out)
{
    *out = (struct trace){ .end = UNWIND_FAILED };
    const struct module *module;
    while (out->depth < MAX_DEPTH && (module = module_map_find(map, regs.pc))) {
        out->addresses[out->depth++] = regs.pc - !interrupted;
        out->end = unwind_step(&tables[module->id], module->bias, &mem, interrupted, &regs);
        if (out->end == UNWIND_ROOT || out->end == UNWIND_FAILED)
            return;
        interrupted = out->end == UNWIND_INTERRUPTED;
    }
}

/* "leaf;caller;...;" */
static const char *names_of(const struct trace *trace)
{
    static char text[8192];
    text[0] = '\0';
    for (size_t i = 0; i < trace->depth; i++) {
        uintptr_t address = trace->addresses[i];
        const struct module *module = module_map_find(map, address);
        struct symbol symbol = { .name = module->name };
        (void)module_symbol(map, module, address, &symbol);
        size_t used = strlen(text);
        (void)snprintf(text + used, sizeof text - used, "%s;", symbol.name);
    }
    return text;
}

static void assert_holds(const struct trace *trace, const char *names)
{
    if (!strstr(names_of(trace), names) || trace->end != UNWIND_ROOT)
        fail_msg("no complete stack with %s: %s (%d)", names, names_of(trace), trace->end);
}

FRAME static void capture(void)
{
    ucontext_t context;
    getcontext(&context);
    walk(regs_of(&context), false, &traces[0]);
    STAY();
}

FRAME static int compare_and_capture(const void *a, const void *b)
{
    capture();
    return *(const int *)a - *(const int *)b;
}

FRAME static void sort_numbers(void)
{
    int numbers[] = { 2, 1 };
    qsort(numbers, ARRAY_SIZE(numbers), sizeof *numbers, compare_and_capture);
    STAY();
}

static void walks_through_libc_to_the_outermost_frame(void **state)
{
    (void)state;
    sort_numbers();
    assert_holds(&traces[0], "capture;compare_and_capture;");
    assert_holds(&traces[0], "sort_numbers;walks_through_libc_to_the_outermost_frame;");
    assert_holds(&traces[0], "__libc_start_main;_start;");
}

FRAME static void *thread_body(void *argument)
{
    capture();
    STAY();
    return argument;
}

static void a_threads_stack_has_a_root(void **state)
{
    (void)state;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, thread_body, NULL), 0);
    pthread_join(thread, NULL);
    assert_holds(&traces[0], "capture;thread_body;");
}

FRAME static void on_signal(int number)
{
    (void)number;
    capture(); // NOLINT(bugprone-signal-handler,cert-sig30-c): raise() calls it at a known place
    STAY();
}

static void crosses_a_signal_frame_on_another_stack(void **state)
{
    (void)state;
    static char other_stack[1 << 17];
    stack_t previous;
    sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack }, &previous);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
              NULL);
    raise(SIGUSR1);
    sigaltstack(&previous, NULL);
    assert_holds(&traces[0], "capture;on_signal;");
    assert_holds(&traces[0], "raise;crosses_a_signal_frame_on_another_stack;");
}

/* Shapes that compilers and hand-written assembly make, fixed here whatever builds the test. */
void saves_fp(void (*callee)(void));
void needs_fp(void (*callee)(void));
void large_frame(void (*callee)(void));
void sized_at_run_time(void (*callee)(void));
void realigns(void (*callee)(void));
void moves_stack(void (*callee)(void));
void bare_frame(void (*callee)(void));
void calls_bare_leaf(void (*callee)(void));
#define FUNCTION(name, body)                                                                       \
    ".type " #name ",@function\n" #name ":\n" body "\n.size " #name ",.-" #name "\n"
#define DESCRIBED(name, body) FUNCTION(name, ".cfi_startproc;" body ";.cfi_endproc")
#define ENTER                                                                                      \
    "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp,-16; mov %rsp,%rbp; "                      \
    ".cfi_def_cfa_register rbp;"
#define LEAVE "leave; .cfi_def_cfa rsp,8; ret"
// clang-format off
__asm__(".pushsection .text\n"
    /* Uses rbp for something else, and like GCC says nothing when it is restored. */
    DESCRIBED(saves_fp, "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp,-16; mov $1,%ebp;"
                        "call *%rdi; pop %rbp; .cfi_def_cfa_offset 8; ret")
    DESCRIBED(needs_fp, ENTER "sub $64,%rsp; call saves_fp;" LEAVE)
    /* A prologue with other work scheduled into it. */
    DESCRIBED(large_frame, ENTER "push %r12; mov %rdi,%r12; push %rbx; mov $7,%ebx;"
                           "sub $0x2000,%rsp; orq $0,(%rsp); lea 16(%rsp),%rax; sub $16,%rsp;"
                           "mov %fs:0x28,%rax; call *%r12; add $0x2010,%rsp; pop %rbx; pop %r12;"
                           LEAVE)
    DESCRIBED(sized_at_run_time, ENTER "mov $32,%eax; sub %rax,%rsp; call *%rdi;" LEAVE)
    /* GCC's realignment: the frame address is kept at rbp - 8, and the caller's rbp at rbp. */
    DESCRIBED(realigns, "lea 8(%rsp),%r10; .cfi_def_cfa r10,0; and $-64,%rsp; push -8(%r10);"
                        "push %rbp; mov %rsp,%rbp; .cfi_escape 0x10,6,2,0x76,0; push %r10;"
                        ".cfi_escape 0x0f,3,0x76,0x78,6; sub $8,%rsp; call *%rdi; add $8,%rsp;"
                        "pop %r10; .cfi_def_cfa r10,0; pop %rbp; lea -8(%r10),%rsp;"
                        ".cfi_def_cfa rsp,8; ret")
    /* OpenSSL's: the old rsp is kept at rsp + 8. */
    DESCRIBED(moves_stack, "mov %rsp,%rax; .cfi_def_cfa_register rax; sub $64,%rsp; and $-64,%rsp;"
                           "mov %rax,8(%rsp); .cfi_escape 0x0f,5,0x77,8,6,0x23,8; call *%rdi;"
                           "mov 8(%rsp),%rsp; .cfi_def_cfa rsp,8; ret")
    FUNCTION(bare_frame, "push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret")
    FUNCTION(bare_leaf, "nop; nop; ret")
    DESCRIBED(calls_bare_leaf, "call bare_leaf; ret")
    ".popsection");
// clang-format on

static void follows_frames_that_move_the_stack(void **state)
{
    (void)state;
    realigns(capture);
    assert_holds(&traces[0], "capture;realigns;follows_frames_that_move_the_stack;");
    moves_stack(capture);
    assert_holds(&traces[0], "capture;moves_stack;follows_frames_that_move_the_stack;");
    bare_frame(capture);
    assert_holds(&traces[0], "capture;bare_frame;follows_frames_that_move_the_stack;");
}

FRAME static void capture_without_fp(void)
{
    /* Start in the caller, as a walk from another thread starts with only pc and sp. */
    struct regs regs = { .pc = (uintptr_t)__builtin_return_address(0),
                         .sp = (uintptr_t)__builtin_dwarf_cfa() };
    walk(regs, false, &traces[0]);
    STAY();
}

static void learns_an_unknown_frame_pointer_and_never_guesses_it(void **state)
{
    (void)state;
    needs_fp(capture_without_fp);
    assert_holds(&traces[0], "saves_fp;needs_fp;learns_an_unknown");
    large_frame(capture_without_fp);
    assert_holds(&traces[0], "large_frame;learns_an_unknown");
    sized_at_run_time(capture_without_fp);
    assert_string_equal(names_of(&traces[0]), "sized_at_run_time;");
    realigns(capture_without_fp);
    assert_int_equal(traces[0].end, UNWIND_FAILED);
    assert_string_equal(names_of(&traces[0]), "realigns;");
}

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    if (trace_count < MAX_TRACES)
        walk(regs_of(context), true, &traces[trace_count++]);
}

FRAME static void start_stepping(void)
{
    __asm__ volatile("int3");
}

static void on_first_step(int number, siginfo_t *info, void *context)
{
    (void)info;
    sigaction(number, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO }, NULL);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void on_last_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

FRAME static void do_nothing(void)
{
    STAY();
}

FRAME static void stepped_work(void)
{
    needs_fp(do_nothing);
    bare_frame(do_nothing);
    calls_bare_leaf(do_nothing);
    (void)getppid();
    char text[32];
    struct timespec now;
    clock_getres(CLOCK_MONOTONIC, &now);
    (void)snprintf(text, sizeof text, "%ld %s", now.tv_nsec, "ns");
    STAY();
}

static size_t traces_holding(const char *names)
{
    size_t count = 0;
    for (size_t i = 0; i < trace_count; i++)
        count += strstr(names_of(&traces[i]), names) != NULL;
    return count;
}

static void every_instruction_unwinds(void **state)
{
    (void)state;
    stepped_work(); /* binds the functions: the loader's resolver keeps its frame in rbx */
    struct sigaction action = { .sa_sigaction = on_first_step, .sa_flags = SA_SIGINFO };
    sigaction(SIGTRAP, &action, NULL);
    start_stepping();
    stepped_work();
    size_t count = trace_count;
    action.sa_sigaction = on_last_step;
    sigaction(SIGTRAP, &action, NULL);

    assert_in_range(count, 100, MAX_TRACES);
    for (size_t i = 0; i < count; i++)
        assert_holds(&traces[i], "every_instruction_unwinds;");
    assert_int_equal(traces_holding("bare_leaf;calls_bare_leaf;stepped_work;"), 3);
    assert_int_equal(traces_holding("bare_frame;stepped_work;"), traces_holding("bare_frame;"));
    assert_int_equal(traces_holding("saves_fp;needs_fp;stepped_work;"),
                     traces_holding("saves_fp;"));
    assert_true(traces_holding("getppid@plt;stepped_work;") > 0);
    assert_true(traces_holding("clock_getres;clock_getres;") > 0); /* the vDSO's, under libc's */
}

static void corrupt_tables_end_every_walk(void **state)
{
    (void)state;
    ucontext_t context;
    getcontext(&context);
    const struct module *module = module_map_find(map, regs_of(&context).pc);
    const struct unwind_table *real = &tables[module->id];
    uint64_t random = 1;
    for (int round = 0; round < 2000; round++) {
        random = hash_mix(random, 1);
        size_t size = round % 4 ? real->size : random % real->size;
        uint8_t *bytes = malloc(size + 1);
        memcpy(bytes, real->data, size);
        /* Half of the damage falls on the header and the rules. */
        for (int i = 0; i < round % 200 && size > 0; i++) {
            random = hash_mix(random, 1);
            bytes[(random >> 8) % (i % 2 ? size : min_u64(size, 512))] = (uint8_t)random;
        }
        struct regs regs = regs_of(&context);
        for (uintptr_t sp = regs.sp; unwind_step(&(struct unwind_table){ bytes, size },
                                                 module->bias, &mem, false, &regs) == UNWIND_CALLER;
             sp = regs.sp)
            assert_true(regs.sp > sp);
        free(bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_through_libc_to_the_outermost_frame),
        cmocka_unit_test(a_threads_stack_has_a_root),
        cmocka_unit_test(crosses_a_signal_frame_on_another_stack),
        cmocka_unit_test(follows_frames_that_move_the_stack),
        cmocka_unit_test(learns_an_unknown_frame_pointer_and_never_guesses_it),
        cmocka_unit_test(every_instruction_unwinds),
        cmocka_unit_test(corrupt_tables_end_every_walk),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
