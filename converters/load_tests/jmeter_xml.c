/*
 * JMeter's XML results. A sample is an element such as <httpSample ts="START" t="ELAPSED" lb="NAME"
 * rm="MESSAGE">, in milliseconds: see its SampleResultConverter.java. The samples inside a request
 * are its redirects and embedded resources, and those inside a transaction are its requests.
 */
#include "converters/load_tests/readers.h"

#include <errno.h>
#include <expat.h>
#include <string.h>

enum {
    PIECE_BYTES = 16 << 20 /* expat copies what it is given */
};

struct reader {
    struct results *results;
    XML_Parser parser;
    struct error *err;
    int failure;
    uint64_t depth_in_request; /* 0 outside one */
};

/* JMeter's own report tells them in this way: see TransactionController.java. */
bool is_jmeter_transaction(const char *message)
{
    static const char PREFIX[] = "Number of samples in transaction";
    return strncmp(message, PREFIX, strlen(PREFIX)) == 0;
}

bool is_jmeter_xml(const struct results *r)
{
    static const char ROOT[] = "<testResults";
    struct line first = { 0 };
    return results_next_line(r, &first) && *first.at == '<' &&
           memmem(r->bytes, min_u64(r->size, 4096), ROOT, strlen(ROOT));
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

static bool read_ms(const char *text, uint64_t *ns)
{
    return whole_number_ns(text, strlen(text), NS_PER_MS, ns);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct reader *r = context;
    if (r->depth_in_request) {
        r->depth_in_request++;
        return;
    }
    if (r->failure || (strcmp(name, "httpSample") != 0 && strcmp(name, "sample") != 0))
        return;
    struct result result = {
        .line = (uint32_t)XML_GetCurrentLineNumber(r->parser),
        .label = attribute(attributes, "lb"),
        .is_transaction = is_jmeter_transaction(attribute(attributes, "rm")),
    };
    r->depth_in_request = !result.is_transaction;
    if (read_ms(attribute(attributes, "ts"), &result.start) &&
        read_ms(attribute(attributes, "t"), &result.duration))
        r->failure = results_add(r->results, &result, r->err);
    else
        results_bad_row(r->results, result.line,
                        "has a sample without whole numbers in ts and t; have JMeter save both "
                        "the time stamp and the elapsed time");
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct reader *r = context;
    r->depth_in_request -= r->depth_in_request > 0;
}

static int parse(struct reader *r, struct error *err)
{
    struct results *results = r->results;
    bool ok = true;
    for (size_t at = 0; ok && !r->failure && at < results->size; at += PIECE_BYTES) {
        int size = (int)min_u64(results->size - at, PIECE_BYTES);
        ok = XML_Parse(r->parser, results->bytes + at, size, false) == XML_STATUS_OK;
    }
    ok = ok && !r->failure && XML_Parse(r->parser, "", 0, true) == XML_STATUS_OK;
    if (ok || r->failure)
        return r->failure;

    enum XML_Error code = XML_GetErrorCode(r->parser);
    unsigned long line = XML_GetCurrentLineNumber(r->parser);
    if (code == XML_ERROR_NO_MEMORY)
        return error_set(err, -ENOMEM, "cannot read %s", results->name);
    if (code != XML_ERROR_NO_ELEMENTS && code != XML_ERROR_UNCLOSED_TOKEN &&
        code != XML_ERROR_PARTIAL_CHAR)
        return error_say(err, -EINVAL,
                         "%s, line %lu: JMeter's XML is not valid: %s; save the results without "
                         "response data, or as CSV",
                         results->name, line, XML_ErrorString(code));
    results_note(results, "The file ends early, at line %lu, as it does until JMeter's test ends.",
                 line);
    return 0;
}

int read_jmeter_xml(struct results *results, struct error *err)
{
    /* The text is UTF-8 by this time, whatever its declaration says. */
    struct reader r = { .results = results, .parser = XML_ParserCreate("UTF-8"), .err = err };
    if (!r.parser)
        return error_set(err, -ENOMEM, "cannot read %s", results->name);
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, on_start, on_end);
    int rc = parse(&r, err);
    XML_ParserFree(r.parser);
    return rc;
}
