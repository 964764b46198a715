import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.streaming.api.TimerService;
import org.apache.flink.types.Row;

/**
 * Loops over keys, so that Python makes one call where it would make one for each key. Janino
 * compiles this file, and knows neither generics nor lambdas.
 */
public final class ManyKeys {
    private static final long NO_TIMER = 0;

    public int[] subtasksOf(String[] keys, int maxParallelism, int parallelism) {
        int[] subtasks = new int[keys.length];
        for (int i = 0; i < keys.length; i++) {
            subtasks[i] =
                    KeyGroupRangeAssignment.assignKeyToParallelOperator(
                            row(keys[i]), maxParallelism, parallelism);
        }
        return subtasks;
    }

    /** Points the state and the timers at a key. Flink refuses the key of another subtask. */
    public void select(KeyedStateBackend backend, String key) {
        backend.setCurrentKey(row(key));
    }

    public Object[] read(KeyedStateBackend backend, ValueState state, String[] keys)
            throws Exception {
        Object[] values = new Object[keys.length];
        for (int i = 0; i < keys.length; i++) {
            select(backend, keys[i]);
            values[i] = state.value();
        }
        return values;
    }

    /**
     * A null value clears its key. Each key has four times: those of the event-time and the
     * processing-time timer to delete, and then of the two to set.
     */
    public void write(
            KeyedStateBackend backend,
            ValueState state,
            TimerService timers,
            String[] keys,
            Object[] values,
            long[] times)
            throws Exception {
        for (int i = 0; i < keys.length; i++) {
            select(backend, keys[i]);
            if (values[i] == null) {
                state.clear();
            } else {
                state.update(values[i]);
            }
            if (times[4 * i] != NO_TIMER) {
                timers.deleteEventTimeTimer(times[4 * i]);
            }
            if (times[4 * i + 1] != NO_TIMER) {
                timers.deleteProcessingTimeTimer(times[4 * i + 1]);
            }
            if (times[4 * i + 2] != NO_TIMER) {
                timers.registerEventTimeTimer(times[4 * i + 2]);
            }
            if (times[4 * i + 3] != NO_TIMER) {
                timers.registerProcessingTimeTimer(times[4 * i + 3]);
            }
        }
    }

    /** PyFlink wraps each key in a row, and saved state is found by it. */
    private static Row row(String key) {
        return Row.of(new Object[] {key});
    }
}
