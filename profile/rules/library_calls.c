/* Each row names the class and method in the library's own source that does the waiting or work. */
#include "profile/rules/library_calls.h"

#include <string.h>

#define JUC "java/util/concurrent/"

static const char POOL[] = "for a pooled connection";
static const char QUERY[] = "for a database query";
static const char HTTP[] = "for an HTTP call";
static const char LOG[] = "for a log write";
static const char FUTURE[] = "for a future";
static const char FSYNC[] = "for fsync";
static const char FULL_QUEUE[] = "for room in a full queue";
static const char EMPTY_QUEUE[] = "for a queue's next item";
static const char CHILD[] = "for a child process";
static const char FLOW_CONTROL[] = "for the broker's flow control";
static const char BROKER[] = "for the broker's reply";

/* The first row that a method meets is its own. */
static const struct library_call WAITS[] = {
    { "com/zaxxer/hikari/util/ConcurrentBag", "borrow", POOL, CALL_PRECISE, false },
    /* DBCP and Jedis lend their connections through Commons Pool. Tomcat has its own copy. */
    { "org/apache/commons/pool", "borrowObject", POOL, CALL_PRECISE, false },
    { "org/apache/tomcat/dbcp/pool", "borrowObject", POOL, CALL_PRECISE, false },
    { "org/apache/tomcat/jdbc/pool/ConnectionPool", "borrowConnection", POOL, CALL_PRECISE, false },
    { "com/mchange/v2/resourcepool/", "awaitAvailable", POOL, CALL_PRECISE, false },
    { "org/apache/http/pool/AbstractConnPool", "getPoolEntryBlocking", POOL, CALL_PRECISE, false },
    { "org/apache/hc/client5/http/impl/classic/", "acquireEndpoint", POOL, CALL_PRECISE, false },

    { "org/postgresql/core/", "openConnectionImpl", "for a new database connection", CALL_PRECISE,
      false },
    { "org/postgresql/core/", NULL, QUERY, CALL_LIBRARY, false },
    { "org/mariadb/jdbc/", NULL, QUERY, CALL_LIBRARY, false },
    { "com/mysql/cj/protocol/", NULL, QUERY, CALL_LIBRARY, false },
    { "redis/clients/jedis/Protocol", "read", "for Redis", CALL_LIBRARY, true },
    { "org/apache/zookeeper/ClientCnxn", "submitRequest", "for ZooKeeper", CALL_LIBRARY, false },

    { "sun/net/www/protocol/http/HttpURLConnection", NULL, HTTP, CALL_LIBRARY, false },
    { "sun/net/www/protocol/https/", "connect", HTTP, CALL_LIBRARY, false },
    { "jdk/internal/net/http/HttpClientImpl", "send", HTTP, CALL_LIBRARY, false },
    { "org/apache/http/impl/client/CloseableHttpClient", "execute", HTTP, CALL_LIBRARY, false },
    { "org/apache/hc/client5/http/impl/classic/", "doExecute", HTTP, CALL_LIBRARY, false },
    { "okhttp3/", "execute", HTTP, CALL_LIBRARY, false },
    { "org/eclipse/jetty/client/HttpRequest", "send", HTTP, CALL_LIBRARY, false },
    { "io/grpc/stub/ClientCalls", "blockingUnaryCall", "for a gRPC call", CALL_LIBRARY, false },
    { "java/net/InetAddress", "getAllByName0 getAddressesFromNameService getHostFromNameService",
      "for a DNS lookup", CALL_PRECISE, false },
    { "sun/security/ssl/SSLSocketImpl", "startHandshake", "for a TLS handshake", CALL_PRECISE,
      false },
    { "java/net/Socket", "connect", "for a connection to open", CALL_MECHANISM, false },

    /* In the broker when a destination is full, and in a producer that has used up its window. */
    { "org/apache/activemq/usage/", "waitForSpace", FLOW_CONTROL, CALL_PRECISE, false },
    { "org/apache/activemq/transport/FutureResponse", "getResult", BROKER, CALL_LIBRARY, false },
    { "org/apache/activemq/ActiveMQMessageConsumer", "dequeue", "for a message", CALL_LIBRARY,
      true },
    { "org/apache/kafka/clients/producer/internals/BufferPool", "allocate",
      "for room in the Kafka producer's buffer", CALL_PRECISE, false },
    { "org/apache/kafka/clients/producer/internals/FutureRecordMetadata", "get", BROKER,
      CALL_LIBRARY, false },

    { "ch/qos/logback/core/", "doAppend", LOG, CALL_LIBRARY, false },
    { "org/apache/logging/log4j/core/", "callAppender enqueueLogMessageWhenQueueFull", LOG,
      CALL_LIBRARY, false },
    { "org/apache/log4j/Category", "callAppenders", LOG, CALL_LIBRARY, false },
    { "java/util/logging/Logger", "log", LOG, CALL_LIBRARY, false },

    { "java/io/FileDescriptor", "sync", FSYNC, CALL_PRECISE, false },
    { "sun/nio/ch/FileChannelImpl", "force", FSYNC, CALL_PRECISE, false },
    { "java/nio/MappedByteBuffer", "force", FSYNC, CALL_PRECISE, false },
    { "java/lang/ClassLoader", "loadClass", "for a class to load", CALL_PRECISE, false },
    { "java/lang/ProcessImpl", "waitFor", CHILD, CALL_LIBRARY, false },
    { "java/lang/UNIXProcess", "waitFor", CHILD, CALL_LIBRARY, false },

    { JUC "FutureTask", "get", FUTURE, CALL_MECHANISM, false },
    { JUC "CompletableFuture", "get join", FUTURE, CALL_MECHANISM, false },
    { JUC "ForkJoinTask", "get join invoke", FUTURE, CALL_MECHANISM, false },
    { JUC "CountDownLatch", "await", "for a latch", CALL_MECHANISM, true },
    { JUC "Semaphore", "acquire acquireUninterruptibly tryAcquire", "for a semaphore's permit",
      CALL_MECHANISM, true },
    { "java/lang/Thread", "join", "for another thread to end", CALL_MECHANISM, true },
    { JUC "ArrayBlockingQueue", "put offer", FULL_QUEUE, CALL_MECHANISM, false },
    { JUC "LinkedBlocking", "put putLast putFirst", FULL_QUEUE, CALL_MECHANISM, false },
    { JUC "SynchronousQueue", "put", FULL_QUEUE, CALL_MECHANISM, false },
    { JUC "ArrayBlockingQueue", "take poll", EMPTY_QUEUE, CALL_MECHANISM, true },
    { JUC "LinkedBlocking", "take poll takeFirst pollFirst", EMPTY_QUEUE, CALL_MECHANISM, true },
    { JUC "PriorityBlockingQueue", "take poll", EMPTY_QUEUE, CALL_MECHANISM, true },
    { JUC "SynchronousQueue", "take poll", EMPTY_QUEUE, CALL_MECHANISM, true },
};

static const char LOGGING[] = "writing a log";

static const struct library_call WORK[] = {
    { "java/util/regex/Matcher", NULL, "matching a regular expression", CALL_LIBRARY, false },
    { "java/util/regex/Pattern", "compile", "compiling a regular expression", CALL_LIBRARY, false },
    { "java/util/zip/Deflater", "deflate", "compressing data", CALL_LIBRARY, false },
    { "java/util/zip/Inflater", "inflate", "decompressing data", CALL_LIBRARY, false },
    { "java/security/MessageDigest", "update digest", "hashing data", CALL_MECHANISM, false },
    { "sun/security/ssl/", NULL, "in TLS", CALL_LIBRARY, false },
    { "java/lang/Throwable", "fillInStackTrace", "creating an exception", CALL_PRECISE, false },
    { "java/lang/ClassLoader", "loadClass", "loading a class", CALL_PRECISE, false },
    { "com/fasterxml/jackson/", NULL, "reading or writing JSON", CALL_LIBRARY, false },
    { "ch/qos/logback/core/", "doAppend", LOGGING, CALL_PRECISE, false },
    { "org/apache/logging/log4j/core/", "callAppender", LOGGING, CALL_PRECISE, false },
    { "org/apache/log4j/Category", "callAppenders", LOGGING, CALL_PRECISE, false },
    { "java/util/logging/Logger", "log", LOGGING, CALL_PRECISE, false },
};

static bool lists_word(const char *words, const char *word)
{
    size_t wanted = strlen(word);
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == wanted && memcmp(words, word, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static const struct library_call *find(const struct library_call *rows, size_t count,
                                       const char *owner, const char *method)
{
    for (const struct library_call *row = rows; row < rows + count; row++)
        if (owner[0] == row->owner[0] && strncmp(owner, row->owner, strlen(row->owner)) == 0 &&
            (!row->methods || lists_word(row->methods, method)))
            return row;
    return NULL;
}

const struct library_call *library_wait_find(const char *owner, const char *method)
{
    return find(WAITS, ARRAY_SIZE(WAITS), owner, method);
}

const struct library_call *library_work_find(const char *owner, const char *method)
{
    return find(WORK, ARRAY_SIZE(WORK), owner, method);
}
