package kgraph;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.apache.tinkerpop.gremlin.process.traversal.dsl.graph.GraphTraversalSource;
import org.apache.tinkerpop.gremlin.structure.Direction;
import org.apache.tinkerpop.gremlin.structure.Edge;
import org.apache.tinkerpop.gremlin.structure.Element;
import org.apache.tinkerpop.gremlin.structure.Property;
import org.apache.tinkerpop.gremlin.structure.T;
import org.apache.tinkerpop.gremlin.structure.Vertex;
import org.apache.tinkerpop.gremlin.tinkergraph.structure.TinkerGraph;
import org.apache.tinkerpop.gremlin.util.iterator.IteratorUtils;

/** One TinkerGraph, whose ids are the element ids. */
final class GraphCopy {
    private static final String ELEMENT_ID = "element_id";

    private final TinkerGraph graph = TinkerGraph.open();
    private final WaitingEdges waiting = new WaitingEdges();
    final GraphTraversalSource g = Backend.readOnly(graph);
    final ReadWriteLock lock = new ReentrantReadWriteLock();

    GraphCopy(List<Change> snapshot, List<String> indexes) {
        graph.createIndex(ELEMENT_ID, Vertex.class);
        indexes.forEach(key -> graph.createIndex(key, Vertex.class));
        apply(snapshot);
    }

    void apply(List<Change> batch) {
        lock.writeLock().lock();
        try {
            // Vertices go first, so that fewer edges have to wait for an endpoint.
            batch.stream().filter(change -> !change.isEdge()).forEach(this::applyToVertex);
            batch.stream().filter(Change::isEdge).forEach(this::applyToEdge);
        } finally {
            lock.writeLock().unlock();
        }
    }

    private void applyToVertex(Change change) {
        Vertex vertex = graph.vertex(change.id());
        if (change.isDeletion()) {
            if (vertex != null) {
                remove(vertex);
            }
        } else if (vertex != null) {
            clear(vertex);
            fill(vertex, change);
        } else {
            fill(graph.addVertex(T.id, change.id(), T.label, change.label()), change);
            waiting.takeThoseFor(change.id()).forEach(this::add);
        }
    }

    private void applyToEdge(Change change) {
        waiting.forget(change.id());
        Edge edge = graph.edge(change.id());
        if (change.isDeletion()) {
            if (edge != null) {
                edge.remove();
            }
        } else if (edge != null) {
            clear(edge);
            fill(edge, change);
        } else {
            add(change);
        }
    }

    private void add(Change edge) {
        Vertex source = graph.vertex(edge.source());
        Vertex target = graph.vertex(edge.target());
        if (source == null || target == null) {
            waiting.add(edge, source == null ? edge.source() : edge.target());
        } else {
            fill(source.addEdge(edge.label(), target, T.id, edge.id()), edge);
        }
    }

    private void remove(Vertex vertex) {
        for (Edge edge : IteratorUtils.set(vertex.edges(Direction.BOTH))) {
            waiting.add(asChange(edge), id(vertex));
            edge.remove();
        }
        // Vertex.remove() would search every entry of every index. Clearing it removes just its own.
        clear(vertex);
        graph.removeVertex(vertex.id());
    }

    private static void fill(Element element, Change change) {
        element.property(ELEMENT_ID, element.id());
        change.properties().forEach(element::property);
    }

    private static void clear(Element element) {
        IteratorUtils.list(element.properties()).forEach(Property::remove);
    }

    private static Change asChange(Edge edge) {
        Map<String, Object> properties = new HashMap<>();
        edge.properties().forEachRemaining(property -> properties.put(property.key(), property.value()));
        properties.remove(ELEMENT_ID);
        return new Change(id(edge), edge.label(), id(edge.outVertex()), id(edge.inVertex()), properties);
    }

    private static String id(Element element) {
        return (String) element.id();
    }
}
