/*
 * The readers behind load_test_read. Each `is_` function looks at the start of the text. Each
 * `read_` function gives every request to results_add, and returns 0 or -errno.
 */
#pragma once

#include "converters/load_tests/results.h"

bool is_gatling_log(const struct results *r);
MUST_CHECK int read_gatling_log(struct results *r, struct error *err);

bool is_jmeter_xml(const struct results *r);
MUST_CHECK int read_jmeter_xml(struct results *r, struct error *err);
/* Whether this response message is that of a Transaction Controller's sample. */
bool is_jmeter_transaction(const char *message);

bool is_k6_json(const struct results *r);
MUST_CHECK int read_k6_json(struct results *r, struct error *err);

bool is_vegeta_csv(const struct results *r);
MUST_CHECK int read_vegeta_csv(struct results *r, struct error *err);
bool is_vegeta_json(const struct results *r);
MUST_CHECK int read_vegeta_json(struct results *r, struct error *err);

/* JMeter's CSV, k6's, and any other with a header. -ENOMSG when no row names or is such columns. */
MUST_CHECK int read_csv_table(struct results *r, struct error *err);
