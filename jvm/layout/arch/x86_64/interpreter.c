#include "jvm/layout/interpreter.h"

/* interpreter_frame_{sender_sp,method,locals,bcp}_offset in cpu/x86/frame_x86.hpp. JDK 9 added the
 * mirror slot above the last two. */
struct interpreter_slots interpreter_slots_of(uint32_t java_version)
{
    return (struct interpreter_slots){ .sender_sp = -1,
                                       .method = -3,
                                       .locals = java_version > 8 ? -7 : -6,
                                       .bcp = java_version > 8 ? -8 : -7 };
}
