# For those who build with Docker; `mvn jib:buildTar` needs none.
# From the project's root, after `mvn package -DskipTests`:
#   docker build -f k8s/Dockerfile -t berth:0.1.0 .
FROM eclipse-temurin:17-jdk AS runtime
RUN jlink --output /opt/java --strip-debug --no-man-pages --no-header-files \
      --add-modules java.base,java.compiler,java.desktop,java.logging,java.management,java.naming,java.net.http,java.sql,java.xml,jdk.crypto.ec,jdk.jfr,jdk.management,jdk.unsupported,jdk.zipfs

# A reservation pod needs sh and sleep, and glibc for the nvidia-smi that the runtime mounts.
FROM debian:bookworm-slim
COPY --from=runtime /opt/java /opt/java
COPY target/berth.jar conf/jvm.options conf/start /opt/berth/
# With an arena for each thread, glibc keeps memory that the JVM has freed.
ENV PATH=/opt/java/bin:$PATH MALLOC_ARENA_MAX=2
RUN java -Xshare:dump
USER 65532:65532
EXPOSE 8080 9443
ENTRYPOINT ["sh", "/opt/berth/start"]
CMD ["run"]
