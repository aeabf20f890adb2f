package plants;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import servers.App;

/**
 * Planted: slow reports take three of four connections, so that orders hand the last one to each
 * other. Decoy: a second pool, for which slow queries wait all the time.
 */
public final class Orders implements App {
    private final DataSource shop = pool(4), archive = pool(1);

    public Orders() {
        Backends.repeat("audit", 2, this::audit);
    }

    private static DataSource pool(int size) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl("jdbc:postgresql://" + System.getProperty("database") + "/postgres");
        pool.setUsername("shop");
        pool.setMaximumPoolSize(size);
        return pool;
    }

    private static String taking(int ms) {
        return "SELECT pg_sleep(" + ms / 1000.0 + ")";
    }

    @Override
    public void handle(String kind, int id, int ms) throws SQLException {
        if (kind.equals("report"))
            monthlyReport(id);
        else
            place();
    }

    private void place() throws SQLException {
        try (Connection connection = shop.getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute(taking(PLANTED ? 50 : 2));
        }
    }

    private void monthlyReport(int id) throws SQLException {
        try (Connection connection = shop.getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute(taking(Backends.planted(id, 3000)));
        }
    }

    private boolean audit() throws SQLException {
        try (Connection connection = archive.getConnection();
                Statement statement = connection.createStatement()) {
            return statement.execute(taking(600));
        }
    }
}
