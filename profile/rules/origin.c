#include "profile/rules/origin.h"

#include <string.h>

/* The JDK's tools, such as javac, are programs like any other. */
static const char *const JDK_TOOLS[] = { "com/sun/tools/", "com/sun/source/", NULL };
static const char *const JDK[] = { "java/", "javax/", "jdk/", "sun/", "com/sun/", NULL };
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
    "org/h2/",
    "org/jooq/",
    "org/mariadb/",
    "org/postgresql/",
    "redis/clients/",
    "com/rabbitmq/",
    "org/apache/activemq/",
    "org/apache/curator/",
    "org/apache/jute/",
    "org/apache/kafka/",
    "org/apache/zookeeper/",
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

enum origin class_origin(const char *name)
{
    /* A lambda's class only forwards the call to a method of the class that it was written in. */
    if (strstr(name, "$$Lambda") || (in_any_package(name, JDK) && !in_any_package(name, JDK_TOOLS)))
        return ORIGIN_JDK;
    return in_any_package(name, FRAMEWORKS) ? ORIGIN_FRAMEWORK : ORIGIN_APPLICATION;
}

enum origin frame_origin(const struct profile *p, const struct frame *frame)
{
    if (!frame_is_java(frame))
        return ORIGIN_NOT_JAVA;
    return class_origin(profile_text(p, frame->owner ? frame->owner : frame->name));
}
