/*
 * k6 run --out json: a line for each value of each metric (its output/json/wrapper.go). A request's
 * duration is in milliseconds, and its time is its end (lib/netext/httpext/tracer.go):
 *
 *     {"type":"Point","metric":"http_req_duration","data":{"time":"...","value":1.5,"tags":{...}}}
 */
#include "converters/load_tests/json_lines.h"
#include "converters/load_tests/readers.h"

#include <math.h>
#include <string.h>

bool is_k6_json(const struct results *r)
{
    return json_first_line_has(r, (const char *const[]){ "type", "metric", "data", NULL });
}

static int read_point(struct results *r, json_t *point, uint32_t line, struct error *err)
{
    const char *metric = json_text_at(point, "metric");
    if (strcmp(json_text_at(point, "type"), "Point") != 0 ||
        (strcmp(metric, "http_req_duration") != 0 && strcmp(metric, "grpc_req_duration") != 0))
        return 0;
    json_t *data = json_object_get(point, "data");
    json_t *value = json_object_get(data, "value");
    double ms = json_number_value(value);
    uint64_t end;
    if (!json_time(json_object_get(data, "time"), &end) || !json_is_number(value) || ms < 0 ||
        ms > LONGEST_REQUEST_S * 1e3) {
        results_bad_row(r, line, "lacks a time with a zone, or a value from 0 to a week");
        return 0;
    }
    struct result result = { .duration = (uint64_t)llround(ms * NS_PER_MS),
                             .line = line,
                             .label = json_text_at(json_object_get(data, "tags"), "name") };
    result.start = end - min_u64(end, result.duration);
    return results_add(r, &result, err);
}

int read_k6_json(struct results *r, struct error *err)
{
    return json_each_line(r, "_req_duration", read_point, err);
}
