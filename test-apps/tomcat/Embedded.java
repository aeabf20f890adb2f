package tomcat;

import jakarta.servlet.Servlet;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/** Tomcat on a free port of loopback, with its files in ./tomcat. */
final class Embedded {
    /** Returns the port. */
    static int serve(String path, Servlet servlet) throws LifecycleException {
        Logger.getLogger("").setLevel(Level.WARNING);
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("maxKeepAliveRequests", "-1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "app", servlet).addMapping(path);
        tomcat.start();
        return connector.getLocalPort();
    }
}
