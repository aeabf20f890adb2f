/* The kernel's files and TCP sockets, as far as the BPF programs read them. */
#pragma once

#include "native/bpf/kernel_x86_64.h"

struct file {
    void *private_data;
} RELOCATED;

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct bpf_iter__task_file {
    struct task_struct *task;
    struct file *file;
} RELOCATED;

struct net {
    struct ns_common ns;
} RELOCATED;

typedef struct {
    struct net *net;
} RELOCATED possible_net_t;

struct sock_common {
    __u16 skc_dport, skc_num;
    unsigned char skc_state;
    possible_net_t skc_net;
} RELOCATED;

struct sock {
    struct sock_common __sk_common;
    __u16 sk_protocol, sk_type;
    __u32 sk_ack_backlog;
} RELOCATED;

struct socket {
    struct file *file;
    struct sock *sk;
} RELOCATED;

struct inet_sock {
    __u16 inet_sport;
} RELOCATED;

struct inet_connection_sock {
    struct {
        __u32 lrcvtime;
    } icsk_ack;
} RELOCATED;

struct tcp_sock {
    __u32 rcv_nxt, copied_seq, snd_nxt, write_seq, lsndtime;
    __u64 bytes_received, bytes_sent, tcp_wstamp_ns;
} RELOCATED;

struct sk_buff {
    char cb[48];
} RELOCATED;

/* What TCP keeps in an sk_buff's `cb`: include/net/tcp.h. */
struct tcp_skb_cb {
    __u32 seq, end_seq, ack_seq;
    __u8 tcp_flags; /* wider in later kernels, with the same low byte */
} RELOCATED;

enum {
    /* include/net/tcp_states.h */
    TCP_ESTABLISHED = 1,
    TCP_SYN_SENT = 2,
    TCP_SYN_RECV = 3,
    TCP_CLOSE_WAIT = 8,
    TCP_LISTEN = 10,

    TCPHDR_FIN = 1,  /* include/net/tcp.h */
    SOCK_STREAM = 1, /* include/linux/net.h */
    IPPROTO_TCP = 6, /* include/uapi/linux/in.h */
    MSG_PEEK = 2,    /* include/linux/socket.h */
    MSG_ERRQUEUE = 0x2000,
};

/* As a program passes them to a system call. */
struct user_vector {
    const char *base;
    unsigned long length;
};

struct user_message {
    void *name;
    int name_length;
    const struct user_vector *vectors;
    unsigned long vector_count;
};
