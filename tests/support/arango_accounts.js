// Runs a script for arangosh as on a new server, and prints the calls that would change the server.
const fs = require("node:fs");
const vm = require("node:vm");

const calls = [];
const record = (name) => (...values) => calls.push([name, ...values]);
let current = "_system";
const modules = {
  internal: { env: process.env },
  "@arangodb": {
    db: {
      _databases: () => ["_system"],
      _createDatabase: record("createDatabase"),
      _useDatabase: (name) => (current = name),
      _collection: () => null,
      _create: (name) => record("createCollection")(current, name),
    },
  },
  "@arangodb/users": {
    all: () => [{ user: "root" }],
    save: record("createUser"),
    grantDatabase: record("grantDatabase"),
    grantCollection: record("grantCollection"),
  },
};

vm.runInNewContext(fs.readFileSync(process.argv[2], "utf8"), { require: (name) => modules[name] });
console.log(JSON.stringify(calls));
