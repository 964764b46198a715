package kgraph;

import java.util.Iterator;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.tinkerpop.gremlin.jsr223.JavaTranslator;
import org.apache.tinkerpop.gremlin.process.traversal.Bytecode;
import org.apache.tinkerpop.gremlin.process.traversal.Traversal;
import org.apache.tinkerpop.gremlin.server.Context;
import org.apache.tinkerpop.gremlin.server.op.standard.StandardOpProcessor;
import org.apache.tinkerpop.gremlin.server.util.TraverserIterator;
import org.apache.tinkerpop.gremlin.structure.util.CloseableIterator;
import org.apache.tinkerpop.gremlin.util.message.ResponseMessage;

/** One request, from when a thread takes it up until its last answer. */
final class Query {
    /** TinkerPop's batching, serializing and back pressure, which it keeps protected. */
    private static final class ResultWriter extends StandardOpProcessor {
        void write(Context context, Iterator<?> results) throws InterruptedException {
            handleIterator(context, results);
        }

        @Override
        protected boolean shouldManageTransactionsForRequest(Context context) {
            return false;
        }
    }

    private static final ResultWriter RESULTS = new ResultWriter();

    private final Request request;
    private final Context context;
    private final Thread thread = Thread.currentThread();
    private final long startedNs = System.nanoTime();
    private boolean hasEnded;
    private Rejection stopReason;
    private long stoppedAtMs;

    Query(Request request, Context context) {
        this.request = request;
        this.context = context;
    }

    void run(Backend backend) {
        try {
            Bytecode bytecode = reading(request::allowedTraversal);
            backend.lendTo(g -> iterate(reading(() -> JavaTranslator.of(g).translate(bytecode))));
        } catch (Exception | StackOverflowError | OutOfMemoryError failure) {
            reject(context, explain(failure));
        } finally {
            end();
        }
    }

    /** What goes wrong before a traversal runs is a fault of the request. */
    private static <T> T reading(Supplier<T> stage) {
        try {
            return stage.get();
        } catch (Rejection rejection) {
            throw rejection;
        } catch (RuntimeException fault) {
            throw Rejection.malformed(reasonOf(fault));
        }
    }

    private void iterate(Traversal.Admin<?, ?> traversal) throws InterruptedException {
        try {
            traversal.applyStrategies();
            // Drivers expect traversers in answer to bytecode, and bare values in answer to text.
            RESULTS.write(context, request.isText() ? traversal : new TraverserIterator(traversal));
        } finally {
            CloseableIterator.closeIterator(traversal);
        }
    }

    private synchronized Rejection explain(Throwable failure) {
        if (stopReason != null) {
            return stopReason;
        } else if (failure instanceof Rejection rejection) {
            return rejection;
        } else if (failure instanceof OutOfMemoryError) {
            return Watchdog.OUT_OF_MEMORY;
        } else if (failure instanceof StackOverflowError) {
            return Rejection.malformed("The traversal is too long or too deeply nested.");
        }
        return Rejection.failed(reasonOf(failure));
    }

    private static String reasonOf(Throwable failure) {
        return Objects.requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
    }

    static void reject(Context context, Rejection rejection) {
        if (!context.isFinalResponseWritten()) {
            context.writeAndFlush(ResponseMessage.build(context.getRequestMessage())
                    .code(rejection.code)
                    .statusMessage(rejection.getMessage())
                    .create());
        }
    }

    long ageMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startedNs);
    }

    long timeLimitMs() {
        return request.timeLimitMs();
    }

    boolean isAbandoned() {
        return !context.getChannelHandlerContext().channel().isActive();
    }

    synchronized void stop(Rejection reason) {
        if (stopReason == null) {
            stopReason = reason;
            stoppedAtMs = ageMs();
        }
        // After the end, the thread belongs to another query.
        if (!hasEnded) {
            thread.interrupt();
        }
    }

    /** Returns how long the query has kept running since it was told to stop. */
    synchronized long msSinceStopRequest() {
        return stopReason == null || hasEnded ? 0 : ageMs() - stoppedAtMs;
    }

    synchronized void answerInItsPlace() {
        reject(context, stopReason);
    }

    private synchronized void end() {
        hasEnded = true;
    }
}
