package tomcat;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import shop.Load;
import shop.Shop;

/** The shop on Tomcat: java tomcat.ShopServlet [gc] [lock] [io]. See shop.Load for its input. */
public final class ShopServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private final transient Shop shop;

    private ShopServlet(Shop shop) {
        this.shop = shop;
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        shop.placeOrder(receipt -> response.getWriter().write(receipt));
    }

    public static void main(String[] causes) {
        Load.drive(shop -> Embedded.serve("/order", new ShopServlet(shop)), causes);
    }
}
