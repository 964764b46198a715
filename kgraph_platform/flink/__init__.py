"""The Flink cluster, and deploying the job to it: observe, plan, act."""
