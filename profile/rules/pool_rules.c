#include "profile/rules/pool_rules.h"

#include <string.h>

/* Classes are matched by a part of their name, since jars get shaded and Tomcat renames DBCP. */
static const struct pool_rule {
    const char *lender, *method; /* any method, if NULL */
    const char *wrapper;
} RULES[] = {
    { "hikari/util/ConcurrentBag", "borrow", "hikari/pool/HikariProxy" },
    { "pool2/impl/GenericObjectPool", "borrowObject", "dbcp2/Delegating" },
    { "pool2/impl/GenericKeyedObjectPool", "borrowObject", NULL },
    { "tomcat/jdbc/pool/ConnectionPool", "borrowConnection", "tomcat/jdbc/pool/StatementFacade" },
    { "resourcepool/BasicResourcePool", "checkoutResource", "c3p0/impl/NewProxy" },
    { "http/pool/AbstractConnPool", "getPoolEntryBlocking", NULL },
    { "java/util/concurrent/Semaphore", NULL, NULL },
};

_Static_assert(ARRAY_SIZE(RULES) < MAX_POOL_RULES, "raise MAX_POOL_RULES");

unsigned pool_borrowed_by(const char *owner, const char *method)
{
    for (unsigned i = 0; i < ARRAY_SIZE(RULES); i++)
        if ((!RULES[i].method || strcmp(method, RULES[i].method) == 0) &&
            strstr(owner, RULES[i].lender))
            return i + 1;
    return 0;
}

unsigned pool_used_by(const char *owner)
{
    for (unsigned i = 0; i < ARRAY_SIZE(RULES); i++)
        if (RULES[i].wrapper && strstr(owner, RULES[i].wrapper))
            return i + 1;
    return 0;
}

bool method_gives_back(const char *method)
{
    static const char *const verbs[] = { "unlock", "release",  "close",    "commit",
                                         "return", "rollback", "giveBack", "$closeResource" };
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
        if (strncmp(method, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return false;
}
