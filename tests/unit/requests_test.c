#include "converters/load_tests/csv_rows.h"
#include "tests/unit/scene.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

/* Loads `size` bytes as a file. NULL when they are refused. */
static struct request_log *load(struct scene *s, const char *bytes, size_t size, const char *mode,
                                struct error *err)
{
    char path[] = "/tmp/everytick-requests-XXXXXX";
    gzFile file = gzdopen(mkstemp(path), mode);
    assert_int_equal(gzwrite(file, bytes, (unsigned)size), size);
    gzclose(file);
    struct request_log *log = NULL;
    int rc = request_log_load(path, &scene_analyse(s)->pauses, &log, err);
    unlink(path);
    assert_int_equal(rc == 0, log != NULL);
    return log;
}

static struct request_log *accept_text(struct scene *s, const char *text)
{
    struct error err;
    struct request_log *log = load(s, text, strlen(text), "wT", &err);
    if (!log)
        fail_msg("%s\n%s", err.message, text);
    return log;
}

/* The first request began 1.25 s into the recording, and took 1,500 ms. */
static void check_first(struct request_log *log, const char *text)
{
    const struct logged_request *r = log->requests.items;
    if (llabs((long long)(r->time - SCENE_START - MS(1250))) > 1 || r->duration != MS(1500))
        fail_msg("%s\nbegan at %lld ns and took %llu", text, (long long)(r->time - SCENE_START),
                 (unsigned long long)r->duration);
    request_log_free(log);
}

static void every_spelling_gives_the_same_request(void **state)
{
    static const char *const files[] = {
        "timeStamp,elapsed,label,Latency\n1772366401250,1500,\"a,\"\"b\"\"\n\",7\n",
        "\xef\xbb\xbfTIMESTAMP;ELAPSED\r\n1772366401250;1500\r\n",
        "sep=;\rLoad test, March\r\r;;\rtimeStamp;elapsed;;\r\r1772366401250;1500;;\r;;",
        "timeStamp\tlabel\telapsed\n1772366401250\t\t1500",
        " timeStamp | elapsed \n 1772366401250 | 1500 \n",
        "timeStamp,elapsed\n\"1,772,366,401,250\",\"1,500\"\n1772366402000,12\n",
        "timeStamp;elapsed\n1.772.366.401.250;1.500\n1772366402000;12\n",
        "timeStamp,elapsed\n2026/03/01 12:00:01.250,1500.0\n",
        "metric_name,timestamp,metric_value\nvus,1,1\nhttp_req_duration,1772366402750,1500.000\n",
        "start,duration_s\n1772366401.25,1.5\n",
        "start,duration_s\n1772366401.25,1.500\n",
        "Start Time;Response Time (s)\n1772366401,25;1,500\n",
        "start;duration_s\n1772366401250;1,500\n",
        "start;Latency [\xc2\xb5s]\n1772366401250000;1 500 000\n",
        "started_at,duration_in_ns\n1772366401250000000,1.5E+09\n",
        "start,duration\n1.77236640125e12,1.5 s\n",
        "end_time,durationMs\n2026-03-01T12:00:02.75Z,1500\n",
        "timestamp,time_ms\n2026-03-01T14:00:01.250+02:00,1500\n",
        "time;duration_ms\n2026-03-01 06:30:01,250 -0530;1.500,00\n",
        "time (UTC+01:00),duration_ms\n01.03.2026 13:00:01.25,1500\n",
        "time_utc,duration_ms\n3/1/26 12:00:01.25 PM,1500\n",
        "time,duration_ms\n\"Sun, 1 Mar 2026 12:00:01.250 GMT\",1500\n",
        "time,duration_ms\n01/Mar/2026:13:00:01.250 +0100,1500\n",
        "date,time,duration_ms\n2026-03-01,12:00:01.250,1500\n",
        "# note\nstart,rt_ms\n1772366402000,1\nstart,rt_ms\n1772366401250,1500\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        check_first(accept_text(*state, files[i]), files[i]);
}

#define JMETER_HEADER                                                                              \
    "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success\n"
#define JMETER_ROW "1772366401250,1500,home,200,OK,Users 1-1,text,true\n"
#define TRANSACTION "\"Number of samples in transaction : 1, number of failing samples : 0\""
#define JMETER_TRANSACTION "1772366401250,8000,journey,200," TRANSACTION ",Users 1-1,,true\n"
#define XML_START "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testResults version=\"1.2\">\n"
#define XML_SAMPLE "<httpSample t=\"1500\" lt=\"7\" ts=\"1772366401250\" lb=\"home\" rm=\"OK\""
#define XML_TRANSACTION "<sample t=\"8000\" ts=\"1772366401250\" lb=\"journey\" rm=" TRANSACTION
#define GATLING_RUN "RUN\tshop.Load\tload\t1772366400000\t \t3.9.5\n"
#define GATLING_TIMES "home\t1772366401250\t1772366402750\t"
#define K6_METRIC                                                                                  \
    "{\"type\":\"Metric\",\"data\":{\"type\":\"trend\"},\"metric\":\"http_req_duration\"}\n"
#define K6_POINT(metric, value)                                                                    \
    "{\"metric\":\"" metric "\",\"type\":\"Point\",\"data\":{\"time\":"                            \
    "\"2026-03-01T13:00:02.75+01:00\",\"value\":" value ",\"tags\":{\"name\":\"home\"}}}\n"
#define VEGETA_ROW "1772366401250000000,200,1500000000,0,2,,b2s=,,0,GET,home,\n"
#define VEGETA_OBJECT(latency)                                                                     \
    "{\"seq\":0,\"code\":200,\"timestamp\":\"2026-03-01T12:00:01.25Z\",\"latency\":" latency       \
    ",\"bytes_out\":0,\"body\":null,\"url\":\"home\"}\n"

static void each_generator_gives_its_one_request(void **state)
{
    static const struct {
        const char *source;
        uint32_t line;
        const char *note, *text;
    } files[] = {
        { "JMeter", 1, NULL, JMETER_ROW },
        { "JMeter", 2, NULL, "\n2026/03/01 12:00:01.250Z;1500;home;500;;t;;FALSE;;12\n" },
        { "JMeter", 2, "transactions, which add up other requests: 1.",
          JMETER_HEADER JMETER_ROW JMETER_TRANSACTION },
        { "JMeter", 2, "other requests: 1.", JMETER_TRANSACTION JMETER_ROW },
        { "JMeter", 2, "only JMeter's transactions",
          JMETER_HEADER "1772366401250,1500,home,200," TRANSACTION ",t,,true\n" },
        { "JMeter", 3, NULL,
          XML_START XML_SAMPLE ">\n<httpSample t=\"9\" ts=\"1772366401250\" "
                               "lb=\"home-0\"/><a>&lt;</a></httpSample>\n</testResults>\n" },
        { "JMeter", 4, "other requests: 2.",
          XML_START XML_TRANSACTION ">\n" XML_SAMPLE "/></sample>" XML_TRANSACTION
                                    "/></testResults>" },
        { "JMeter", 3, "ends early, at line 4", XML_START XML_SAMPLE "/>\n<httpSample t=\"1" },
        { "Gatling", 4, NULL,
          "ASSERTION\tAAEB\r\n" GATLING_RUN "USER\ts\tSTART\t1772366401000\r"
          "REQUEST\t\t" GATLING_TIMES "OK\t \n"
          "GROUP\tg\t1772366401250\t1772366409250\t1500\tOK\n" },
        { "Gatling", 2, NULL, GATLING_RUN "REQUEST\t7\ta,b\t" GATLING_TIMES "KO\tfound \"500\n" },
        { "Gatling", 2, NULL,
          "RUN\tshop.Load\t\tload\t1772366400000\t \t2.0\nREQUEST\ts\t7\t\t" GATLING_TIMES
          "OK\t \n" },
        { "Gatling", 1, "line 2 is not a REQUEST with",
          "REQUEST\t\t" GATLING_TIMES "OK\t \nREQUEST\t\thome\t1772366401250\t17" },
        { "k6", 3, NULL,
          K6_METRIC K6_POINT("http_req_waiting", "3") K6_POINT("http_req_duration", "1500")
              K6_POINT("my_req_duration", "3") },
        { "k6", 1, "line 2 is not JSON",
          K6_POINT("grpc_req_duration", "1500.0") "{\"metric\":\"http_req_duration\",\"ty" },
        { "vegeta", 1, NULL, VEGETA_ROW },
        { "vegeta", 1, "line 2 lacks", VEGETA_ROW "1772366402250000000,200,15" },
        { "vegeta", 1, NULL, VEGETA_OBJECT("1500000000") },
        { "vegeta", 2, "line 1 has a duration", VEGETA_OBJECT("-1") VEGETA_OBJECT("1500000000") },
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        struct request_log *log = accept_text(*state, files[i].text);
        const char *note = log->notes.count ? log->notes.items[0] : "";
        if (log->requests.count != 1 || log->notes.count != (files[i].note != NULL) ||
            (files[i].note && !strstr(note, files[i].note)))
            fail_msg("%s\ngave %zu requests. %s", files[i].text, log->requests.count, note);
        assert_string_equal(log->source, files[i].source);
        assert_int_equal(log->requests.items[0].line, files[i].line);
        assert_string_equal(log->labels.items[log->requests.items[0].label], "home");
        check_first(log, files[i].text);
    }
}

static void a_vegeta_row_may_hold_a_large_body(void **state)
{
    static char text[2 * CSV_MAX_ROW_BYTES];
    char *body = stpcpy(text, "1772366401250000000,200,1500000000,0,2,,");
    memset(body, 'A', sizeof text - 1 - (size_t)(body - text));
    check_first(accept_text(*state, text), "a large body");
}

static void binary_files_are_named(void **state)
{
    static const char cases[][2][48] = {
        { "\0\0\0\0\0063.13.1", "Gatling 3.13" },
        { "\xff\x81\3\1\1\6Result\1\xff\x82\0\1\7Latency", "vegeta encode" },
        { "PK\3\4", "is not text" },
        { "\xff\xfe\0\xdc", "as UTF-16" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error err;
        assert_null(load(*state, cases[i][0], sizeof cases[i][0], "wT", &err));
        assert_non_null(strstr(err.message, cases[i][1]));
    }
}

static void gzip_and_utf16_are_read(void **state)
{
    static const char text[] = "timeStamp\telapsed\r\n1772366401250\t1500\r\n";
    struct error err;
    check_first(load(*state, text, strlen(text), "w", &err), "gzip");
    char wide[2 * sizeof text] = "\xff\xfe";
    for (size_t i = 0; text[i]; i++)
        wide[2 + 2 * i] = text[i];
    check_first(load(*state, wide, sizeof wide, "wT", &err), "UTF-16");
}

static void what_is_unclear_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        { "", "no header row" },
        { "1772366401250,1500,home\n", "no header row" },
        { "1772366401250,1500,home,200,OK,text,true\n", "no header row" },
        { "2026/03/01 14:00:01.250,1500,home,200,OK,t,text,true\n", "timestamp_format=ms" },
        { "Timestamp,User "
          "Count,Type,Name,Requests/s,Failures/s,50%\n1772366401,1,,Aggregated,0,0,N/A\n",
          "Locust's statistics" },
        { "Type,Name,Request Count,Median Response Time,Requests/s,Failures/s\n", "Locust's" },
        { "{\n  \"metrics\": {\"a\": \"b,\"}\n}\n", "not a summary" },
        { "<?xml version=\"1.0\"?>\n<jmeterTestPlan>", "not a test plan" },
        { XML_START "</testResults>", "is from JMeter, but has no requests" },
        { XML_START "<sample t=\"5\"/></testResults>", "line 3 has a sample without" },
        { XML_START XML_SAMPLE ">&#x1b;</httpSample>", "line 3: JMeter's XML is not valid" },
        { GATLING_RUN, "is from Gatling, but has no requests" },
        { GATLING_RUN "REQUEST\t\thome\t1772366402750\t1772366401250\tOK\n",
          "line 2 has a duration" },
        { K6_METRIC K6_POINT("vus", "1"), "is from k6, but has no requests" },
        { K6_METRIC K6_POINT("http_req_duration", "1e300"), "line 2 lacks" },
        { "\"a\";\"b\"\n\"1\";\"2\"\n", "no header row" },
        { "time,bytes\n1772366401250,15\n", "but none of durations" },
        { "timeStamp,elapsed\n", "has no requests" },
        { "metric_name,timestamp,metric_value\nvus,1772366401,1\n", "no http_req_duration rows" },
        { "start,duration\n1772366401250,15\n",
          "line 2: the unit of \"15\" in column \"duration\"" },
        { "timestamp,elapsed\n1772366401250,0.15\n", "the unit of \"0.15\"" },
        { "start;duration_ms\n1772366401250;15\n1772366401250;1.500\n", "line 3: in \"1.500\"" },
        { "start,duration_ms\n1772366401250,1,5\n", "line 2 has 3 fields" },
        { "start,duration_ms\n1772366401250,-3\n", "\"-3\" for a duration" },
        { "start,duration_ms\n1.25,3\n", "\"1.25\" for a time" },
        { "start,duration_ms\n2026-02-30 12:00:01,3\n", "for a time" },
        { "start,duration_ms\n2026-03-01 12:00:01 CET,3\n", "for a time" },
        { "start,duration_ms\n1.77237E+12,3\n", "have lost their seconds" },
        { "start,duration_ms\n2026-03-01 12:01,3\n", "have lost their seconds" },
        { "start,duration_ms\n2026-03-01 14:00:01.5,3\n", "rename the column \"start (+02:00)\"" },
        { "start,duration_ms\n2026-03-01 11:00:00,3\n2026-03-01 13:00:00,3\n", "one of the zones" },
        { "start,duration_ms\n2026-03-09 12:00:01,3\n", "in no zone" },
        { "start,duration_ms\n1772370001250,3\n", "began from 2026-03-01 13:00:01 UTC" },
        { "start,duration_s\n1772366401250,1500\n", "check the unit of the durations" },
        { "start,duration_ms,label\n1772366401250,3,\"open\n1772366401251,3,b\n",
          "line 2: a quotation" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error err = { "" };
        struct request_log *log = load(*state, cases[i][0], strlen(cases[i][0]), "wT", &err);
        if (log || !strstr(err.message, cases[i][1]))
            fail_msg("%s\ngave: %s", cases[i][0], err.message);
    }
}

static void rows_past_the_limits_are_refused(void **state)
{
    static char text[CSV_MAX_ROW_BYTES + 100] = "start,duration_ms\n";
    size_t header = strlen(text);
    for (const char *filler = "x,"; *filler; filler++) {
        struct error err;
        memset(text + header, *filler, *filler == ',' ? CSV_MAX_COLUMNS : sizeof text - header);
        size_t size = *filler == ',' ? header + CSV_MAX_COLUMNS : sizeof text;
        assert_null(load(*state, text, size, "w", &err));
        assert_non_null(strstr(err.message, "line 2: the row has more than"));
    }
}

static void a_gzip_bomb_is_refused(void **state)
{
    static char text[80 << 20];
    memset(text, '\n', sizeof text);
    struct error err;
    assert_null(load(*state, text, sizeof text, "w", &err));
    assert_non_null(strstr(err.message, "250 times its size"));
}

static void what_is_left_out_is_told(void **state)
{
    struct request_log *log = accept_text(*state, "start,duration_ms,label\n"
                                                  "1772366399000,5,early\n"
                                                  "1772366401250,1500,kept\n"
                                                  "Total,1505,\n"
                                                  "1772366402250,15");
    assert_int_equal(log->requests.count, 1);
    assert_string_equal(log->labels.items[log->requests.items[0].label], "kept");
    assert_int_equal(log->outside, 1);
    assert_non_null(strstr(log->notes.items[0], "unreadable: 2; line 4 has \"Total\""));
    request_log_free(log);
}

static void a_request_between_two_files_is_left_out(void **state)
{
    struct scene *s = *state;
    assert_true(ARRAY_PUSH(s->p->jvms, (struct jvm_process){ .pid = 41 }));
    for (int second = 0; second < 100; second += 95) {
        struct period period = { .start = SCENE_START + MS(1000 * second),
                                 .end = SCENE_START + MS(1000 * second + 5000) };
        assert_true(ARRAY_PUSH(s->p->periods, period));
    }
    struct request_log *log =
        accept_text(s, "start,duration_ms\n1772366401250,1500\n1772366450000,10\n");
    assert_int_equal(log->outside, 1);
    check_first(log, "a gap");
}

static void the_local_zone_is_taken_when_it_alone_fits(void **state)
{
    setenv("TZ", "XXX-2", 1);
    tzset();
    struct request_log *log =
        accept_text(*state, "start,duration_ms\n2026-03-01 14:00:01.25,1500\n");
    setenv("TZ", "UTC", 1);
    tzset();
    assert_non_null(strstr(log->notes.items[0], "read as UTC+02:00"));
    check_first(log, "local");
}

/* A request every 100 ms takes 5 ms, or 205 ms where it meets one of twenty pauses. */
static struct request_log *run_load(struct scene *s, bool whole_seconds)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("metric_name,timestamp,metric_value\n", out);
    for (int i = 0; i < 1000; i++) {
        int ms = i % 50 == 25 ? 205 : 5;
        unsigned long long end = SCENE_START / NS_PER_MS + 100ULL * i + ms;
        fprintf(out, "http_req_duration,%llu,%d\n", whole_seconds ? end / 1000 : end, ms);
    }
    fclose(out);
    for (int i = 25; i < 1000; i += 50)
        scene_pause(s, 100 * i + 2, 200);
    struct request_log *log = accept_text(s, text);
    free(text);
    return log;
}

static void slow_requests_are_set_against_pauses(void **state)
{
    struct request_log *log = run_load(*state, false);
    assert_string_equal(log->source, "k6");
    assert_int_equal(log->p50_ns, MS(5));
    assert_int_equal(log->p99_ns, MS(205));
    assert_int_equal(log->gc.slow, 20);
    assert_int_equal(log->gc.overlapping, 20);
    assert_float_equal(log->gc.by_chance, 20 * (20 * 0.405 / 100), 1e-6);
    assert_int_equal(log->gc.p99_without_ns, MS(5));
    assert_int_equal(log->gc.verdict, GC_MAIN_CAUSE);
    request_log_free(log);
}

static void whole_seconds_widen_both_the_overlap_and_its_chance(void **state)
{
    struct request_log *log = run_load(*state, true);
    assert_int_equal(log->gc.overlapping, 20);
    assert_float_equal(log->gc.by_chance, 20 * (20 * 1.405 / 100), 1e-6);
    assert_int_equal(log->gc.verdict, GC_A_CAUSE);
    assert_non_null(strstr(log->notes.items[0], "K6_CSV_TIME_FORMAT"));
    request_log_free(log);
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    const struct CMUnitTest tests[] = {
        SCENE_TEST(every_spelling_gives_the_same_request),
        SCENE_TEST(each_generator_gives_its_one_request),
        SCENE_TEST(a_vegeta_row_may_hold_a_large_body),
        SCENE_TEST(binary_files_are_named),
        SCENE_TEST(gzip_and_utf16_are_read),
        SCENE_TEST(what_is_unclear_is_refused_with_its_cause),
        SCENE_TEST(rows_past_the_limits_are_refused),
        SCENE_TEST(a_gzip_bomb_is_refused),
        SCENE_TEST(what_is_left_out_is_told),
        SCENE_TEST(a_request_between_two_files_is_left_out),
        SCENE_TEST(the_local_zone_is_taken_when_it_alone_fits),
        SCENE_TEST(slow_requests_are_set_against_pauses),
        SCENE_TEST(whole_seconds_widen_both_the_overlap_and_its_chance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
