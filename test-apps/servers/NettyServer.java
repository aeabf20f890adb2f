package servers;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.websocketx.TextWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketServerProtocolHandler;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;

/** HTTP on Netty, with one event loop, and an executor behind it. */
public final class NettyServer {
    private static final EventLoopGroup LOOP = new NioEventLoopGroup(1);

    public static void main(String[] args) throws Exception {
        Executor workers = Setup.workers();
        SSLContext tls = Setup.KEYSTORE == null ? null : Setup.tls();
        serve(pipeline -> {
            if (tls != null) {
                SSLEngine engine = tls.createSSLEngine();
                engine.setUseClientMode(false);
                pipeline.addLast(new SslHandler(engine));
            }
            pipeline.addLast(new HttpServerCodec(), new HttpObjectAggregator(1 << 20),
                    new WebSocketServerProtocolHandler("/chat"), new Chat(), new Orders(workers));
        });
    }

    static void serve(Consumer<ChannelPipeline> handlers) throws IOException, InterruptedException {
        Channel listener = new ServerBootstrap().group(new NioEventLoopGroup(1), LOOP)
                .channel(NioServerSocketChannel.class)
                .option(ChannelOption.SO_BACKLOG, Setup.BACKLOG)
                .childHandler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        handlers.accept(channel.pipeline());
                    }
                }).bind(Setup.anyPort()).sync().channel();
        Setup.serve(((InetSocketAddress) listener.localAddress()).getPort());
    }

    /** Answers only the messages that end in a question mark. */
    private static final class Chat extends SimpleChannelInboundHandler<TextWebSocketFrame> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, TextWebSocketFrame frame) {
            if (frame.text().endsWith("?"))
                context.writeAndFlush(new TextWebSocketFrame("yes"));
        }
    }

    private static final class Orders extends SimpleChannelInboundHandler<FullHttpRequest> {
        private final Executor workers;

        Orders(Executor workers) {
            this.workers = workers;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
            Work work = new Work(request.uri());
            boolean inline = Setup.APP != null && Setup.APP.runsOnEventLoop(work.kind);
            switch (inline ? "inline" : work.kind) {
            case "inline":
                send(context, work.run());
                break;
            case "stall": // is answered at once, and leaves a task that blocks the loop
                send(context, work.reply());
                LOOP.execute(() -> reloadRoutes(work.ms));
                break;
            case "hops":
                work.hops().thenAccept(reply -> send(context, reply));
                break;
            default:
                workers.execute(() -> send(context, work.run()));
            }
        }

        private static void reloadRoutes(int ms) {
            Work.sleep(ms);
        }

        private static void send(ChannelHandlerContext context, byte[] reply) {
            FullHttpResponse response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1,
                    HttpResponseStatus.OK, Unpooled.wrappedBuffer(reply));
            HttpUtil.setContentLength(response, reply.length);
            context.writeAndFlush(response);
        }
    }
}
