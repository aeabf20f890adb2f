#include "profile/rules/origin.h"

#include "profile/rules/hints.h"

#include <ctype.h>
#include <string.h>

/* The JDK's tools, such as javac, are the application unless another program calls them. */
static const char *const JDK_TOOLS[] = { "com/sun/tools/", "com/sun/source/", NULL };
static const char *const JDK[] = { "java/", "javax/", "jdk/", "sun/", "com/sun/", NULL };
/* Not even --app claims these, since the causes of waits are told from them. */
static const char *const JDK_CORE[] = { "java/", "jdk/internal/", "sun/", NULL };

/* Libraries that are also programs. Each is the application in a JVM that was started to run it. */
static const struct program {
    const char *package;
    const char *main_package; /* of its main classes */
    const char *jar;          /* that `java -jar` runs, without a version */
} PROGRAMS[] = {
    { "org/apache/activemq/", "org/apache/activemq/", "activemq" },
    { "org/apache/kafka/", "kafka/", "kafka" },
    { "org/apache/zookeeper/", "org/apache/zookeeper/", "zookeeper" },
    { "org/h2/", "org/h2/", "h2" },
};

/* Servers such as Tomcat are here, since even as the program they only host the application. */
static const char *const FRAMEWORKS[] = {
    "jakarta/",
    "kotlin/",
    "kotlinx/",
    "scala/",
    "groovy/",
    "org/codehaus/groovy/",
    "clojure/lang/",
    "akka/",
    "org/apache/pekko/",
    "org/apache/catalina/",
    "org/apache/coyote/",
    "org/apache/tomcat/",
    "org/apache/cxf/",
    "org/eclipse/jetty/",
    "org/glassfish/",
    "org/jboss/",
    "org/wildfly/",
    "org/xnio/",
    "org/springframework/",
    "org/aspectj/",
    "org/hibernate/",
    "org/junit/",
    "org/openjdk/jmh/",
    "net/bytebuddy/",
    "com/google/common/",
    "com/google/inject/",
    "reactor/",
    "io/grpc/",
    "io/helidon/",
    "io/ktor/",
    "io/micrometer/",
    "io/micronaut/",
    "io/netty/",
    "io/opentelemetry/",
    "io/quarkus/",
    "io/reactivex/",
    "io/undertow/",
    "io/vertx/",
    "ch/qos/logback/",
    "org/apache/juli/",
    "org/apache/log4j/",
    "org/apache/logging/",
    "org/slf4j/",
    "com/lmax/disruptor/",
    "com/mchange/",
    "com/zaxxer/hikari/",
    "com/microsoft/sqlserver/",
    "com/mongodb/",
    "com/mysql/",
    "io/lettuce/",
    "oracle/jdbc/",
    "oracle/net/",
    "org/apache/ibatis/",
    "org/jooq/",
    "org/mariadb/",
    "org/postgresql/",
    "redis/clients/",
    "com/rabbitmq/",
    "org/apache/curator/",
    "org/apache/jute/",
    "feign/",
    "okhttp3/",
    "okio/",
    "org/apache/hc/",
    "org/apache/http/",
    "retrofit2/",
    "software/amazon/awssdk/",
    "com/fasterxml/",
    "com/github/benmanes/caffeine/",
    "com/google/gson/",
    "com/google/protobuf/",
    "org/apache/commons/",
    "org/codehaus/plexus/",
    "org/eclipse/sisu/",
    "org/objectweb/asm/",
    NULL,
};

static bool in_package(const char *name, const char *package)
{
    for (; *package; name++, package++)
        if (*name != *package && !(*name == '.' && *package == '/'))
            return false;
    return true;
}

static bool in_any_package(const char *name, const char *const *packages)
{
    while (*packages && !in_package(name, *packages))
        packages++;
    return *packages != NULL;
}

/* Whether a command is "lib/h2.jar" or "h2-2.1.jar", for the name "h2". */
static bool runs_jar(const char *command, const char *name)
{
    const char *slash = strrchr(command, '/');
    const char *file = slash ? slash + 1 : command;
    if (strncmp(file, name, strlen(name)) != 0)
        return false;
    const char *rest = file + strlen(name);
    return strcmp(rest, ".jar") == 0 || (rest[0] == '-' && isdigit((unsigned char)rest[1]));
}

static bool is_guessed_application(const char *command, const char *name)
{
    /* A tool's command may begin with its module: "jdk.compiler/com.sun.tools.javac.Main". */
    if (in_any_package(name, JDK_TOOLS))
        return !*command || strstr(command, "com.sun.tools.");
    for (const struct program *at = PROGRAMS; at < PROGRAMS + ARRAY_SIZE(PROGRAMS); at++)
        if (in_package(name, at->package))
            return in_package(command, at->package) || in_package(command, at->main_package) ||
                   runs_jar(command, at->jar);
    return !in_any_package(name, FRAMEWORKS);
}

static enum origin origin_of(const struct profile *p, const char *owner, const char *method)
{
    /* A lambda's class only forwards the call to a method of the class that it was written in. */
    if (strstr(owner, "$$Lambda") || in_any_package(owner, JDK_CORE))
        return ORIGIN_JDK;
    if (hint_matches(p, HINT_APP, owner, method))
        return ORIGIN_APPLICATION;
    if (in_any_package(owner, JDK) && !in_any_package(owner, JDK_TOOLS))
        return ORIGIN_JDK;
    return !p->hints[HINT_APP] && is_guessed_application(profile_text(p, p->command), owner)
               ? ORIGIN_APPLICATION
               : ORIGIN_FRAMEWORK;
}

enum origin class_origin(const struct profile *p, const char *name)
{
    return origin_of(p, name, "");
}

enum origin frame_origin(const struct profile *p, const struct frame *frame)
{
    if (!frame_is_java(frame))
        return ORIGIN_NOT_JAVA;
    const char *name = profile_text(p, frame->name);
    return frame->owner ? origin_of(p, profile_text(p, frame->owner), name) : class_origin(p, name);
}
