/* Whose code a frame is. Findings blame the application's, and the page folds away the rest. */
#pragma once

#include "profile/profile.h"

/* In order of how well a frame answers "where in my program?". */
enum origin {
    ORIGIN_NOT_JAVA,
    ORIGIN_JDK,       /* also the classes that it generates for lambdas and proxies */
    ORIGIN_FRAMEWORK, /* other languages' runtimes, servers, containers and common libraries */
    ORIGIN_APPLICATION,
};

/*
 * By the profile's --app, or else by a guess from the class and the profile's command. `name`
 * begins with the class and its package, written with dots or slashes.
 */
enum origin class_origin(const struct profile *p, const char *name);
enum origin frame_origin(const struct profile *p, const struct frame *frame);
