package servers;

import java.io.IOException;
import java.io.UncheckedIOException;
import javax.servlet.AsyncContext;
import javax.servlet.DispatcherType;
import javax.servlet.ServletResponse;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

/** The application on Tomcat and Jetty. SlowFilter comes before it. */
public final class OrderServlet extends HttpServlet {
    static final String ERROR_PAGE = "/sorry";

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) {
        Work work = SlowFilter.workOf(request);
        if (request.getDispatcherType() == DispatcherType.ERROR) {
            send(response, work.run());
        } else if (request.getDispatcherType() == DispatcherType.ASYNC
                || work.kind.equals("filtered")) {
            send(response, work.reply());
        } else if (work.kind.equals("error")) {
            throw new IllegalStateException("planted");
        } else if (work.kind.equals("async")) {
            AsyncContext context = request.startAsync();
            Work.BACKGROUND.execute(() -> {
                send(context.getResponse(), work.run());
                context.complete();
            });
        } else if (work.kind.equals("dispatch")) {
            AsyncContext context = request.startAsync();
            Work.BACKGROUND.execute(() -> {
                work.run();
                context.dispatch();
            });
        } else {
            send(response, work.run());
        }
    }

    private static void send(ServletResponse response, byte[] reply) {
        try {
            response.setContentLength(reply.length);
            response.getOutputStream().write(reply);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
