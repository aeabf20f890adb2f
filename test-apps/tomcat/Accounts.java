package tomcat;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.ThreadLocalRandom;
import org.h2.jdbcx.JdbcConnectionPool;

/**
 * An ordinary service to measure overhead on: Tomcat in front of an H2 database in memory. Each
 * request lists one account's payments, and one in ten changes a payment first. Its size is steady.
 *
 * Prints READY and its port, and runs until standard input ends. Load it with
 * wrk -t1 -c8 -d10s http://127.0.0.1:PORT/statement
 */
public final class Accounts extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final int ACCOUNTS = 2_000;
    private static final int PAYMENTS = 20 * ACCOUNTS;

    private final transient JdbcConnectionPool pool =
            JdbcConnectionPool.create("jdbc:h2:mem:bank;DB_CLOSE_DELAY=-1", "", "");

    private Accounts() throws SQLException {
        pool.setMaxConnections(200);
        try (Connection db = pool.getConnection(); Statement sql = db.createStatement()) {
            sql.execute("CREATE TABLE payment(id INT PRIMARY KEY, account INT, cents INT,"
                    + " payee VARCHAR) AS SELECT x, MOD(x, " + ACCOUNTS + "), MOD(x * 37, 10000),"
                    + " 'payee ' || MOD(x, 97) FROM SYSTEM_RANGE(0, " + (PAYMENTS - 1) + ")");
            sql.execute("CREATE INDEX ON payment(account)");
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException, ServletException {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        try (Connection db = pool.getConnection()) {
            if (random.nextInt(10) == 0) {
                amend(db, random.nextInt(PAYMENTS), random.nextInt(10_000));
            }
            response.setContentType("application/json");
            writeStatement(db, random.nextInt(ACCOUNTS), response.getWriter());
        } catch (SQLException e) {
            throw new ServletException(e);
        }
    }

    private static void amend(Connection db, int payment, int cents) throws SQLException {
        try (PreparedStatement sql = db.prepareStatement("UPDATE payment SET cents=? WHERE id=?")) {
            sql.setInt(1, cents);
            sql.setInt(2, payment);
            sql.executeUpdate();
        }
    }

    private static void writeStatement(Connection db, int account, PrintWriter out)
            throws SQLException {
        try (PreparedStatement sql = db.prepareStatement("SELECT payee, SUM(cents) FROM payment"
                + " WHERE account=? GROUP BY payee ORDER BY 2 DESC")) {
            sql.setInt(1, account);
            StringBuilder json = new StringBuilder("{\"account\":").append(account);
            try (ResultSet rows = sql.executeQuery()) {
                while (rows.next()) {
                    json.append(",\"").append(rows.getString(1)).append("\":");
                    json.append(rows.getLong(2));
                }
            }
            out.println(json.append('}'));
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("READY " + Embedded.serve("/statement", new Accounts()));
        while (System.in.read() >= 0) {
            // Input only tells when to end.
        }
        System.exit(0);
    }
}
