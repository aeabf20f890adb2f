/* What a stack's frames tell: whether its thread is idle, and which method is to answer for it. */
#pragma once

#include "converters/analysis/cause.h"

struct stack_facts;

/* Covers the stacks and threads that `p` has now. NULL when memory is short. */
struct stack_facts *stack_facts_new(const struct profile *p);
/* Accepts NULL. */
void stack_facts_free(struct stack_facts *facts);

/* Whether a thread that waits in this stack is waiting for work, as a pool's worker does. */
bool stack_is_idle(const struct stack_facts *facts, stack_id stack);
/*
 * The kind of idle thread that a wall or offcpu event shows, as "Tomcat poller"; NULL when it is
 * running, or waiting in the middle of its work. It knows the JVM's own threads too.
 */
const char *event_idle_kind(const struct stack_facts *facts, const struct event *event);
/* As cause_of_activity, but a park inside a java.util.concurrent lock is a lock. */
enum cause event_cause(const struct stack_facts *facts, const struct event *event);

/* Methods are numbered from 1, whatever their frames' tier, line and signature. */
uint32_t frame_method(const struct stack_facts *facts, frame_id frame);
/* One more than the highest number. */
size_t method_limit(const struct stack_facts *facts);
/* The stack cut after its innermost Java method outside the JDK; else in it; else all of it. */
stack_id stack_site(const struct stack_facts *facts, stack_id stack);
/* The stack cut after its innermost Java method; 0 when it has none. */
stack_id stack_java_leaf(const struct stack_facts *facts, stack_id stack);
/* Equal for stacks with the same Java methods. */
uint64_t stack_java_path(const struct stack_facts *facts, stack_id stack);
