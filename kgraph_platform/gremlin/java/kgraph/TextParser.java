package kgraph;

import java.util.Map;
import org.antlr.v4.runtime.CharStreams;
import org.antlr.v4.runtime.Token;
import org.antlr.v4.runtime.tree.ParseTree;
import org.apache.tinkerpop.gremlin.language.grammar.GremlinAntlrToJava;
import org.apache.tinkerpop.gremlin.language.grammar.GremlinLexer;
import org.apache.tinkerpop.gremlin.language.grammar.GremlinParser;
import org.apache.tinkerpop.gremlin.language.grammar.GremlinQueryParser;
import org.apache.tinkerpop.gremlin.language.grammar.VariableResolver;
import org.apache.tinkerpop.gremlin.process.traversal.Bytecode;
import org.apache.tinkerpop.gremlin.process.traversal.dsl.graph.GraphTraversal;
import org.apache.tinkerpop.gremlin.structure.util.empty.EmptyGraph;

/**
 * Gremlin text to bytecode, by the gremlin-lang grammar. TinkerPop's own visitor runs a traversal as soon as
 * it meets {@code next()} or the like, even inside an argument. This one runs nothing.
 */
final class TextParser extends GremlinAntlrToJava {
    private static final int MAX_LENGTH = 50_000;
    private static final int MAX_DEPTH = 32;

    private TextParser(Map<String, Object> bindings) {
        super(EmptyGraph.instance(), new VariableResolver.DirectVariableResolver(bindings));
    }

    static Bytecode parse(String text, Map<String, Object> bindings) {
        checkSize(text);
        Object traversal = GremlinQueryParser.parse(text, new TextParser(bindings));
        return ((GraphTraversal<?, ?>) traversal).asAdmin().getBytecode();
    }

    /** The parser cannot be interrupted, and its time grows much faster than its input. */
    private static void checkSize(String text) {
        if (text.length() > MAX_LENGTH) {
            throw Rejection.malformed("Text may have " + MAX_LENGTH + " characters. Put lists in variables.");
        }
        GremlinLexer lexer = new GremlinLexer(CharStreams.fromString(text));
        lexer.removeErrorListeners();
        int depth = 0;
        for (Token token : lexer.getAllTokens()) {
            depth += switch (token.getText()) {
                case "(", "[", "{" -> 1;
                case ")", "]", "}" -> -1;
                default -> 0;
            };
            if (depth > MAX_DEPTH) {
                throw Rejection.malformed("Brackets may be nested " + MAX_DEPTH + " deep.");
            }
        }
    }

    @Override
    public Object visitQueryList(GremlinParser.QueryListContext queries) {
        if (queries.query().size() > 1) {
            throw Rejection.malformed("Send one traversal at a time.");
        }
        refuseWhatWouldRun(queries);
        GremlinParser.QueryContext query = queries.query(0);
        if (query.emptyQuery() != null) {
            // The Java driver tests its connections with ''.
            return EmptyGraph.instance().traversal().inject("");
        }
        if (query.rootTraversal() == null) {
            throw Rejection.malformed("This is not a traversal. Begin with g.V(), g.E() or g.inject().");
        }
        GremlinParser.TraversalTerminalMethodContext ending = query.traversalTerminalMethod();
        if (ending == null) {
            return visitQuery(query);
        }
        // Remove the dot and the terminal step, so that the query is built but not run.
        query.removeLastChild();
        query.removeLastChild();
        return endedBySteps((GraphTraversal<?, ?>) visitQuery(query), ending);
    }

    private static void refuseWhatWouldRun(ParseTree tree) {
        if (tree instanceof GremlinParser.TerminatedTraversalContext) {
            throw Rejection.refused("a traversal that is run inside an argument");
        } else if (tree instanceof GremlinParser.TransactionPartContext) {
            throw Rejection.refused("sessions and transactions");
        } else if (tree instanceof GremlinParser.TraversalStrategyContext strategy) {
            AllowList.checkStrategy(strategy.classType().getText());
        }
        for (int index = 0; index < tree.getChildCount(); index++) {
            refuseWhatWouldRun(tree.getChild(index));
        }
    }

    private static GraphTraversal<?, ?> endedBySteps(
            GraphTraversal<?, ?> traversal, GremlinParser.TraversalTerminalMethodContext ending) {
        String method = ending.getStart().getText();
        return switch (method) {
            case "toList", "toBulkSet" -> traversal;
            case "toSet" -> traversal.dedup();
            case "iterate" -> traversal.discard();
            case "hasNext" -> traversal.limit(1).count().asBool();
            case "tryNext" -> traversal.limit(1);
            case "next" -> {
                ParseTree amount = ending.traversalTerminalMethod_next().integerLiteral();
                yield traversal.limit(amount == null ? 1 : Integer.decode(amount.getText()));
            }
            default -> throw Rejection.refused(method + "()");
        };
    }
}
