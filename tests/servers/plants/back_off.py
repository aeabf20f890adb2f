"""One endpoint sometimes sleeps, beside a background thread that always does."""

from planting import Plant, steady

PLANTS = {
    "back-off": Plant("Tokens", steady(login=50, orders=50), server="jetty",
                      names=(r"GET /login/\{id\}", "(?i)sleep|slept", r"Tokens\.backOff"),
                      decoy="expireSessions"),
}
