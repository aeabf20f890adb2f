package servers;

import java.util.Collections;
import javax.servlet.FilterRegistration;
import javax.servlet.Servlet;
import javax.websocket.OnMessage;
import javax.websocket.server.ServerEndpoint;
import org.apache.catalina.Context;
import org.apache.catalina.Wrapper;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.descriptor.web.ErrorPage;
import org.apache.tomcat.util.net.SSLHostConfig;
import org.apache.tomcat.util.net.SSLHostConfigCertificate;
import org.apache.tomcat.websocket.server.WsSci;

/** Tomcat 9, with its files in ./tomcat. The build makes a copy for Tomcat 10's jakarta.*. */
public final class TomcatServer {
    /** Answers only the messages that end in a question mark. */
    @ServerEndpoint("/chat")
    public static final class Chat {
        @OnMessage
        public String onMessage(String text) {
            return text.endsWith("?") ? "yes" : null;
        }
    }

    public static void main(String[] args) throws Exception {
        serve(new OrderServlet());
    }

    static void serve(Servlet servlet) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        configure(connector);

        Context context = tomcat.addContext("", null);
        Wrapper wrapper = Tomcat.addServlet(context, "app", servlet);
        wrapper.setAsyncSupported(true);
        wrapper.setLoadOnStartup(1);
        wrapper.addMapping("/");
        context.addServletContainerInitializer((classes, servlets) -> {
            FilterRegistration.Dynamic filter = servlets.addFilter("slow", new SlowFilter());
            filter.setAsyncSupported(true);
            filter.addMappingForUrlPatterns(null, false, "/*");
        }, null);
        context.addServletContainerInitializer(new WsSci(), Collections.singleton(Chat.class));
        ErrorPage page = new ErrorPage();
        page.setErrorCode(500);
        page.setLocation(OrderServlet.ERROR_PAGE);
        context.addErrorPage(page);

        tomcat.start();
        Setup.serve(connector.getLocalPort());
    }

    private static void configure(Connector connector) {
        connector.setProperty("address", Setup.ADDRESS);
        connector.setProperty("acceptCount", "" + Setup.BACKLOG);
        connector.setProperty("maxKeepAliveRequests", "-1");
        connector.setProperty("minSpareThreads", "1");
        connector.setProperty("maxThreads", "" + Setup.WORKERS);
        if (Setup.VIRTUAL && !connector.setProperty("useVirtualThreads", "true"))
            throw new IllegalStateException("this Tomcat has no virtual threads");
        if (Setup.KEYSTORE == null)
            return;
        SSLHostConfig host = new SSLHostConfig();
        SSLHostConfigCertificate certificate =
                new SSLHostConfigCertificate(host, SSLHostConfigCertificate.Type.EC);
        certificate.setCertificateKeystoreFile(Setup.KEYSTORE);
        certificate.setCertificateKeystorePassword(Setup.PASSWORD);
        host.addCertificate(certificate);
        connector.addSslHostConfig(host);
        connector.setProperty("SSLEnabled", "true");
    }
}
