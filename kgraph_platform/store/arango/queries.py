"""All of kgraph's AQL queries. Everything that varies is a bind parameter."""

ALL = "FOR doc IN @@collection RETURN doc"

MATCHING = "FOR doc IN @@collection FILTER doc.@field IN @wanted RETURN doc"

MATCHING_OF_TYPES = "FOR doc IN @@collection FILTER doc.@field IN @wanted AND doc.type IN @types RETURN doc"

COUNT_BY_TYPE = (
    "FOR doc IN @@collection FILTER doc.waiting == false "
    "COLLECT name = doc.type WITH COUNT INTO total RETURN [name, total]"
)

LOG_RANGE = (
    "FOR doc IN @@collection FILTER doc.sequence > @after AND doc.sequence <= @through "
    "AND doc.at_ms >= @since SORT doc.sequence RETURN doc"
)

GREATEST = (
    "FOR doc IN @@collection FILTER doc.@field <= @through "
    "COLLECT AGGREGATE most = MAX(doc.@measure) RETURN most"
)

REMOVE_LOG = "FOR doc IN @@collection FILTER doc.sequence <= @through REMOVE doc IN @@collection"
