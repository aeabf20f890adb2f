package plants;

import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;
import servers.App;

/**
 * Planted: large messages and a slow consumer fill a queue, so the broker holds the producer back.
 * Decoy: twenty connections whose consumers wait for a message that never comes.
 */
public final class Shipping implements App {
    private static final int IDLE_CONNECTIONS = 20;
    private static final int WARM_UP_MESSAGES = 200;
    private static final byte[] PARCEL = new byte[PLANTED ? 20_000 : 100];

    private final ActiveMQConnectionFactory broker =
            new ActiveMQConnectionFactory(System.getProperty("broker"));
    // Requests that shared one session would queue for its lock on a busy machine.
    private final Session[] sessions = new Session[Integer.getInteger("producers", 16)];
    private final MessageProducer[] producers = new MessageProducer[sessions.length];
    private volatile int packingMs;

    public Shipping() throws JMSException {
        for (int i = 0; i < sessions.length; i++) {
            sessions[i] = openSession();
            producers[i] = sessions[i].createProducer(sessions[i].createQueue("parcels"));
            producers[i].setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        }
        consume("parcels");
        for (int i = 0; i < IDLE_CONNECTIONS; i++)
            consume("recalls");
        for (int i = 0; i < WARM_UP_MESSAGES; i++)
            publish(i % sessions.length);
        packingMs = PLANTED ? 30 : 0;
    }

    @Override
    public void handle(String kind, int id, int ms) throws Exception {
        if (kind.equals("ship"))
            publish(id % sessions.length);
        Thread.sleep(ms);
    }

    private void publish(int lane) throws JMSException {
        BytesMessage message = sessions[lane].createBytesMessage();
        message.writeBytes(PARCEL);
        producers[lane].send(message);
    }

    private Session openSession() throws JMSException {
        Connection connection = broker.createConnection();
        connection.start();
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }

    private void consume(String queue) throws JMSException {
        Session own = openSession();
        MessageConsumer consumer = own.createConsumer(own.createQueue(queue));
        Thread thread = new Thread(() -> listen(consumer), queue);
        thread.setDaemon(true);
        thread.start();
    }

    private void listen(MessageConsumer consumer) {
        try {
            while (consumer.receive() != null)
                Thread.sleep(packingMs);
        } catch (JMSException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Publishes without end, as a load for the broker itself. */
    public static void main(String[] args) throws Exception {
        Shipping shipping = new Shipping();
        for (int sent = 0;; sent++) {
            shipping.handle("ship", sent, 5);
            if (sent == 30)
                System.out.println("READY");
        }
    }
}
