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
static const char FULL_SOCKET[] = "for the peer to read what it was sent";
static const char CHILD[] = "for a child process";
static const char FLOW_CONTROL[] = "for the broker's flow control";
static const char BROKER[] = "for the broker's reply";

/* The first row that a method meets is its own. */
static const struct library_call WAITS[] = {
    { "com/zaxxer/hikari/util/ConcurrentBag", "borrow", POOL, CALL_PRECISE, HOLDS_UP },
    /* DBCP and Jedis lend their connections through Commons Pool. Tomcat has its own copy. */
    { "org/apache/commons/pool", "borrowObject", POOL, CALL_PRECISE, HOLDS_UP },
    { "org/apache/tomcat/dbcp/pool", "borrowObject", POOL, CALL_PRECISE, HOLDS_UP },
    { "org/apache/tomcat/jdbc/pool/ConnectionPool", "borrowConnection", POOL, CALL_PRECISE,
      HOLDS_UP },
    { "com/mchange/v2/resourcepool/", "awaitAvailable", POOL, CALL_PRECISE, HOLDS_UP },
    { "org/apache/http/pool/AbstractConnPool", "getPoolEntryBlocking", POOL, CALL_PRECISE,
      HOLDS_UP },
    { "org/apache/hc/client5/http/impl/classic/", "acquireEndpoint", POOL, CALL_PRECISE, HOLDS_UP },

    { "org/postgresql/core/", "openConnectionImpl", "for a new database connection", CALL_PRECISE,
      HOLDS_UP },
    { "org/postgresql/core/", NULL, QUERY, CALL_LIBRARY, HOLDS_UP },
    { "org/mariadb/jdbc/", NULL, QUERY, CALL_LIBRARY, HOLDS_UP },
    { "com/mysql/cj/protocol/", NULL, QUERY, CALL_LIBRARY, HOLDS_UP },
    { "redis/clients/jedis/Protocol", "read", "for Redis", CALL_LIBRARY, HOLDS_UP },
    { "org/apache/zookeeper/ClientCnxn", "submitRequest", "for ZooKeeper", CALL_LIBRARY, HOLDS_UP },

    { "sun/net/www/protocol/http/HttpURLConnection", NULL, HTTP, CALL_LIBRARY, HOLDS_UP },
    { "sun/net/www/protocol/https/", "connect", HTTP, CALL_LIBRARY, HOLDS_UP },
    { "jdk/internal/net/http/HttpClientImpl", "send", HTTP, CALL_LIBRARY, HOLDS_UP },
    { "org/apache/http/impl/client/CloseableHttpClient", "execute", HTTP, CALL_LIBRARY, HOLDS_UP },
    { "org/apache/hc/client5/http/impl/classic/", "doExecute", HTTP, CALL_LIBRARY, HOLDS_UP },
    { "okhttp3/", "execute", HTTP, CALL_LIBRARY, HOLDS_UP },
    { "org/eclipse/jetty/client/HttpRequest", "send", HTTP, CALL_LIBRARY, HOLDS_UP },
    { "io/grpc/stub/ClientCalls", "blockingUnaryCall", "for a gRPC call", CALL_LIBRARY, HOLDS_UP },
    { "java/net/InetAddress", "getAllByName0 getAddressesFromNameService getHostFromNameService",
      "for a DNS lookup", CALL_PRECISE, HOLDS_UP },
    { "sun/security/ssl/SSLSocketImpl", "startHandshake", "for a TLS handshake", CALL_PRECISE,
      HOLDS_UP },
    { "java/net/Socket", "connect", "for a connection to open", CALL_MECHANISM, HOLDS_UP },
    { "java/net/SocketOutputStream", "write", FULL_SOCKET, CALL_MECHANISM, HOLDS_UP },
    { "java/net/Socket$SocketOutputStream", "write", FULL_SOCKET, CALL_MECHANISM, HOLDS_UP },
    { "sun/nio/ch/SocketChannelImpl", "write", FULL_SOCKET, CALL_MECHANISM, HOLDS_UP },

    /* In the broker when a destination is full, and in a producer that has used up its window. */
    { "org/apache/activemq/", "waitForSpace", FLOW_CONTROL, CALL_PRECISE, HOLDS_UP },
    { "org/apache/activemq/transport/FutureResponse", "getResult", BROKER, CALL_LIBRARY, HOLDS_UP },
    { "org/apache/activemq/ActiveMQMessageConsumer", "dequeue", "for a message", CALL_LIBRARY,
      AWAITS_INPUT },
    { "org/apache/kafka/clients/producer/internals/BufferPool", "allocate",
      "for room in the Kafka producer's buffer", CALL_PRECISE, HOLDS_UP },
    { "org/apache/kafka/clients/producer/internals/FutureRecordMetadata", "get", BROKER,
      CALL_LIBRARY, HOLDS_UP },

    { "ch/qos/logback/core/", "doAppend", LOG, CALL_LIBRARY, HOLDS_UP },
    { "org/apache/logging/log4j/core/", "callAppender enqueueLogMessageWhenQueueFull", LOG,
      CALL_LIBRARY, HOLDS_UP },
    { "org/apache/log4j/Category", "callAppenders", LOG, CALL_LIBRARY, HOLDS_UP },
    { "java/util/logging/Logger", "log", LOG, CALL_LIBRARY, HOLDS_UP },

    { "java/io/FileDescriptor", "sync", FSYNC, CALL_PRECISE, HOLDS_UP },
    { "sun/nio/ch/FileChannelImpl", "force", FSYNC, CALL_PRECISE, HOLDS_UP },
    { "java/nio/MappedByteBuffer", "force", FSYNC, CALL_PRECISE, HOLDS_UP },
    { "java/lang/ClassLoader", "loadClass", "for a class to load", CALL_PRECISE, HOLDS_UP },
    { "java/lang/ProcessImpl", "waitFor", CHILD, CALL_LIBRARY, HOLDS_UP },
    { "java/lang/UNIXProcess", "waitFor", CHILD, CALL_LIBRARY, HOLDS_UP },

    { JUC "FutureTask", "get", FUTURE, CALL_MECHANISM, HOLDS_UP },
    { JUC "CompletableFuture", "get join", FUTURE, CALL_MECHANISM, HOLDS_UP },
    { JUC "ForkJoinTask", "get join invoke", FUTURE, CALL_MECHANISM, HOLDS_UP },
    { JUC "CountDownLatch", "await", "for a latch", CALL_MECHANISM, AWAITS_END },
    { JUC "Semaphore", "acquire acquireUninterruptibly tryAcquire", "for a semaphore's permit",
      CALL_MECHANISM, HOLDS_UP },
    { "java/lang/Thread", "join", "for another thread to end", CALL_MECHANISM, AWAITS_END },
    { JUC "ArrayBlockingQueue", "put offer", FULL_QUEUE, CALL_MECHANISM, HOLDS_UP },
    { JUC "LinkedBlocking", "put putLast putFirst", FULL_QUEUE, CALL_MECHANISM, HOLDS_UP },
    { JUC "SynchronousQueue", "put", FULL_QUEUE, CALL_MECHANISM, HOLDS_UP },
    { JUC "ArrayBlockingQueue", "take poll", EMPTY_QUEUE, CALL_MECHANISM, AWAITS_INPUT },
    { JUC "LinkedBlocking", "take poll takeFirst pollFirst", EMPTY_QUEUE, CALL_MECHANISM,
      AWAITS_INPUT },
    { JUC "PriorityBlockingQueue", "take poll", EMPTY_QUEUE, CALL_MECHANISM, AWAITS_INPUT },
    { JUC "SynchronousQueue", "take poll", EMPTY_QUEUE, CALL_MECHANISM, AWAITS_INPUT },
};

static const char LOGGING[] = "writing a log";

static const struct library_call WORK[] = {
    { "java/util/regex/Matcher", NULL, "matching a regular expression", CALL_LIBRARY, HOLDS_UP },
    { "java/util/regex/Pattern", "compile", "compiling a regular expression", CALL_LIBRARY,
      HOLDS_UP },
    { "java/util/zip/Deflater", "deflate", "compressing data", CALL_LIBRARY, HOLDS_UP },
    { "java/util/zip/Inflater", "inflate", "decompressing data", CALL_LIBRARY, HOLDS_UP },
    { "java/security/MessageDigest", "update digest", "hashing data", CALL_MECHANISM, HOLDS_UP },
    { "sun/security/ssl/", NULL, "in TLS", CALL_LIBRARY, HOLDS_UP },
    { "java/lang/Throwable", "fillInStackTrace", "creating an exception", CALL_PRECISE, HOLDS_UP },
    { "java/lang/ClassLoader", "loadClass", "loading a class", CALL_PRECISE, HOLDS_UP },
    { "com/sun/tools/javac/main/", "compile", "compiling Java", CALL_PRECISE, HOLDS_UP },
    { "com/fasterxml/jackson/", NULL, "reading or writing JSON", CALL_LIBRARY, HOLDS_UP },
    { "ch/qos/logback/core/", "doAppend", LOGGING, CALL_PRECISE, HOLDS_UP },
    { "org/apache/logging/log4j/core/", "callAppender", LOGGING, CALL_PRECISE, HOLDS_UP },
    { "org/apache/log4j/Category", "callAppenders", LOGGING, CALL_PRECISE, HOLDS_UP },
    { "java/util/logging/Logger", "log", LOGGING, CALL_PRECISE, HOLDS_UP },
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
