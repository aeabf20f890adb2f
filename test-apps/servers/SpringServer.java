package servers;

import java.util.concurrent.CompletableFuture;
import javax.servlet.http.HttpServletRequest;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.support.GenericWebApplicationContext;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** Spring MVC on Tomcat 9. Debian's Spring is 4.3, which does not run on Tomcat 10. */
public final class SpringServer {
    @RestController
    public static final class Orders {
        @GetMapping({"/orders/{id}", "/query/{id}", "/deadlock/{id}"})
        public byte[] order(HttpServletRequest request) {
            return SlowFilter.workOf(request).run();
        }

        @GetMapping("/filtered/{id}")
        public byte[] filtered(HttpServletRequest request) {
            return SlowFilter.workOf(request).reply();
        }

        @GetMapping("/async/{id}")
        public CompletableFuture<byte[]> async(HttpServletRequest request) {
            return CompletableFuture.supplyAsync(SlowFilter.workOf(request)::run, Work.BACKGROUND);
        }

        @GetMapping("/hops/{id}")
        public CompletableFuture<byte[]> hops(HttpServletRequest request) {
            return SlowFilter.workOf(request).hops();
        }
    }

    public static void main(String[] args) throws Exception {
        GenericWebApplicationContext beans = new GenericWebApplicationContext();
        for (Class<?> type : new Class<?>[] {Orders.class, RequestMappingHandlerMapping.class,
                RequestMappingHandlerAdapter.class})
            beans.registerBeanDefinition(type.getName(), new RootBeanDefinition(type));
        TomcatServer.serve(new DispatcherServlet(beans));
    }
}
