/*
 * What HotSpot keeps of a loaded class (oops/instanceKlass.hpp) that JVMTI does not tell.
 * A `klass` is the address of an InstanceKlass, which the caller keeps from being unloaded.
 */
#pragma once

#include "jvm/bytecode/parameters.h"
#include "jvm/layout/hotspot.h"

struct klass_layout {
    const struct hotspot *vm;
    struct memory mem;        /* the caller sets it, in a copy for each short run of reads */
    int32_t offset_in_mirror; /* of the klass in a java.lang.Class */
    struct field methods, breakpoints, pool, pool_length;
};

/* False when this JVM does not describe its classes. `vm` must outlive the layout. */
MUST_CHECK bool klass_layout_find(const struct vmstructs *vs, const struct hotspot *vm,
                                  struct klass_layout *out);

/*
 * Fills in all but the pool, with parameters only where HotSpot would lose them. The result is
 * whole only while no thread can redefine the class. Whatever it returns, the caller frees the
 * outline's arrays.
 */
MUST_CHECK bool klass_read_outline(const struct klass_layout *layout, uintptr_t klass,
                                   struct class_outline *outline);
bool klass_has_breakpoints(const struct klass_layout *layout, uintptr_t klass);
/* A value that differs before and after a successful redefinition. */
uintptr_t klass_version(const struct klass_layout *layout, uintptr_t klass);
/* An estimate, on the high side, of the Metaspace that one redefinition allocates. */
uint64_t klass_redefinition_bytes(const struct klass_layout *layout, uintptr_t klass);

/*
 * The first time that an agent changes a class, HotSpot keeps a copy of the file as it was, and all
 * later retransformations start from that. This is the copy's address, or 0.
 */
uintptr_t klass_cached_file(const struct klass_layout *layout, uintptr_t klass);
/* Whether a ClassFileLoadHook that was handed `data` was handed that very copy. */
bool cached_file_holds(uintptr_t cached_file, const uint8_t *data);
/*
 * Swaps the copy for `replacement`, unless it is no longer `expected`. vmStructs does not export
 * this field, so call it only with a copy that cached_file_holds has confirmed.
 */
MUST_CHECK bool klass_swap_cached_file(const struct klass_layout *layout, uintptr_t klass,
                                       uintptr_t expected, uintptr_t replacement);

/* The addresses of its methods. */
uint32_t klass_method_count(const struct klass_layout *layout, uintptr_t klass);
uintptr_t klass_method(const struct klass_layout *layout, uintptr_t klass, uint32_t index);

/* A method, by the addresses of three Symbols. HotSpot has one Symbol for each text. */
struct method_symbols {
    uintptr_t class_name, name, descriptor;
};

uintptr_t method_klass(const struct klass_layout *layout, uintptr_t method);
struct method_symbols method_symbols(const struct klass_layout *layout, uintptr_t method);

typedef ARRAY_OF(uintptr_t) address_list;

/* Replaces `slots` with the words of its constant pool. Those of Utf8 entries are Symbols. */
MUST_CHECK bool klass_read_pool(const struct klass_layout *layout, uintptr_t klass,
                                address_list *slots);
/* What the Methodref or InterfaceMethodref at `index` of such a copy names. */
struct method_symbols pool_reference(const struct klass_layout *layout, const address_list *slots,
                                     uint32_t index);
