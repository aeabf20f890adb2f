package servers;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.util.internal.logging.InternalLoggerFactory;
import io.netty.util.internal.logging.JdkLoggerFactory;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** HTTP/1 and HTTP/2 on one port of Netty. A request's path says how its work changes threads. */
public final class HandOffs extends SimpleChannelInboundHandler<FullHttpRequest> {
    private static final int DELAY_MS = 30;
    private static final ExecutorService POOL = Setup.pool("pool", 1);
    private static final ExecutorService STUCK = Setup.pool("stuck", 1);
    private static final CompletableFuture<Runnable> EARLY = new CompletableFuture<>();
    private static final ForkJoinPool FORK_JOIN = new ForkJoinPool(2);
    private static final ScheduledExecutorService TIMER =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "timer"));
    private static final Executor SUBCLASS = new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(), task -> new Thread(task, "subclass")) {
        @Override
        protected void beforeExecute(Thread thread, Runnable task) {}
    };

    public static void main(String[] args) throws Exception {
        InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
        NettyServer.serve(pipeline -> pipeline.addLast(new ChooseProtocol()));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request)
            throws Exception {
        Runnable reply = () -> reply(context);
        switch (request.uri().split("[/?]")[1]) {
        case "pool":
            POOL.submit(reply);
            break;
        case "subclass":
            SUBCLASS.execute(reply);
            break;
        case "fork": // the parent does not help, so the child runs on the other worker
            CountDownLatch taken = new CountDownLatch(1);
            FORK_JOIN.execute(() -> {
                ForkJoinTask.adapt(() -> {
                    taken.countDown();
                    reply.run();
                }).fork();
                await(taken);
            });
            break;
        case "future":
            CompletableFuture.runAsync(() -> CompletableFuture.completedFuture(0)
                    .thenRunAsync(reply, POOL));
            break;
        case "timer":
            TIMER.schedule(reply, DELAY_MS, TimeUnit.MILLISECONDS);
            break;
        case "looptimer":
            context.executor().schedule(reply, DELAY_MS, TimeUnit.MILLISECONDS);
            break;
        case "virtual":
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null,
                    (Runnable) () -> {
                        Work.sleep(DELAY_MS);
                        reply.run();
                    });
            break;
        case "early":
            Thread initializer = new Thread(() -> new Early());
            initializer.setDaemon(true);
            initializer.start();
            POOL.execute(EARLY.get());
            POOL.execute(reply);
            break;
        case "stuck":
            STUCK.execute(() -> {
                System.out.println("STUCK");
                await(new CountDownLatch(1));
            });
            break;
        case "events":
            HttpResponse head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK);
            head.headers().set("Content-Type", "text/event-stream");
            context.writeAndFlush(head);
            break;
        case "silent":
            break;
        default:
            reply.run();
        }
    }

    private static void reply(ChannelHandlerContext context) {
        HttpResponse response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1,
                HttpResponseStatus.OK);
        HttpUtil.setContentLength(response, 0);
        context.writeAndFlush(response);
    }

    private static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** A task that is handed out by its class's initializer, which never ends. */
    private static final class Early implements Runnable {
        static {
            EARLY.complete(new Early());
            await(new CountDownLatch(1));
        }

        @Override
        public void run() {}
    }

    private static final class ChooseProtocol extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            if (((ByteBuf) bytes).getByte(1) == 'R') // "PRI"
                context.pipeline().addLast(Http2FrameCodecBuilder.forServer().build(), new Http2());
            else
                context.pipeline().addLast(new HttpServerCodec(), new HttpObjectAggregator(1024),
                        new HandOffs());
            context.pipeline().remove(this);
            context.fireChannelRead(bytes);
        }
    }

    private static final class Http2 extends SimpleChannelInboundHandler<Http2HeadersFrame> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, Http2HeadersFrame request) {
            POOL.execute(() -> {
                context.write(new DefaultHttp2HeadersFrame(new DefaultHttp2Headers().status("200"))
                        .stream(request.stream()));
                context.writeAndFlush(new DefaultHttp2DataFrame(
                        Unpooled.copiedBuffer(new byte[] {'e', 'n', 'd'}), true)
                        .stream(request.stream()));
            });
        }
    }
}
