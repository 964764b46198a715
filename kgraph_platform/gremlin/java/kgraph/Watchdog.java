package kgraph;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Stops queries that pass their time limit, fill the memory, or have lost their client. */
final class Watchdog {
    static final Rejection OUT_OF_MEMORY = Rejection.stopped("it needs more than gremlin.memory allows");

    private static final long ROUND_MS = 50;
    private static final long ANSWER_AFTER_MS = 1_000;
    private static final long GIVE_UP_AFTER_MS = 10_000;
    private static final long HARMLESS_AGE_MS = 250;
    private static final double FULL_HEAP_SHARE = 0.8;

    private final Set<Query> running = ConcurrentHashMap.newKeySet();

    /** Of the heap's pools, only the one for long-lived objects has a usage threshold. */
    private final MemoryPoolMXBean longLived = ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported())
            .findFirst()
            .orElseThrow();

    Watchdog() {
        new Thread(this::patrol, "watchdog").start();
    }

    void run(Query query, Backend backend) {
        running.add(query);
        try {
            query.run(backend);
        } finally {
            running.remove(query);
        }
    }

    private void patrol() {
        while (true) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(ROUND_MS));
            running.forEach(Watchdog::inspect);
            running.stream()
                    .max(Comparator.comparingLong(Query::ageMs))
                    .filter(oldest -> oldest.ageMs() > HARMLESS_AGE_MS && staysFullAfterCollecting())
                    .ifPresent(oldest -> oldest.stop(OUT_OF_MEMORY));
        }
    }

    private static void inspect(Query query) {
        if (query.ageMs() > query.timeLimitMs()) {
            query.stop(Rejection.stopped("it passed the time limit of " + query.timeLimitMs() + " ms"));
        } else if (query.isAbandoned()) {
            query.stop(Rejection.stopped("its client has left"));
        }
        // Some work, such as matching a regular expression, takes no notice of an interrupt.
        if (query.msSinceStopRequest() > GIVE_UP_AFTER_MS) {
            Launcher.end(Launcher.STUCK, "A traversal could not be stopped.");
        } else if (query.msSinceStopRequest() > ANSWER_AFTER_MS) {
            query.answerInItsPlace();
        }
    }

    private boolean staysFullAfterCollecting() {
        if (isFull()) {
            System.gc();
        }
        return isFull();
    }

    private boolean isFull() {
        MemoryUsage usage = longLived.getUsage();
        return usage.getUsed() > FULL_HEAP_SHARE * usage.getMax();
    }
}
