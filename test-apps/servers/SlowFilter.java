package servers;

import java.io.IOException;
import javax.servlet.FilterChain;
import javax.servlet.ServletException;
import javax.servlet.http.HttpFilter;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

/** Reads what each request asks for. One to /filtered spends its time here, before any servlet. */
public final class SlowFilter extends HttpFilter {
    static Work workOf(HttpServletRequest request) {
        return (Work) request.getAttribute("work");
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response,
            FilterChain chain) throws IOException, ServletException {
        if (request.getQueryString() != null) {
            Work work = new Work(request.getRequestURI() + "?" + request.getQueryString());
            request.setAttribute("work", work);
            if (work.kind.equals("filtered"))
                checkToken(work);
        }
        chain.doFilter(request, response);
    }

    private static void checkToken(Work work) throws ServletException {
        try {
            Thread.sleep(work.ms);
        } catch (InterruptedException e) {
            throw new ServletException(e);
        }
    }
}
