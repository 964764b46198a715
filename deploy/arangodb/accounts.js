// Creates kgraph's database and its three accounts, or sets their passwords anew. For arangosh, as root.
const { db } = require("@arangodb");
const users = require("@arangodb/users");
const { env } = require("internal");

const database = env.ARANGO_DATABASE || "kgraph";
// On a database, "rw" is Administrate and "ro" is Access.
const accounts = {
  "kgraph-migrator": { variable: "ARANGO_MIGRATOR_PASSWORD", onDatabase: "rw", onCollections: "rw" },
  "kgraph-indexer": { variable: "ARANGO_INDEXER_PASSWORD", onDatabase: "ro", onCollections: "rw" },
  "kgraph-reader": { variable: "ARANGO_READER_PASSWORD", onDatabase: "ro", onCollections: "ro" },
};
// ArangoDB's Gremlin provider writes here each time that it starts, with the reader's account.
const graphVariables = "TINKERPOP-GRAPH-VARIABLES";

for (const { variable } of Object.values(accounts)) {
  if (!env[variable]) throw new Error(`Set ${variable}.`);
}
if (!db._databases().includes(database)) db._createDatabase(database);
// A right can only be granted on a collection that exists.
db._useDatabase(database);
if (!db._collection(graphVariables)) db._create(graphVariables);
db._useDatabase("_system");
for (const [name, { variable, onDatabase, onCollections }] of Object.entries(accounts)) {
  if (users.all().some((each) => each.user === name)) users.update(name, env[variable]);
  else users.save(name, env[variable]);
  users.grantDatabase(name, database, onDatabase);
  users.grantCollection(name, database, "*", onCollections);
  users.grantCollection(name, database, graphVariables, "rw");
}
