# What tests/instrumentation runs: a broker, and the instrumented libraries. Debian's RabbitMQ would start a server.
from_conda rabbitmq "rabbitmq-server=4.2"
tests/instrumentation/install.sh
