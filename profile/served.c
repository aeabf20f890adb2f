#include "profile/served.h"

#include "profile/id_table.h"

const char *served_source_name(enum served_source source)
{
    return source == SERVED_SOCKET ? "socket" : "probe";
}

static int find_endpoint(const struct served_set *set, string_id name)
{
    for (size_t i = 0; i < set->endpoints.count; i++)
        if (set->endpoints.items[i].name == name)
            return (int)i;
    return -1;
}

int profile_endpoint(struct profile *p, enum served_source source, const char *name)
{
    struct served_set *set = &p->served[source];
    string_id id = profile_string(p, name);
    int index = find_endpoint(set, id);
    if (id && index < 0 && set->endpoints.count >= MAX_ENDPOINTS) {
        id = profile_string(p, OTHER_ENDPOINTS);
        index = find_endpoint(set, id);
    }
    if (!id || index >= 0)
        return index;
    if (ARRAY_PUSH(set->endpoints, (struct span_method){ .name = id }))
        return (int)set->endpoints.count - 1;
    p->out_of_memory = true;
    return -1;
}

static bool add_paths(struct key_set *paths, const struct request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i].path && !key_set_add(paths, requests[i].path))
            return false;
    return true;
}

void served_prune_legs(struct served_set *set)
{
    struct key_set paths = { 0 };
    if (set->legs.count && add_paths(&paths, set->kept.items, set->kept.count) &&
        add_paths(&paths, set->open.items, set->open.count)) {
        size_t count = 0;
        for (size_t i = 0; i < set->legs.count; i++)
            if (key_set_find(&paths, set->legs.items[i].path))
                set->legs.items[count++] = set->legs.items[i];
        set->legs.count = count;
    }
    key_set_release(&paths);
}
