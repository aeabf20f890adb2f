package servers;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.codec.LineBasedFrameDecoder;
import io.netty.handler.codec.string.StringDecoder;
import io.netty.handler.codec.string.StringEncoder;
import io.netty.util.concurrent.GlobalEventExecutor;

/** A message broker on Netty. It answers HELLO, SUB and PING, and passes on other lines unanswered. */
public final class Broker extends SimpleChannelInboundHandler<String> {
    private static final ChannelGroup SUBSCRIBERS =
            new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);

    public static void main(String[] args) throws Exception {
        NettyServer.serve(pipeline -> pipeline.addLast(new LineBasedFrameDecoder(1024),
                new StringDecoder(), new StringEncoder(), new Broker()));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, String line) {
        if (line.equals("SUB"))
            SUBSCRIBERS.add(context.channel());
        if (line.matches("HELLO|SUB|PING"))
            context.writeAndFlush("OK\n");
        else
            SUBSCRIBERS.writeAndFlush(line + "\n");
    }
}
