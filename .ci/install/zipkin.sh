# Pulls are tested against a real Zipkin, which is one jar.
if [ ! -f "$TOOLS/zipkin/zipkin-server-3.5.1-exec.jar" ]; then
  command -v mvn >/dev/null || from_debian openjdk-17-jdk-headless maven
  mkdir -p "$TOOLS/zipkin"
  (
    cd "$TOOLS/zipkin"
    mvn --quiet --batch-mode dependency:copy -DoutputDirectory=. -Dartifact=io.zipkin:zipkin-server:3.5.1:jar:exec
  )
fi
