package kgraph;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.tinkerpop.shaded.jackson.core.JsonParser;
import org.apache.tinkerpop.shaded.jackson.databind.ObjectMapper;

/** The parent's messages, which feed.py writes. This is the only way to change a replica. */
final class Feed {
    enum Action { BEGIN, PUT, COMMIT_CHANGES, COMMIT_SNAPSHOT }

    record Message(Action action, List<Change> changes, List<String> indexes) {}

    private final JsonParser parser;
    private List<Change> batch;
    private Map<Object, Object> sharedValues;

    Feed(InputStream input) throws IOException {
        parser = new ObjectMapper().createParser(input);
    }

    Launch launch() throws IOException {
        return parser.readValueAs(Launch.class);
    }

    /** Ends the JVM when the input ends, which it does however the parent dies. */
    void follow(Replica replica) {
        try {
            while (parser.nextToken() != null) {
                obey(parser.readValueAs(Message.class), replica);
            }
            Launcher.end(Launcher.FAILED, "Its parent has ended.");
        } catch (IOException failure) {
            Launcher.end(Launcher.FAILED, "The feed broke off: " + failure.getMessage());
        }
    }

    private void obey(Message message, Replica replica) {
        switch (message.action()) {
            case BEGIN -> begin();
            case PUT -> message.changes().forEach(change -> batch.add(shared(change)));
            case COMMIT_CHANGES -> replica.update(take());
            case COMMIT_SNAPSHOT -> replica.replace(take(), message.indexes());
        }
    }

    /** Drops a batch that the parent could not finish. */
    private void begin() {
        batch = new ArrayList<>();
        sharedValues = new HashMap<>();
    }

    private List<Change> take() {
        List<Change> whole = batch;
        begin();
        return whole;
    }

    private Change shared(Change change) {
        return new Change(
                share(change.id()),
                share(change.label()),
                share(change.source()),
                share(change.target()),
                share(change.properties()));
    }

    /**
     * One read-only instance for equal values. Most elements have the same provenance, so this saves much
     * memory. And a step such as {@code sack(addAll)} writes into the map that it is given.
     */
    @SuppressWarnings("unchecked")
    private <T> T share(T value) {
        Object known = sharedValues.get(value);
        if (known == null) {
            known = readOnly(value);
            sharedValues.put(known, known);
        }
        return (T) known;
    }

    private Object readOnly(Object value) {
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> copy = new LinkedHashMap<>(2 * map.size());
            map.forEach((key, item) -> copy.put(key, share(item)));
            return Collections.unmodifiableMap(copy);
        }
        return value instanceof List<?> list ? list.stream().map(this::share).toList() : value;
    }
}
