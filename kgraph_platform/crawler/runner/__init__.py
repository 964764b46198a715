"""Reading a source: the queues, the workers, the parser service and the ledger."""
