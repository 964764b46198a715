"""A job that does nothing. Flink starts it from a snapshot only if the cluster can read that snapshot."""

from pyflink.common import Configuration, WatermarkStrategy
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.datastream.connectors.number_seq import NumberSequenceSource

if __name__ == "__main__":
    configuration = Configuration().set_boolean("execution.state-recovery.ignore-unclaimed-state", True)
    env = StreamExecutionEnvironment.get_execution_environment(configuration)
    env.set_parallelism(1)
    env.from_source(NumberSequenceSource(0, 0), WatermarkStrategy.no_watermarks(), "nothing").print()
    env.execute_async("kgraph-snapshot-check")
